"""Create a checkpoint of a trail, and verify that the trail has only been appended to since."""

import hashlib

import msgspec
from msgspec import Struct

from auditor.analyzers.trails.discovery import TrailFiles, find_trails, get_state_directories
from auditor.analyzers.trails.violations import TrailViolation
from auditor.errors import AuditError, LimitError
from auditor.model.facts import ControlEvidence, Fact
from auditor.model.location import Location
from auditor.parsers.content import MEGABYTE, read_user_file
from auditor.parsers.schemas import load_bundled_schema
from auditor.project.project import Project
from auditor.sources.files import SourceFile, format_path

VERSION = 1


class SealedFile(Struct, frozen=True):
    generation: int
    size: int
    sha256: str


class Checkpoint(Struct, frozen=True):
    """Specified by `schemas/checkpoint.schema.json`."""

    version: int
    trail: str
    files: tuple[SealedFile, ...]


def create_checkpoint(trail: TrailFiles) -> Checkpoint:
    # An empty file is a prefix of anything, so sealing one would let any trail pass as its continuation.
    files = tuple(
        SealedFile(generation, file.size, _hash_prefix(file, file.size))
        for generation, file in trail.generations.items()
        if file.size
    )
    if not files:
        raise AuditError(f"{trail.path} is empty, so a checkpoint would prove nothing; seal it after a run.")
    return Checkpoint(VERSION, trail.path, files)


def compare_with_checkpoint(project: Project) -> tuple[str, list[Fact]]:
    """Return the path of the trail that the checkpoint was compared with (or ""), and the resulting facts."""
    checkpoint = load_checkpoint(project.settings.checkpoint)
    candidates = _find_candidate_trails(checkpoint.trail, project)
    if not candidates:
        detail = f"{checkpoint.trail} is missing or is not among the audited files (pass its directory as --state)"
        return "", [_create_seal_violation(format_path(project.settings.checkpoint), "missing", detail)]
    for trail in candidates:
        if (shift := _find_rotation_count(checkpoint, trail)) is not None:
            return trail.path, _create_evidence(checkpoint, trail, shift)
    violation = find_violation(checkpoint, candidates[0])
    return candidates[0].path, [violation] if violation else []


def find_violation(checkpoint: Checkpoint, trail: TrailFiles) -> TrailViolation | None:
    """Return the first change to `trail` since `checkpoint` other than rotation and appending."""
    if _find_rotation_count(checkpoint, trail) is not None:
        return None
    return _find_difference(checkpoint, trail, _estimate_rotation_count(checkpoint, trail))


def _find_rotation_count(checkpoint: Checkpoint, trail: TrailFiles) -> int | None:
    """Return the number of rotations under which `trail` continues `checkpoint`, or None if there is none."""
    # Each rotation increments the generation of every file.
    shifts = sorted(generation - checkpoint.files[-1].generation for generation in trail.generations)
    return next((shift for shift in shifts if shift >= 0 and not _find_difference(checkpoint, trail, shift)), None)


def _find_candidate_trails(path: str, project: Project) -> list[TrailFiles]:
    """Return the trail at `path`, or the trails with its file name if its directory is not audited.

    If the directory is audited, a copy elsewhere must not substitute for a deleted trail.
    """
    name = path.rpartition("/")[2]
    directory, same_name_trails = path.removesuffix(name), find_trails(project.files.values(), (name,))
    same_path_trails = [trail for trail in same_name_trails if trail.path == path]
    audited = get_state_directories(project.settings.config) | {file.directory for file in project.files.values()}
    return same_path_trails if same_path_trails or (directory and directory in audited) else same_name_trails


def load_checkpoint(path: str) -> Checkpoint:
    text, fix = read_user_file(path), "write one with `harness-audit trail seal`"
    if text is None:
        raise AuditError(f"the checkpoint {path} does not exist; {fix}.")
    try:
        data = msgspec.json.decode(text)
        if problems := load_bundled_schema("checkpoint").find_problems(data):
            raise AuditError(f"{path} is not a version {VERSION} checkpoint: {problems[0].message}; {fix}.")
        return msgspec.convert(data, Checkpoint)
    except msgspec.DecodeError, RecursionError, LimitError:
        raise AuditError(f"{path} is not the JSON of a checkpoint; {fix}.") from None


def _find_difference(checkpoint: Checkpoint, trail: TrailFiles, shift: int) -> TrailViolation | None:
    """Return the first change to `trail` since `checkpoint` other than `shift` rotations and appending."""
    oldest = max(trail.generations)
    for sealed in reversed(checkpoint.files):
        generation = sealed.generation + shift
        file = trail.generations.get(generation)
        if file is None:
            if shift and generation > oldest:
                continue
            name = f"{trail.name}.{generation}" if generation else trail.name
            return _create_seal_violation(trail.newest.path, "deleted", f"the sealed {name} has been deleted")
        if file.size < sealed.size:
            detail = (
                f"it has {file.size:,} bytes of the {sealed.size:,} that were sealed, so it was truncated or replaced"
            )
            return _create_seal_violation(file.path, "cut", detail)
        if _hash_prefix(file, sealed.size) != sealed.sha256:
            return _create_seal_violation(
                file.path, "edited", f"its first {sealed.size:,} bytes are not those that were sealed"
            )
        if sealed.generation and file.size > sealed.size:
            return _create_seal_violation(file.path, "edited", "it has grown although it was already rotated")
    expected = {sealed.generation + shift for sealed in checkpoint.files}
    for generation, file in trail.generations.items():
        if generation > min(expected) and generation not in expected and file.size:
            return _create_seal_violation(
                file.path, "inserted", "it contains older records that did not exist when it was sealed"
            )
    return None


def _estimate_rotation_count(checkpoint: Checkpoint, trail: TrailFiles) -> int:
    """Return the number of generations by which the newest sealed bytes moved, to locate the finding."""
    newest = checkpoint.files[-1]
    for generation, file in trail.generations.items():
        if generation >= newest.generation and _hash_prefix(file, newest.size) == newest.sha256:
            return generation - newest.generation
    return 0


def _create_evidence(checkpoint: Checkpoint, trail: TrailFiles, shift: int) -> list[Fact]:
    retained = [sealed for sealed in checkpoint.files if sealed.generation + shift in trail.generations]
    location, size = Location(trail.newest.path), sum(sealed.size for sealed in retained)
    facts: list[Fact] = [ControlEvidence(location, "trail-append-only", f"{size:,} sealed bytes are unchanged")]
    if lost := sum(sealed.size for sealed in checkpoint.files) - size:
        message = f"A rotation replaced {lost:,} sealed bytes, which can no longer be checked."
        facts.append(TrailViolation(location, "trail/sealed-records-rotated-out", "", message))
    return facts


def _create_seal_violation(path: str, subject: str, detail: str) -> TrailViolation:
    return TrailViolation(
        Location(path), "trail/broken-seal", subject, f"The trail does not continue its checkpoint: {detail}."
    )


def _hash_prefix(file: SourceFile, size: int) -> str:
    """Return the SHA-256 of the first `size` raw bytes of `file`, so that a change of encoding counts as an edit."""
    digest = hashlib.sha256()
    try:
        with file.open() as stream:
            while chunk := stream.read(min(size, MEGABYTE)):
                digest.update(chunk)
                size -= len(chunk)
    except OSError as error:
        raise AuditError(f"cannot read {file.path}: {error.strerror}; grant read access to it.") from None
    return digest.hexdigest()
