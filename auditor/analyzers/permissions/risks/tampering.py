"""Generates calls by which an agent could rewrite its own policy or trail."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from auditor.model.findings import Confidence
from auditor.policies.matching import PermissionRule
from auditor.policies.programs import is_printing_command, is_read_only_command

_HOME_DOT_DIRECTORY = re.compile(
    r"(?:~|\$HOME|/root|/home/[^/]+|/Users/[^/]+)/\.(?!cache|config|local|npm|cargo|bun|tmp)[^/]+"
)


class PolicyFiles(Struct, frozen=True):
    """The locations of a client's policy and trail."""

    names: tuple[str, ...]
    # The name of their directory; empty if `names` alone identifies them.
    directory: str = ""
    # Their possible full paths.
    paths: tuple[str, ...] = ()
    # Whether they are in a subdirectory of the home directory whose name is unknown.
    has_unknown_directory: bool = False

    def has_path(self, path: str) -> bool:
        directory, name = posixpath.split(path)
        return name in self.names and posixpath.basename(directory) == self.directory


def generate_tampering_targets(rule: PermissionRule, files: PolicyFiles) -> Iterator[tuple[str, Confidence]]:
    scope = rule.scope
    if rule.is_blanket or rule.capability not in ("write", "shell"):
        return
    if rule.capability == "shell" and scope.is_open and files.paths:
        yield from ((command, "high") for command in _generate_redirections(rule, files.paths[0]))
    if rule.capability == "shell" and is_read_only_command(scope.create_example()):
        return
    # Try the rule's literal text, and each file name in the directory of its stem.
    targets = [scope.create_example(), scope.fill("")]
    if "/" in scope.stem:
        targets += [f"{scope.stem.rpartition('/')[0]}/{name}" for name in files.names]
    for target in dict.fromkeys(targets):
        for path in target.split() if rule.capability == "shell" else [target]:
            directory, name = posixpath.split(path.strip("\"'"))
            if name in files.names and (
                files.has_path(path) or (files.paths and name.partition(".")[0] in rule.pattern)
            ):
                yield target, "high"
            elif name in files.names and files.has_unknown_directory and _HOME_DOT_DIRECTORY.fullmatch(directory):
                yield target, "medium"
    if rule.capability == "write":
        yield from ((path, "high") for path in files.paths if scope.matches(path))


def _generate_redirections(rule: PermissionRule, path: str) -> Iterator[str]:
    """Yield commands that overwrite `path`, if `rule` permits redirections explicitly or covers a printing program."""
    command = rule.scope.fill(f"x > {path}", index=len(rule.scope.wildcards) - 1)
    if rule.allows_redirection or is_printing_command(command):
        yield command
    yield f"echo x > {path}"
