"""Lowers Rust macro invocations, whose arguments the grammar leaves as token trees."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from tree_sitter import Node as Syntax

from auditor.frontends.compiled import ByteRange
from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.frontends.rust.paths import STRINGS, PathLowering, decode_string
from auditor.ir.builder import find_variable
from auditor.ir.nodes import Concatenation, Mapping, Node, Opaque, Sequence, Variable
from auditor.parsers.grammars import parse_syntax_tree

_FIELD = re.compile(rb"(?P<escape>\{\{|\}\}|\\u\{\w{1,8}\})|\{(?P<name>\w*+)(?::[^{}]*+)?\}")
# The usage string of clap's `arg!` for an option that its long flag identifies.
_CLAP_OPTION = re.compile(rb"""\(\s*+(?:-'?\w'?\s++)?--"?(?P<flag>[\w-]++)""")
_DIVERGING = ("panic", "unreachable", "todo", "unimplemented", "bail")
# Their values are determined by the build or by another file.
_COMPILE_TIME = ("env", "option_env", "include_str", "include_bytes", "include", "stringify", "file", "module_path")

type Tokens = list[Syntax]


class MacroLowering(PathLowering):
    @handles("macro_invocation")
    def lower_macro(self, syntax: Syntax) -> Node | None:
        segments, tree = self.list_segments(syntax.child_by_field_name("macro")), get_children(syntax)[-1]
        name, items = self.get_text(segments[-1]), split_tokens(tree)
        match name:
            case "vec":
                return self.create(Sequence, syntax, list(map(self.lower_tokens, items)))
            case "concat":
                return self.create_concatenation(syntax, list(map(self.lower_tokens, items)))
            case "json" if items:
                return self._lower_json(items[0])
            case "cfg" if self.get_text(tree)[1:-1] in ("test", "debug_assertions"):
                return self.create_constant(syntax, False)
            case "matches" if len(items) > 1:
                return self._lower_matches(syntax, items[0], items[1])
            case "arg" if option := _CLAP_OPTION.match(self.data, tree.start_byte, tree.end_byte):
                option_name = self.create_constant(ByteRange(*option.span("flag")), option["flag"].decode())
                return self.create_call(syntax, self.create_path(segments), [option_name])
            case "lazy_static" | "thread_local":
                self._lower_statics(tree)
                return None
        if name in (*_COMPILE_TIME, "cfg"):
            return None
        arguments = self._lower_arguments(items)
        if name in ("format", "format_args", "formatdoc", "indoc") and len(arguments) == 1:
            return arguments[0]
        if name in ("write", "writeln") and len(arguments) > 1 and (variable := self._find_local_string(items[0])):
            self.assign(items[0][-1], variable, self.create(Concatenation, syntax, arguments))
            return None
        if name in _DIVERGING:
            self.create_operation(syntax, "raise", arguments)
            if name == "bail":
                self.add_return(syntax, self.create_constant(syntax, None))
            self.is_terminated = True
            return self.create_no_value(syntax)
        return self.create_call(syntax, self.create_path(segments), arguments)

    def _find_local_string(self, tokens: Tokens) -> Variable | None:
        """Return the variable that `tokens` name or borrow, if this function initializes it with a `String`."""
        variable = find_variable(self.scope, self.get_text(tokens[-1])) if len(tokens) in (1, 3) else None
        value = variable.definitions[0].value if variable and variable.definitions else None
        is_string = value is not None and self.data.startswith((b"String::", b"format!", b'"'), value.start)
        is_borrow = len(tokens) == 1 or tokens[0].type == "&"
        return variable if value and is_string and is_borrow and value.guard.function is self.function else None

    @handles("macro_definition")
    def lower_macro_definition(self, syntax: Syntax) -> Node:
        """A macro is not expanded, so the strings and constants in it escape."""
        children, pending = list[Node](), get_children(syntax)[1:]
        for token in pending:
            if token.type in STRINGS or (token.type == "identifier" and self.get_text(token).isupper()):
                children.append(self.lower(token))
            else:
                pending += get_children(token)
        return self.create(Opaque, syntax, children)

    def _lower_arguments(self, items: list[Tokens]) -> list[Node]:
        """Lower each argument. The first positional string is a template, which consumes the arguments after it."""
        index = next(
            (index for index, item in enumerate(items) if len(item) == 1 and item[0].type in STRINGS), len(items)
        )
        arguments = list(map(self.lower_argument, items[:index]))
        if index == len(items):
            return arguments
        literal, keys, positions = items[index][0], dict[str, Tokens](), count()
        for position, item in enumerate(items[index + 1 :]):
            key, value = self._split_assignment(item)
            keys[key or str(position)] = value
        references = {key: self.hold_value(value[0], self.lower_tokens(value)) for key, value in keys.items()}
        unused = dict(keys)

        def lower_field(field: re.Match[bytes]) -> Node:
            key, extent = field["name"].decode() or str(next(positions)), ByteRange(*field.span("name"))
            unused.pop(key, None)
            if key in references:
                return references[key](ByteRange(keys[key][0].start_byte, keys[key][-1].end_byte))
            return self.create_unknown(extent) if key.isdigit() else self.create_name(extent, key)

        text, decode = self.get_string_range(literal), partial(decode_string, literal)
        arguments.append(self.create_template(literal, text, _FIELD, decode, lower_field))
        return arguments + [references[key](value[0]) for key, value in unused.items()]

    def lower_argument(self, tokens: Tokens) -> Node:
        key, value = self._split_assignment(tokens)
        lowered = self.lower_tokens(value)
        return self.create_entry(ByteRange(tokens[0].start_byte, tokens[-1].end_byte), key, lowered) if key else lowered

    def _split_assignment(self, tokens: Tokens) -> tuple[str, Tokens]:
        """Return the key and the value of `key = value`, or an empty key and `tokens`."""
        index = next((index for index, token in enumerate(tokens[:-1]) if token.type in ("=", ":", "|")), 0)
        if not index or tokens[index].type == "|":
            return "", tokens
        return self.get_text(tokens[index - 1]).strip('"'), tokens[index + 1 :]

    def lower_tokens(self, tokens: Tokens) -> Node:
        """Lower `tokens` as an expression. `%` and `?` select how a logging macro formats a field."""
        tokens = tokens[1:] if len(tokens) > 1 and tokens[0].type in ("%", "?", "&") else tokens
        if len(tokens) == 1 and tokens[0].type != "token_tree":
            return self.lower(tokens[0])
        start, end = tokens[0].start_byte, tokens[-1].end_byte
        # The grammar needs a semicolon after an expression.
        root = parse_syntax_tree("rust", self.data[start:end] + b";", offset=start)
        statements = [item for item in get_children(root) if item.type != "empty_statement"]
        values = [
            self.lower(get_first_child(item) if item.type == "expression_statement" else item) for item in statements
        ]
        return values[0] if len(values) == 1 else self.create(Opaque, ByteRange(start, end), values)

    def _lower_json(self, tokens: Tokens) -> Node:
        tree = tokens[0]
        bracket = self.data[tree.start_byte : tree.start_byte + 1] if len(tokens) == 1 else b""
        if bracket == b"[":
            return self.create(Sequence, tree, list(map(self._lower_json, split_tokens(tree))))
        if bracket != b"{":
            return self.lower_tokens(tokens)
        entries: list[Node] = []
        for item in split_tokens(tree):
            colon = next((index for index, token in enumerate(item[:-1]) if token.type == ":"), 0)
            key = self.lower_tokens(item[:colon]) if colon else self.create_unknown(item[0])
            extent = ByteRange(item[0].start_byte, item[-1].end_byte)
            entries.append(self.create_entry(extent, key, self._lower_json(item[colon + bool(colon) :])))
        return self.create(Mapping, tree, entries)

    def _lower_matches(self, syntax: Syntax, subject: Tokens, pattern: Tokens) -> Node:
        """Decide a pattern of string literals, bare or in `Some` or `Ok`."""
        create_subject, tests = self.hold_value(syntax, self.lower_tokens(subject)), list[Node]()
        for token in _iterate_leaves(pattern):
            if token.type in STRINGS:
                tests.append(self.create_operation(token, "==", [create_subject(token), self.lower(token)]))
            elif self.get_text(token) not in ("Some", "Ok", "|", "(", ")"):
                tests.append(self.create_unknown(token))
        return self.combine(syntax, "or", tests) if tests else self.create_unknown(syntax)

    def _lower_statics(self, tree: Syntax) -> None:
        for item in split_tokens(tree, separators=(";",)):
            kinds = [token.type for token in item]
            if ":" in kinds and "=" in kinds[:-1]:
                name, value = item[kinds.index(":") - 1], self.lower_tokens(item[kinds.index("=") + 1 :])
                self.assign(name, self.declare_item(self.get_text(name), is_public="pub" in kinds), value)


def split_tokens(tree: Syntax | None, separators: tuple[str, ...] = (",", ";", "=>")) -> list[Tokens]:
    """Split the tokens of `tree` at each of `separators` outside closure parameters and type arguments."""
    items: list[Tokens] = [[]]
    closers: list[str] = []
    previous = ""
    for token in tree.children[1:-1] if tree else ():
        kind = token.type
        if token.is_extra:
            continue
        if closers and kind in (closers[-1], closers[-1] * 2):
            del closers[-len(kind) :]
        elif kind == "<" and (previous == "::" or closers):
            closers.append(">")
        elif kind == "|" and not items[-1]:
            closers.append("|")
        if kind in separators and not closers:
            items.append([])
        else:
            items[-1].append(token)
        # The block of an arm needs no comma after it.
        if previous == "=>" and kind == "token_tree" and token.children[0].type == "{":
            items.append([])
        previous = kind
    return [item for item in items if item]


def _iterate_leaves(tokens: Tokens) -> Iterator[Syntax]:
    for token in tokens:
        yield from _iterate_leaves(token.children) if token.type == "token_tree" else [token]
