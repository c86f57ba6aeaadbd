"""The API models in `rules/models/`. `rules/models/README.md` describes the rows."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import msgspec
from msgspec import Struct

from auditor.catalog.data import get_resource, parse_toml

# The receiver of a method call that resolves to neither first-party code nor a library.
UNRESOLVED = "?"
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_SEGMENT_END = re.compile(r"(?=[.(])|$")


class Model(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    apis: tuple[str, ...]
    arguments: tuple[str, ...] = ()
    mode: str = ""
    options: dict[str, str] = {}


class ModelTable:
    """The models of one kind in one language, by access path."""

    def __init__(self, models: list[Model]) -> None:
        self._models: dict[str, Model] = {}
        # The built-in names at which paths start, and the methods that are modeled on any receiver.
        self.global_names: dict[str, None] = {}
        self.method_names: dict[str, None] = {}
        for model in models:
            for api in (expanded for pattern in model.apis for expanded in _expand_alternatives(pattern)):
                path = api.removeprefix(":")
                self._models.setdefault(path, model)
                if api.startswith(":"):
                    self.global_names[re.split(r"[.(]", path)[0]] = None
                elif api.startswith(("*.", f"{UNRESOLVED}.")):
                    self.method_names[path[2:]] = None
        self.final_names = {path.rpartition(".")[2] for path in self._models}
        self._wildcards = tuple(path[:-1] for path in self._models if path.endswith(".*"))
        self._members: dict[str, set[str]] | None = None

    def find(self, path: str) -> Model | None:
        """Return the model of `path`: an exact row, else a `prefix.*` row, else a `*.method` row."""
        model = self._models.get(path)
        if model is None and path.startswith(self._wildcards):
            model = self._models[max((prefix for prefix in self._wildcards if path.startswith(prefix)), key=len) + "*"]
        if model is None and "." in path:
            model = self._models.get("*" + path[path.rfind(".") :])
        return model

    def list_paths(self, *modes: str) -> list[str]:
        return [path for path, model in self._models.items() if model.mode in modes]

    def get_continuations(self, path: str) -> set[str] | None:
        """Return the members, and `()` for a call, by which `path` can extend to a modeled path. None means any."""
        if self._members is None:
            self._members = {}
            for modeled in self._models:
                ends = [match.start() for match in _SEGMENT_END.finditer(modeled)]
                for end, next_end in pairwise(ends):
                    self._members.setdefault(modeled[:end], set()).add(modeled[end:next_end].removeprefix("."))
        return None if f"{path}.".startswith(self._wildcards) else self._members.get(path, set())

    def list_wildcard_names(self, path: str) -> set[str]:
        return self.get_continuations(path) or set()


@cache
def load_models(language: str, kind: str) -> ModelTable:
    """Return the rows `[[language]]` of `rules/models/<kind>.toml`."""
    return ModelTable(_load_kind(kind).get(language, []))


@cache
def _load_kind(kind: str) -> dict[str, list[Model]]:
    text = get_resource("rules", f"models/{kind}.toml").read_text(encoding="utf-8")
    return msgspec.convert(parse_toml(text), dict[str, list[Model]])


def _expand_alternatives(pattern: str) -> Iterator[str]:
    match = _ALTERNATIVES.search(pattern)
    if match is None:
        yield pattern
        return
    for alternative in match[1].split(","):
        yield from _expand_alternatives(pattern[: match.start()] + alternative + pattern[match.end() :])


@cache
def list_modeled_prefixes(language: str) -> frozenset[str]:
    """Return each access path of each kind of model, and its prefixes that end before a `.`, `/` or `(`."""
    names = (resource.name for resource in get_resource("rules", "models").iterdir())
    kinds = [name.removesuffix(".toml") for name in names if name.endswith(".toml")]
    patterns = (pattern for kind in kinds for model in _load_kind(kind).get(language, ()) for pattern in model.apis)
    apis = (api for pattern in patterns for api in _expand_alternatives(pattern))
    return frozenset(api[: end.start()] for api in apis for end in re.finditer(r"[./(]|$", api))
