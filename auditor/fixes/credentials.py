"""Replace the credentials in one source file with environment lookups."""

import codecs
import os
from collections import Counter
from contextlib import suppress

from auditor.analyzers.secrets.file_matches import find_file_credentials
from auditor.errors import LimitError
from auditor.fixes import javascript
from auditor.fixes.edits import CannotFixError, Edit, Lookup, Plan
from auditor.fixes.lookups import VariableAllocator, create_lookup
from auditor.frontends.literal_readers import create_literal_reader
from auditor.parsers.content import Content, read_whole
from auditor.sources.files import SourceFile
from auditor.sources.git import GitError, find_repository_root, run_git
lazy from auditor.fixes.python import rewrite_source as rewrite_python_source

FIXABLE_FORMATS = frozenset({"python", "javascript", "typescript", "tsx"})


def plan_credential_edits(file: SourceFile, values: set[str], allocator: VariableAllocator, plan: Plan) -> None:
    """Add to `plan` the edit of `file` that replaces the reported `values`."""
    content = read_whole(file)
    try:
        lookups, actions = _plan_lookups(content, values, allocator, plan)
        if lookups:
            plan.edits.append(_create_edit(content, lookups, actions))
    except (CannotFixError, LimitError) as error:
        plan.skipped.append(f"{file.path}: not modified: {error}. Move its credentials manually.")


def _plan_lookups(
    content: Content, values: set[str], allocator: VariableAllocator, plan: Plan
) -> tuple[list[Lookup], list[str]]:
    reader = create_literal_reader(content.data, content.file.format, parses_whole_file=True)
    committed = _read_committed(str(content.file.origin))
    matches = [match for match in find_file_credentials(content) if match.value in values]
    literals = [reader.find_literal(match.start) for match in matches]
    match_counts = Counter(literals)
    lookups, actions = [], []
    for match, literal in zip(matches, literals, strict=True):
        line = content.locate(match.start).line
        try:
            if content.data[match.start : match.end] not in committed:
                raise CannotFixError("the last commit does not contain it, so this may be the only copy")
            if literal and match_counts[literal] > 1:
                raise CannotFixError("its string literal contains another credential")
            lookup = create_lookup(content, literal, match, allocator)
        except CannotFixError as error:
            plan.skipped.append(f"{content.file.path}:{line}: skipped the {match.kind}: {error}. Move it manually.")
            continue
        lookups.append(lookup)
        actions.append(f"line {line} reads {lookup.variable} from the environment, instead of the {match.kind}")
    return lookups, actions


def _read_committed(path: str) -> bytes:
    """Return the contents of `path` at HEAD. The index is not used, because the next `git add` overwrites it."""
    directory, name = os.path.split(path)
    with suppress(GitError):
        if find_repository_root(directory):
            return run_git(directory, "cat-file", "blob", f"HEAD:./{name}")
    return b""


def _create_edit(content: Content, lookups: list[Lookup], actions: list[str]) -> Edit:
    file, bom = content.file, codecs.BOM_UTF8 if content.encoding == "utf-8-sig" else b""
    with file.open() as stream:
        if stream.read() != bom + content.decode().encode():
            raise CannotFixError("it is not UTF-8 with LF or CRLF line endings")
    if file.format == "python":
        rewritten = rewrite_python_source(content.data, lookups)
    else:
        rewritten = javascript.rewrite_source(content.data, file.format, lookups)
    return Edit(file.path, str(file.origin), bom + content.data, bom + rewritten, tuple(actions))
