"""Lowers Rust paths, types, literals and patterns."""

import re
from collections.abc import Callable

from msgspec import Struct
from tree_sitter import Node as Syntax

from auditor.frontends.compiled import ByteRange, CompiledLowering
from auditor.frontends.escapes import decode_escapes
from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.ir.builder import Extent, find_variable
from auditor.ir.nodes import Constant, Function, Node, Scope

STRINGS = ("string_literal", "raw_string_literal")
# The generated method of each enum that stands for the test of a variant's pattern.
VARIANT_TEST = "<is>"
_PATHS = ("scoped_identifier", "scoped_type_identifier")
# Types through which a value has its first type argument. A collection has the type that iteration yields.
_TRANSPARENT_TYPES = frozenset({
    "Option", "Result", "Box", "Arc", "Rc", "Weak", "Pin", "Mutex", "RwLock", "RefCell", "Cow", "LazyLock", "Lazy",
    "OnceLock", "OnceCell", "Vec", "VecDeque",
})  # fmt: skip
_UNTRACKED_TYPES = frozenset({"String", "Path", "PathBuf", "OsString", "HashMap", "BTreeMap", "HashSet", "BTreeSet"})
_CONTINUATION = re.compile(r"(?<!\\)\\\r?\n\s*")

type CreateValue = Callable[[Extent], Node]


class Context(Struct, frozen=True):
    """What paths mean in one module. The items of an inline module are lowered into the scope of its file."""

    # The inline modules around the code.
    inline_path: tuple[str, ...] = ()
    # The modules that this module declares.
    module_names: frozenset[str] = frozenset()
    # The variants that the file substitutes for `None`.
    fallback_variants: frozenset[str] = frozenset()


class PathLowering(CompiledLowering):
    def __init__(self, function: Function, context: Context) -> None:
        super().__init__(function)
        self.context = context
        # Whether an earlier alternative of the pattern that is being lowered has bound its variables.
        self._is_later_alternative = False

    # Literals

    @handles(*STRINGS)
    def lower_string(self, syntax: Syntax) -> Node:
        text = self.get_string_range(syntax)
        return self.create_constant(
            syntax, decode_string(syntax, self.module.content.decode(text.start_byte, text.end_byte))
        )

    def get_string_range(self, syntax: Syntax) -> ByteRange:
        start = self.data.find(b'"', syntax.start_byte, syntax.end_byte) + 1
        return ByteRange(start, max(self.data.rfind(b'"', start, syntax.end_byte), start))

    @handles("char_literal")
    def lower_character(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, decode_string(syntax, self.get_text(syntax).partition("'")[2][:-1]))

    @handles("boolean_literal")
    def lower_boolean(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, self.get_text(syntax) == "true")

    @handles("integer_literal", "float_literal")
    def lower_number(self, syntax: Syntax) -> Node | None:
        return self.create_number(syntax)

    # Paths

    def get_identifier(self, syntax: Syntax) -> str:
        return self.get_text(syntax).removeprefix("r#")

    @handles("identifier", "self", "shorthand_field_identifier")
    def lower_identifier(self, syntax: Syntax) -> Node:
        name = self.get_identifier(syntax)
        if name == "None":
            return self.create_constant(syntax, None)
        node = self.create_name(syntax, name)
        # A type in the position of a value is a unit struct.
        return self.create_struct_literal(syntax, node, []) if name[:1].isupper() and not name.isupper() else node

    def lower_callee(self, syntax: Syntax | None) -> Node:
        is_name = syntax is not None and syntax.type == "identifier"
        return self.create_name(syntax, self.get_identifier(syntax)) if syntax and is_name else self.lower(syntax)

    def list_segments(self, syntax: Syntax | None) -> list[Syntax]:
        """Return the identifiers of a path, without its type arguments. `<T as Trait>::f` is `T::f`."""
        segments: list[Syntax] = []
        while syntax is not None:
            if syntax.type in _PATHS:
                segments.append(syntax.child_by_field_name("name") or syntax)
                syntax = syntax.child_by_field_name("path")
            elif syntax.named_child_count and syntax.type not in STRINGS:
                syntax = get_first_child(syntax)
            else:
                segments.append(syntax)
                break
        return segments[::-1]

    def list_names(self, syntax: Syntax | None) -> list[str]:
        """Return the identifiers of `syntax` if it is a path, else an empty list."""
        if syntax is not None and syntax.type == "generic_function":
            syntax = get_first_child(syntax)
        is_path = syntax is not None and syntax.type in (*_PATHS, "identifier", "type_identifier")
        return list(map(self.get_identifier, self.list_segments(syntax))) if is_path else []

    @handles(*_PATHS, "type_identifier", "generic_type", "generic_type_with_turbofish")
    def lower_path(self, syntax: Syntax) -> Node:
        return self.create_path(self.list_segments(syntax))

    def create_path(self, segments: list[Syntax], *, is_absolute: bool = False) -> Node:
        """`is_absolute` ignores the names in scope, so that `use log::log` does not refer to itself."""
        root, *members = segments
        name = self.get_identifier(root)
        if name in ("crate", "self", "super") or (members and name in self.context.module_names):
            node: Node = self.create_import(root, self.get_specifier([name]))
        else:
            with self.enter_scope(self._find_item_scope(name, is_module=bool(members), is_absolute=is_absolute)):
                node = self.create_name(root, name)
        for member in members:
            node = self.create_member(ByteRange(root.start_byte, member.end_byte), node, self.get_identifier(member))
        return node

    def _find_item_scope(self, name: str, *, is_module: bool, is_absolute: bool) -> Scope:
        """Return the scope in which to look up the root of a path, which is never a local variable."""
        scope: Scope | None = self.scope
        while (variable := find_variable(scope, name)) is not None:
            value = variable.definitions[0].value if variable.definitions else None
            is_namesake = (
                is_module and value is not None and (type(value) is Function or value.source.startswith(f"{name}::"))
            )
            if variable.is_constant and not is_namesake:
                break
            scope = variable.scope.parent
        return Scope(None, self.function) if scope is None or is_absolute else scope

    def get_specifier(self, names: list[str]) -> str:
        """Return the specifier of the module `names`, relative to the file."""
        is_relative = names[0] in ("self", "super") or names[0] in self.context.module_names
        return "::".join(("self", *self.context.inline_path, *names) if is_relative else names)

    def lower_type(self, syntax: Syntax | None) -> Node | None:
        """Lower a type to the class or trait that it names."""
        if syntax is None:
            return None
        kind, children = syntax.type, get_children(syntax)
        if kind in ("reference_type", "pointer_type", "array_type", "dynamic_type", "abstract_type"):
            inner = syntax.child_by_field_name("element") or children[-1]
            return self.lower_type(inner)
        if kind == "bounded_type":
            return self.lower_type(children[0])
        if kind not in (*_PATHS, "type_identifier", "generic_type"):
            return None
        name = self.get_text(self.list_segments(syntax)[-1])
        if kind == "generic_type" and (name in _TRANSPARENT_TYPES or name.endswith("Result")):
            arguments = (item for item in get_children(children[-1]) if item.type != "lifetime")
            return self.allow_null(self.lower_type(next(arguments, None)))
        return None if name in _UNTRACKED_TYPES or len(name) == 1 else self.lower_path(syntax)

    # Patterns

    def bind_pattern(self, pattern: Syntax | None, value: Node, annotation: Node | None = None) -> list[Node]:
        """Bind the variables of `pattern` to the parts of `value`, and return the tests under which it matches."""
        if pattern is None or not pattern.is_named:
            return []
        kind, children, name = pattern.type, get_children(pattern), self.get_identifier(pattern)
        if kind in ("identifier", "shorthand_field_identifier", "self") and not name[:1].isupper():
            if type(value) is Function and not value.name:
                value.name = name
            if self._is_later_alternative:
                value = self.create_operation(pattern, "either", [self.create_name(pattern, name), value])
            self.assign(pattern, self.declare_local(name), value, annotation)
            return []
        if kind in ("mut_pattern", "ref_pattern", "reference_pattern", "field_pattern"):
            return self.bind_pattern(children[-1], value, annotation)
        return self._destructure(pattern, children, self.hold_value(pattern, self.annotate(pattern, value, annotation)))

    def _destructure(self, pattern: Syntax, children: list[Syntax], create_value: CreateValue) -> list[Node]:
        def bind_member(item: Syntax, name: str) -> list[Node]:
            return self.bind_pattern(item, self.create_member(item, create_value(item), name))

        match pattern.type:
            case "tuple_pattern" | "slice_pattern":
                items = [item for item in pattern.children if item.type == "_" or item in children]
                tests = [test for index, item in enumerate(items) for test in bind_member(item, str(index))]
                return [*tests, self.create_unknown(pattern)] if pattern.type == "slice_pattern" else tests
            case "captured_pattern":
                return [test for item in children for test in self.bind_pattern(item, create_value(item))]
            case "or_pattern":
                choices, outer = list[list[Node]](), self._is_later_alternative
                for item in children:
                    choices.append(self.bind_pattern(item, create_value(item)))
                    self._is_later_alternative = True
                self._is_later_alternative = outer
                tests = [self.combine(pattern, "and", choice) for choice in choices if choice]
                return [self.combine(pattern, "or", tests)] if len(tests) == len(choices) else []
            case "struct_pattern":
                fields = [(item, item.child_by_field_name("name")) for item in children[1:]]
                tests = [test for item, name in fields if name for test in bind_member(item, self.get_identifier(name))]
                return [*self._test_variant(children[0]), *tests]
            case "tuple_struct_pattern":
                return self._destructure_variant(children[0], children[1:], create_value)
            case "identifier" | "scoped_identifier" if tests := self._test_variant(pattern):
                return tests
            case "remaining_field_pattern":
                return []
        return [self.create_operation(pattern, "==", [create_value(pattern), self.lower(pattern)])]

    def _destructure_variant(self, path: Syntax, items: list[Syntax], create_value: CreateValue) -> list[Node]:
        """`Some` and `Ok` are their payload, and `None` and `Err` are null. Other payloads are fields."""
        names = self.list_names(path) or [""]
        if names[-1] in ("Some", "Ok"):
            tests = [test for item in items for test in self.bind_pattern(item, create_value(item))]
            return [self.create_null_test(path, create_value(path), is_set=True), *tests]
        if names[-1] == "Err":
            tests = [test for item in items for test in self.bind_pattern(item, self.create_unknown(item))]
            return [self.create_null_test(path, create_value(path), is_set=False), *tests]
        tests = self._test_variant(path)
        for index, item in enumerate(items):
            payload = self.create_member(path, create_value(item), names[-1] if is_variant(names) else str(index))
            tests += self.bind_pattern(item, payload)
        return tests if is_variant(names) else [self.create_unknown(path), *tests]

    def _test_variant(self, path: Syntax) -> list[Node]:
        """Return the test of the variant `path`. A subcommand that code falls back to also runs without arguments."""
        names = self.list_names(path)
        if not is_variant(names):
            return []
        if names[-1] in self.context.fallback_variants:
            return [self.create_unknown(path)]
        test = self.create_member(path, self.create_path(self.list_segments(path)[:-1]), VARIANT_TEST)
        name = Constant(path.start_byte, path.end_byte, self.guard, to_kebab_case(names[-1]))
        return [self.create_call(path, test, [name])]


def is_variant(names: list[str]) -> bool:
    return len(names) > 1 and names[-2][:1].isupper() and names[-1][:1].isupper() and not names[-1].isupper()


def to_kebab_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|_", "-", name).lower()


def decode_string(literal: Syntax, text: str) -> str:
    if literal.type == "raw_string_literal":
        return text
    return decode_escapes(_CONTINUATION.sub("", text), keeps_unknown=False)
