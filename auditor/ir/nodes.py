"""IR nodes. Statement order is recorded as reaching definitions on names, and control flow as a guard on each node."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from auditor.model.location import Location
from auditor.parsers.content import Content

type Span = tuple[int, int]
# `either` is any one of its operands. `compare` is a test whose result holds no part of its operands.
type Operator = Literal[
    "and", "or", "??", "either", "not", "==", "!=", "in", "compare", "%", "arithmetic", "super", "raise"
]
# The export that is the module's whole value, as CommonJS `module.exports` is.
WHOLE_EXPORT = "*"


class _Linked(Struct, eq=False, kw_only=True):
    # The node that consumes this one's value. None for a statement or a condition.
    parent: Node | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Node(_Linked):
    start: int
    end: int
    guard: Guard

    @property
    def module(self) -> Module:
        return self.guard.function.owner_module

    @property
    def source(self) -> str:
        return self.module.content.decode(self.start, self.end)

    @property
    def location(self) -> Location:
        return self.module.content.locate(self.start, self.end)

    def iterate_ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent


class Guard(Struct, eq=False):
    """A path condition: `parent` holds, and `test` has the truth value `expected` or one of `alternatives` holds."""

    function: Function
    parent: Guard | None = None
    # None for a condition that only run time decides, such as an exception.
    test: Node | None = None
    expected: bool = True
    alternatives: tuple[Guard, ...] = ()
    # Whether `test` supplies the value unless it is empty, as in `configured or DEFAULT`.
    is_fallback: bool = False
    # Whether the guarded code is inside an arm of a conditional, as opposed to after an early exit or in a loop.
    is_branch: bool = False


def iterate_guards(guard: Guard | None, end: Guard | None = None) -> Iterator[Guard]:
    """Yield `guard` and its parents, up to but excluding `end`."""
    while guard is not None and guard is not end:
        yield guard
        guard = guard.parent


class Scope(Struct, eq=False):
    parent: Scope | None
    function: Function
    variables: dict[str, Variable] = {}
    owner_class: Class | None = None


class Variable(Struct, eq=False):
    name: str
    scope: Scope
    # Both lists grow as nested functions are lowered.
    definitions: list[Assign] = []
    references: list[Name] = []
    # For `self` and `this`: the class or object literal of the method.
    receiver_owner: Class | Mapping | None = None
    is_class_receiver: bool = False
    # Whether the language rules out an assignment from another function.
    is_constant: bool = False
    # Whether other modules can assign it.
    is_shared: bool = False
    # Whether the language hides it from other programs, although other modules of this one may use it.
    is_private: bool = False


class Constant(Node):
    value: str | float | bool | None


class Name(Node):
    identifier: str
    # None for a built-in, a global or a name from a wildcard import.
    variable: Variable | None = None
    # The definitions that reach this use. None means all of the variable's.
    definitions: tuple[Assign, ...] | None = None


class Member(Node):
    """`base.name`, or a subscript with a constant key."""

    base: Node
    name: str


class Index(Node):
    """`base[key]`. Without `key`, an item that iteration yields."""

    base: Node
    key: Node | None
    # Whether iteration yields the values of a mapping, as opposed to its keys.
    yields_values: bool = False


class Entry(Node):
    """A keyword argument or a mapping item. `key` is a node if it is computed."""

    key: str | Node
    value: Node


class Spread(Node):
    value: Node


class Call(Node):
    callee: Node
    # Positional values, `Entry` keywords and `Spread`s, in source order.
    arguments: list[Node]
    extra_results: tuple[ExtraResult, ...] = ()
    # Whether it is a struct literal, whose keywords are the fields of the result.
    is_literal: bool = False

    @property
    def name(self) -> str:
        """The last identifier of the callee, or an empty string."""
        callee = self.callee
        return callee.name if type(callee) is Member else callee.identifier if type(callee) is Name else ""

    @property
    def receiver(self) -> Node | None:
        return self.callee.base if type(self.callee) is Member else None


class ExtraResult(Node):
    """The result `index` of a call that has several. Index 0 is what the call writes through a pointer argument."""

    call: Call
    index: int


class Concatenation(Node):
    parts: list[Node]


class Conditional(Node):
    test: Node
    consequence: Node
    alternative: Node


class Operation(Node):
    operator: Operator
    operands: list[Node]


class Sequence(Node):
    items: list[Node]


class Mapping(Node):
    # `Entry` and `Spread` nodes.
    entries: list[Node]


class Pattern(Node):
    """A regular expression literal."""

    expression: str


class Opaque(Node):
    """A construct that the frontend does not model. The values of `children` escape into it."""

    children: list[Node]


class Import(Node):
    specifier: str


class Parameter(Node):
    name: str
    # Among the positional parameters, without the receiver. -1 for a keyword-only parameter.
    position: int
    default: Node | None = None
    # `positional` collects extra positional arguments, and `keywords` extra keyword arguments.
    collects: Literal["", "positional", "keywords"] = ""


class Assign(Node):
    variable: Variable
    # None for a declaration without a value.
    value: Node | None
    annotation: Node | None = None
    # The keys of `value` that the variable does not receive, as `rest` does not receive `a` in `{a, ...rest}`.
    omitted_keys: tuple[str, ...] = ()


class Store(Node):
    """`base.key = value` or `base[key] = value`."""

    base: Node
    key: str | Node
    value: Node


class Return(Node):
    value: Node
    # Which of several results this is.
    index: int = 0


class Class(Node):
    name: str
    bases: list[Node]
    members: Scope
    constructor_name: str
    decorators: list[Node] = []
    # Whether field initializers run on construction, as opposed to when the class is defined.
    has_instance_initializers: bool = False
    # For an extension: the class of another module to which it adds its members and bases.
    extended: Node | None = None

    @property
    def is_struct(self) -> bool:
        """Whether its fields are all declared, and an instance can exist without a call, as a zero or decoded value."""
        return not self.constructor_name


class Body(Struct, eq=False):
    parameters: list[Parameter] = []
    returns: list[Return] = []
    # The results after the first.
    extra_returns: list[Return] = []
    return_annotation: Node | None = None
    # Directly nested functions, methods of nested classes included, in source order.
    functions: list[Function] = []
    # String constants in source order.
    strings: list[Constant] = []
    numbers: list[Constant] = []
    # `Name`, `Member`, `Store` and `Entry` nodes by identifier.
    references: dict[str, list[Node]] = {}
    imports: list[Import] = []
    # Statements that contain a syntax error.
    error_spans: list[Span] = []


class Function(Node):
    """A function, or a module's top level. Its body is lowered on first use."""

    name: str
    owner_module: Module
    enclosing_scope: Scope | None
    lower_body: Callable[[Function], Body]
    # The class or object literal whose method this is.
    owner: Class | Mapping | None = None
    decorators: list[Node] | tuple[Node, ...] = ()
    kind: Literal["function", "static", "class", "property", "module"] = "function"
    lowered: Body | None = None


class Module:
    """One file of code. `exports` and `wildcard_imports` are complete once `top_level` is lowered."""

    def __init__(self, content: Content, language: str, lower_body: Callable[[Function], Body]) -> None:
        self.content, self.path, self.language = content, content.file.path, language
        self.has_syntax_error = False
        # Whether static imports run before every other statement.
        self.hoists_imports = False
        # Whether options are passed as keyword arguments, as opposed to in an object.
        self.has_keyword_arguments = False
        # The only names that a nested function may assign in an outer scope. None if it may assign any.
        self.rebound_names: set[str] | None = None
        # Whether a function may use an outer variable, given the end offsets of its name there.
        self.may_use_variable: Callable[[Function, Variable, list[int]], bool] | None = None
        self.exports: dict[str, Variable] = {}
        # Modules whose names are visible here, and modules whose names this one re-exports.
        self.wildcard_imports: list[Import] = []
        self.wildcard_exports: list[Import] = []
        self.extensions: list[Class] = []
        self.top_level = Function(0, len(content.data), None, "", self, None, lower_body, kind="module")  # type: ignore[arg-type]
        self.top_level.guard = Guard(self.top_level)
