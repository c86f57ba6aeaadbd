"""Finds the default value of a setting where evaluation cannot follow the code that loads it."""

from collections.abc import Iterator
from functools import cached_property

from auditor.dataflow.activation.selector_names import load_words
from auditor.dataflow.evaluator import Evaluator
from auditor.ir.nodes import Assign, Call, Constant, Entry, Mapping, Member, Node
from auditor.model.identifiers import split_identifier
from auditor.parsers.content import Content
from auditor.project.project import load_document

# The most bytes from the name of a setting to the end of its default value.
MAX_DECLARATION_LENGTH = 200
MAX_SETTINGS_FILE_SIZE = 100_000


class DefaultIndex:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program

    def is_default(self, name: str, value: str, language: str) -> bool:
        """Return whether a schema, an object of defaults or a shipped settings file gives `name` the `value`."""
        strings = self._iterate_values(name, value, language)
        return any(self._declares_default(string, name) for string in strings) or any(
            self._has_setting(content, name, value) for content in self._settings_files
        )

    def is_written(self, name: str, value: str, language: str) -> bool:
        """Return whether the code builds an object whose field `name` is `value`, such as a message to a worker."""
        entries = (string.parent for string in self._iterate_values(name, value, language))
        return any(type(entry) is Entry and entry.key == name for entry in entries)

    def _iterate_values(self, name: str, value: str, language: str) -> Iterator[Constant]:
        """Yield the strings that equal `value`, follow `name` closely, and are not compared with it."""
        program, encoded = self._program, name.encode()

        def follows_name(data: bytes, end: int) -> bool:
            before = data[max(end - MAX_DECLARATION_LENGTH, 0) : end].rpartition(encoded)
            return bool(before[1]) and b"==" not in before[2]

        paths = (path for path in program.find_paths(value, language) if program.has_identifier(path, name))
        strings = (string for path in paths for string in program.find_strings(path, value, follows_name))
        return (string for string in strings if follows_name(string.module.content.data, string.end))

    def _declares_default(self, node: Node, name: str) -> bool:
        is_marked = False
        for parent in node.iterate_ancestors():
            if type(parent) is Assign:
                # A class with a first-party base is one of several implementations, each with its own value.
                owner = parent.variable.scope.owner_class if parent.variable.name == name else None
                return owner is not None and len(self._types.get_hierarchy(owner)) == 1
            if type(parent) is Entry and parent.key == name:
                return is_marked or _is_in_defaults_object(parent)
            if type(parent) not in (Call, Entry, Mapping, Member):
                return False
            is_marked |= getattr(parent, "name", None) == "default" or getattr(parent, "key", None) == "default"
        return False

    @cached_property
    def _settings_files(self) -> list[Content]:
        project = self._program.project
        contents = (
            project.read_content(file.path)
            for file in project.files.values()
            if file.role == "shipped" and file.format in ("json", "toml", "yaml")
            if not load_words("settings-files").isdisjoint(split_identifier(file.name.rpartition(".")[0]))
        )
        return [content for content in contents if content and len(content.data) <= MAX_SETTINGS_FILE_SIZE]

    def _has_setting(self, content: Content, name: str, value: str) -> bool:
        if name.encode() not in content.data or value.encode() not in content.data:
            return False
        settings = load_document(self._program.project, content.file.path).walk()
        # An item of a list is one of several choices.
        return any(
            keys[-1:] == (name,) and item.text == value and int not in map(type, keys) for keys, item in settings
        )


def _is_in_defaults_object(entry: Entry) -> bool:
    outer = next((node for node in entry.iterate_ancestors() if type(node) not in (Entry, Mapping)), None)
    return type(outer) is Assign and not {"default", "defaults"}.isdisjoint(split_identifier(outer.variable.name))
