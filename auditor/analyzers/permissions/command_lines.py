"""Finds the client that a command starts, and reviews its options."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from auditor.analyzers.permissions.options import parse_options, review_options
from auditor.extraction.extractor import FileContext
from auditor.model.facts import Fact
from auditor.parsers.shell import Command, Word, parse_commands
from auditor.patterns import compile_re2
from auditor.policies.programs import find_launched_indexes, is_inert_command

CLIENTS_BY_PROGRAM = {
    "claude": "claude-code",
    "claude-code": "claude-code",
    "codex": "codex",
    "gemini": "gemini-cli",
    "gemini-cli": "gemini-cli",
    "opencode": "opencode",
    "opencode-ai": "opencode",
}
_CLIENTS_BY_VARIABLE_PREFIX = {"OPENCODE": "opencode", "GEMINI": "gemini-cli"}
_PROGRAM = rf"(?:{'|'.join(CLIENTS_BY_PROGRAM)})"
_PROGRAM_WORD = re.compile(rf"({_PROGRAM})(?:\.cmd|\.exe|@[^ ]*)?")
_MENTION = (
    rf"""\b{_PROGRAM}(?:\.cmd|\.exe|@\S*)?(?:["'}},)\]]*(?:\s|$)|["'][,\]}}])"""
    r"|OPENCODE_|GEMINI_CLI_|claude_args|(?:claude-code(?:-base)?|codex)-action|--dangerously-"
)
_COMMAND_LITERAL = rf"""["'`/]{_PROGRAM}(?:\.cmd|\.exe|@[\w.]*)?["'`]|\b{_PROGRAM}(?:@[\w.]*)? (?:[^\n]* )?-"""
# No other program has these options, so they identify a client that a wrapper or a variable hides.
_CLIENTS_BY_OPTION = {
    "--dangerously-skip-permissions": "claude-code",
    "--dangerously-bypass-approvals-and-sandbox": "codex",
}
_ARRAY_EXPANSION = re.compile(rb'"?\$\{(\w+)\[[@*]\]\}')
_MAX_ARRAY_LENGTH = 200
_QUOTES = (b'"', b"'")


def has_client_mention(data: bytes) -> bool:
    return compile_re2(_MENTION).search(data) is not None


def has_command_literal(code: bytes) -> bool:
    """Return whether `code` may contain a string that is a client's program, or a command line with an option."""
    return compile_re2(_COMMAND_LITERAL).search(code) is not None


def review_commands(context: FileContext, commands: Iterable[Command], *, is_script: bool = False) -> Iterator[Fact]:
    """With `is_script`, `commands` come from a file of commands, and not from a string that may be prose."""
    arrays: defaultdict[str, deque[Word]] = defaultdict(lambda: deque(maxlen=_MAX_ARRAY_LENGTH))
    for command in commands:
        if command.program == "=":
            name, value = command.words[1:]
            arrays[name.text].append(value)
            yield from review_variable(context, name.text, value)
            yield from _review_nested_script(context, value, value.text)
        elif command.program == "alias":
            for word in command.words[1:]:
                yield from _review_nested_script(context, word, word.text.partition("=")[2])
        else:
            yield from _review_words(context, list(_expand_words(context, command.words, arrays)), is_script=is_script)


def _review_words(context: FileContext, words: Sequence[Word], *, is_script: bool) -> Iterator[Fact]:
    texts = [word.text for word in words]
    for index in (0, *find_launched_indexes(texts)) if words else ():
        if program := _PROGRAM_WORD.fullmatch(texts[index].replace("\\", "/").rpartition("/")[2]):
            client = CLIENTS_BY_PROGRAM[program[1]]
            yield from review_options(context, client, parse_options(client, words[index + 1 :]))
            return
        yield from _review_nested_script(context, words[index], texts[index]) if index else ()
    for index, word in enumerate(words if is_script else ()):
        # A quoted option is more often data. As the first word, it is a Dockerfile's `CMD` after an `ENTRYPOINT`.
        is_option = word.text in _CLIENTS_BY_OPTION and (index == 0 or not context.data.startswith(_QUOTES, word.start))
        if is_option and not is_inert_command(texts[0]):
            client = _CLIENTS_BY_OPTION[word.text]
            yield from review_options(context, client, parse_options(client, [word]))


def _expand_words(context: FileContext, words: Sequence[Word], arrays: dict[str, deque[Word]]) -> Iterator[Word]:
    """Expand `"${name[@]}"` to the values assigned to `name`, and split the value of each unquoted variable."""
    for word in words:
        if array := _ARRAY_EXPANSION.match(context.data, word.start, word.end):
            yield from arrays.get(array[1].decode(), [word])
        elif context.data.startswith(b"$", word.start):
            yield from (Word(text, word.start, word.end) for text in word.text.split())
        else:
            yield word


def _review_nested_script(context: FileContext, word: Word, script: str) -> Iterator[Fact]:
    source = script.encode(errors="replace")
    if " -" in script and has_client_mention(source):
        yield from review_commands(
            context, (command.relocate(word.start, word.end) for command in parse_commands(source))
        )


def review_variable(context: FileContext, name: str, value: Word) -> Iterator[Fact]:
    if client := _CLIENTS_BY_VARIABLE_PREFIX.get(name.partition("_")[0]):
        assignment = Word(f"{name}={value.text}", value.start, value.end)
        yield from review_options(context, client, parse_options(client, [assignment]))
