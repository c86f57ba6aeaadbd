"""Parses shell scripts into commands."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct, structs
from tree_sitter import Node

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.parsers.grammars import parse_syntax_tree
from auditor.parsers.shell_guards import Guard, add_child_guards

# Programs that run the rest of their arguments as a command.
_WRAPPERS = frozenset({"sudo", "env", "exec", "nohup", "time", "command", "timeout", "nice", "xargs", "RUN", "$"})
# The word after one of these is an argument of the wrapper, as in `sudo -u agent` and `timeout "$LIMIT"`.
_WRAPPER_VALUE_PREFIXES = frozenset({"-u", "-g", "-I", "--user", "--group", "--unset", "timeout"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_MAX_WORD_LENGTH = 4000
_MAX_VARIABLE_VALUES = 6


class Word(Struct, frozen=True):
    """`text` is unquoted, with known variables expanded and UNKNOWN_SEGMENT for the others."""

    text: str
    start: int
    end: int


class Command(Struct, frozen=True):
    """An assignment is a command whose program is `=`, followed by the variable and its value."""

    words: tuple[Word, ...]
    # The program that its output is piped into, if any.
    piped_to: str = ""
    # The source text of its input: earlier stages of its pipeline, a `<` redirect, and `$(...)` in its words.
    input_source: str = ""
    # The target of its `>` or `>>` redirect, or UNKNOWN_SEGMENT if its here-document is piped.
    output_file: str = ""
    # The span of its here-document, if any. `text` is empty.
    here_document: Word | None = None
    # The innermost function that contains it, if any.
    function: str = ""
    # It runs only if all of these hold.
    guards: tuple[Guard, ...] = ()
    # For an assignment: whether child processes receive the variable.
    is_exported: bool = False

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2]

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    def shift_offsets(self, offset: int) -> Command:
        """Add `offset` to all word offsets, for a script embedded at `offset` in a file."""
        return self.map_words(lambda word: Word(word.text, word.start + offset, word.end + offset))

    def relocate(self, start: int, end: int) -> Command:
        """Set the span of every word to `start` and `end`, for a script decoded from a value in another file."""
        return self.map_words(lambda word: Word(word.text, start, end))

    def map_words(self, transform: Callable[[Word], Word]) -> Command:
        here_document = transform(self.here_document) if self.here_document else None
        return structs.replace(self, words=tuple(map(transform, self.words)), here_document=here_document)


def parse_commands(script: bytes) -> list[Command]:
    """Return all commands in `script`, including nested ones and `sh -c` scripts, without wrappers such as `sudo`."""
    return list(_ShellParser(script).parse_commands())


def parse_statements(script: bytes, spans: Iterable[tuple[int, int]]) -> list[Command]:
    """Parse each of `spans` in `script` separately, so that a syntax error affects one only. They share variables."""
    variables: dict[str, list[str]] = {}
    return [
        command.shift_offsets(start)
        for start, end in spans
        for command in _ShellParser(script[start:end], variables).parse_commands()
    ]


def build_commands(words: list[Word], piped_to: str = "", input_source: str = "") -> Iterator[Command]:
    """Yield the command that `words` runs, and the commands of its `-c` script, located at the script argument."""
    first, is_wrapped = 0, False
    for word in words:
        is_wrapper_value = first > 0 and words[first - 1].text in _WRAPPER_VALUE_PREFIXES
        if word.text.rpartition("/")[2] in _WRAPPERS:
            is_wrapped = True
        elif not (is_wrapper_value or (is_wrapped and re.match(r"-|\w+=|\d+[smh]?$", word.text))):
            break
        first += 1
    # The program name `=` is reserved for assignments.
    if not (words := words[first:]) or words[0].text.rpartition("/")[2] == "=":
        return
    yield (command := Command(tuple(words), piped_to, input_source))
    if command.program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1].text):
        script = words[2]
    elif command.program.lower().removesuffix(".exe") in ("powershell", "pwsh") and len(words) > 2:
        if words[-2].text.lower() not in ("-c", "-command"):
            return
        script = words[-1]
    else:
        return
    yield from (inner.relocate(script.start, script.end) for inner in parse_commands(script.text.encode()))


class _ShellParser:
    def __init__(self, script: bytes, shared_variables: dict[str, list[str]] | None = None) -> None:
        self._script, self._is_whole_script = script, shared_variables is None
        # The possible values of each variable. `_value_index` selects the one used in the current expansion.
        self._variables = {} if shared_variables is None else shared_variables
        self._value_index = self._value_count = 0

    def parse_commands(self) -> Iterator[Command]:
        pending: list[tuple[Node, str, tuple[Guard, ...]]] = [(parse_syntax_tree("shell", self._script), "", ())]
        while pending:
            node, function, guards = pending.pop()
            for command in self._parse_node(node):
                yield structs.replace(command, function=function, guards=guards) if function or guards else command
            if node.type == "function_definition":
                function = self._evaluate_word(node.named_children[0])
            children = list(add_child_guards(self._script, node, guards))
            pending += [(child, function, child_guards) for child, child_guards in reversed(children)]

    def _parse_node(self, node: Node) -> Iterator[Command]:
        if node.type == "variable_assignment" and node.named_child_count == 2:
            name, value = node.named_children
            yield from self._assign(node, name, value.named_children if value.type == "array" else [value])
        elif node.type == "for_statement" and (variable := node.child_by_field_name("variable")):
            yield from self._assign(node, variable, node.children_by_field_name("value"))
        elif node.type == "command":
            word_nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            output_file, here_document = self._get_redirects(node)
            for words in self._expand_words(word_nodes):
                for command in build_commands(words, self._get_pipe_target(node), self._get_input_source(node)):
                    yield structs.replace(command, output_file=output_file, here_document=here_document)

    def _assign(self, node: Node, name_node: Node, value_nodes: list[Node]) -> Iterator[Command]:
        name, parent = self._parse_word(name_node), node.parent
        values = [self._parse_word(value) for value in value_nodes if value.type != "comment"]
        # An assignment in a branch or a function may not have run.
        is_certain = self._is_whole_script and (parent is None or parent.type == "program")
        previous_values = [] if is_certain else self._variables.get(name.text, [])
        if texts := [*(value.text for value in values), *previous_values]:
            self._variables[name.text] = texts[:_MAX_VARIABLE_VALUES]
        is_exported = (
            parent is not None
            and parent.type != "program"
            and (parent.type == "command" or self._script.startswith(b"export", parent.start_byte))
        )
        for value in values:
            yield Command((Word("=", name.start, name.end), name, value), is_exported=is_exported)

    def _get_redirects(self, node: Node) -> tuple[str, Word | None]:
        """Return the output file and the here-document of the command `node`."""
        output_file, here_document = "", None
        parent = node.parent
        # The grammar attaches the redirect in `a && b > file` to the whole list.
        if parent and parent.type in ("list", "pipeline") and parent.end_byte == node.end_byte:
            parent = parent.parent
        redirects = parent.named_children[1:] if parent and parent.type == "redirected_statement" else []
        for redirect in (part for child in redirects for part in (child, *child.named_children)):
            if redirect.type == "heredoc_body":
                here_document = Word("", redirect.start_byte, redirect.end_byte)
            elif redirect.type == "pipeline":
                output_file = UNKNOWN_SEGMENT
            elif redirect.type == "file_redirect" and redirect.children[0].type in (">", ">>"):
                output_file = self._evaluate_word(redirect.children[-1])
        return output_file, here_document

    def _expand_words(self, word_nodes: list[Node]) -> list[list[Word]]:
        expansions, self._value_count = [], 1
        while self._value_index < self._value_count:
            expansions.append([self._parse_word(child) for child in word_nodes])
            self._value_index += 1
        self._value_index = 0
        return expansions

    def _get_pipe_target(self, node: Node) -> str:
        pipe = node.next_sibling
        following = pipe.next_named_sibling if pipe and pipe.type in ("|", "|&") else None
        words = [self._parse_word(child) for child in following.named_children] if following else []
        return next((command.program for command in build_commands(words)), "")

    def _get_input_source(self, node: Node) -> str:
        script, start, end, parent = self._script, node.start_byte, node.end_byte, node.parent
        first = max(parent.start_byte, start - _MAX_WORD_LENGTH) if parent and parent.type == "pipeline" else start
        sources = [
            script[first:start],
            *re.findall(rb"\$\([^()]*\)", script[start : min(end, start + _MAX_WORD_LENGTH)]),
        ]
        sources += re.findall(rb"\A[ \t]*<[ \t]*[^\s;|&<]+", script[end : end + 300])
        return b" ".join(sources).decode(errors="replace")

    def _parse_word(self, node: Node) -> Word:
        return Word(self._evaluate_word(node), node.start_byte, node.end_byte)

    def _evaluate_word(self, node: Node) -> str:
        source = self._script[node.start_byte : min(node.end_byte, node.start_byte + _MAX_WORD_LENGTH)].decode(
            errors="replace"
        )
        if node.type == "raw_string":
            return source[1:-1]
        if node.type in ("string", "concatenation", "command_name"):
            return "".join(self._evaluate_word(child) for child in node.children if child.type != '"')[
                :_MAX_WORD_LENGTH
            ]
        if node.type in ("simple_expansion", "expansion"):
            match = re.fullmatch(r"\$\{?(\w+)(?::?[-=](.*))?\}?", source.removesuffix("}"), re.S)
            fallback = (
                re.sub(r"\$\{?\w+\}?", UNKNOWN_SEGMENT, match[2].strip("\"'"))
                if match and match[2]
                else UNKNOWN_SEGMENT
            )
            values = self._variables.get(match[1], [fallback]) if match else [UNKNOWN_SEGMENT]
            self._value_count = max(self._value_count, len(values))
            return values[self._value_index % len(values)]
        return UNKNOWN_SEGMENT if node.type.endswith(("substitution", "expansion")) else re.sub(r"\\(.)", r"\1", source)
