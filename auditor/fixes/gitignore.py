"""Adds files to `.gitignore`, by directory where that contains nothing else."""

import os
import re
from collections import defaultdict

from auditor.fixes.edits import CannotFixError, Edit, Plan
from auditor.model.text_formatting import format_list
from auditor.sources.files import Listing, SourceFile, escape_path, format_path, open_regular
from auditor.sources.state import find_state_root, is_evidently_generated


def plan_gitignore_edits(exposed: list[SourceFile], listing: Listing, plan: Plan) -> None:
    """Add to `plan` an edit of the `.gitignore` of each PATH argument, to ignore the generated files in `exposed`."""
    generated = list(filter(is_evidently_generated, exposed))
    generated_paths = {file.path for file in generated}
    if uncertain_paths := [file.path for file in exposed if file.path not in generated_paths]:
        plan.skipped.append(
            f"{format_list(uncertain_paths, 3)}: not added to .gitignore, since a person may have written this. "
            "Ignore it by hand if it is generated."
        )
    other_paths = (
        *(file.path for file in listing.files if file.path not in generated_paths),
        *(path for paths in listing.skipped.values() for path in paths),
        *(gap.location.path for gap in listing.gaps),
    )
    retained_directories = {directory for path in other_paths for directory in _list_parent_directories(path)}
    entries: defaultdict[str, set[str]] = defaultdict(set)
    for file in generated:
        path = str(file.origin).replace(os.sep, "/")
        base = path.rsplit("/", file.relative.count("/") + 1)[0] + "/"
        # A directory above the state root, such as `src/`, is not generated even if it has no other file yet.
        root_depth = find_state_root(file.relative, file.format).rstrip("/").count("/")
        candidates = _list_parent_directories(path[len(base) :])[root_depth:]
        report_prefix = file.path.removesuffix(file.relative)
        entry = next(
            (name for name in candidates if report_prefix + escape_path(name) not in retained_directories),
            path[len(base) :],
        )
        if not entry.isprintable():
            plan.skipped.append(f"{file.path}: its name cannot be written in .gitignore. Rename it.")
            continue
        entries[base].add("/" + re.sub(r"([\\*?\[]| $)", r"\\\1", entry))
    for base, lines in sorted(entries.items()):
        target = f"{base}.gitignore"
        try:
            plan.edits += _create_edits(target, sorted(lines))
        except CannotFixError as error:
            plan.skipped.append(f"{format_path(target)}: not modified: {error}. Ignore the generated state by hand.")
    if tracked := [file.path for file in generated if file.tracked]:
        suffix = f" and {len(tracked) - 1} more" if len(tracked) > 1 else ""
        plan.skipped.append(
            f"{tracked[0]}{suffix}: Git goes on tracking what is ignored until you run `git rm --cached`."
        )


def _list_parent_directories(path: str) -> list[str]:
    """Return the parent directories of `path`, outermost first, each ending in a slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _create_edits(target: str, lines: list[str]) -> list[Edit]:
    before = _read_gitignore(target)
    existing_lines = {line.strip() for line in before.decode("utf-8-sig", errors="replace").splitlines()}
    missing_lines = [line for line in lines if existing_lines.isdisjoint((line, line[1:]))]
    newline = "\r\n" if b"\r\n" in before else "\n"
    separator = newline if before and not before.endswith(b"\n") else ""
    after = before + (separator + "".join(line + newline for line in missing_lines)).encode()
    actions = tuple(f"ignores {line}" for line in missing_lines)
    return [Edit(format_path(target), target, before, after, actions)] if actions else []


def _read_gitignore(target: str) -> bytes:
    if os.path.islink(target):
        raise CannotFixError("it is a link")
    try:
        with open_regular(target) as stream:
            data = stream.read()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise CannotFixError(f"it cannot be read: {error.strerror}") from None
    if b"\0" in data:
        raise CannotFixError("it is saved as UTF-16, which Git cannot read")
    return data
