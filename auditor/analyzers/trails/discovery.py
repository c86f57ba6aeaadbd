"""Find trails and their rotated files."""

import os
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from auditor.model.settings import Config
from auditor.sources.files import SourceFile, format_path

AUDIT = "audit.jsonl"
TRACE = "trace.jsonl"


class TrailFiles(Struct, frozen=True):
    # The path of the current file, which does not exist immediately after a rotation.
    path: str
    # By generation, oldest first: N is the file whose name ends in `.N`, and 0 the current one.
    generations: dict[int, SourceFile]

    @property
    def files(self) -> list[SourceFile]:
        return list(self.generations.values())

    @property
    def newest(self) -> SourceFile:
        return self.files[-1]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_shipped(self) -> bool:
        return self.newest.role not in ("test", "docs")


def split_generation(name: str) -> tuple[str, int]:
    stem, _, suffix = name.rpartition(".")
    is_rotated = stem and suffix.isascii() and suffix.isdigit() and not suffix.startswith("0")
    return (stem, int(suffix)) if is_rotated else (name, 0)


def find_trails(files: Iterable[SourceFile], names: tuple[str, ...]) -> list[TrailFiles]:
    generations_by_path: defaultdict[str, dict[int, SourceFile]] = defaultdict(dict)
    for file in files:
        if file.name.startswith(names):
            name, generation = split_generation(file.name)
            if name in names:
                generations_by_path[file.directory + name][generation] = file
    return [
        TrailFiles(path, dict(sorted(generations_by_path[path].items(), reverse=True)))
        for path in sorted(generations_by_path)
    ]


def get_state_directories(config: Config) -> set[str]:
    """Return the `state` directories of `config`, in the format of `SourceFile.directory`."""
    roots = (format_path(os.path.realpath(os.path.expanduser(directory))) for directory in config.state)
    return {f"{root}/".removeprefix("./") for root in roots}
