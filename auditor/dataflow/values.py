"""The abstract values that expressions evaluate to. An expression has a tuple of alternatives."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod

from msgspec import Struct

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call, Class, Function, Module, Node

MAX_ALTERNATIVES = 48
MAX_STRING_LENGTH = 20_000


class Step(Struct, frozen=True, eq=False):
    """A flow path, as a linked list from its latest node back to its origin."""

    node: Node
    previous: Step | None = None

    @property
    def nodes(self) -> list[Node]:
        """The nodes from the origin onward."""
        nodes, step = [], self
        while step.previous is not None:
            nodes.append(step.node)
            step = step.previous
        return [step.node, *reversed(nodes)]


class Frame(Struct, frozen=True, eq=False):
    """One call of `function`, under which its parameters evaluate to the arguments of `call`."""

    function: Function
    call: Call
    caller: Frame | None
    # How many leading arguments of `call` are not passed as parameters.
    skipped_arguments: int = 0
    depth: int = 1


class Fragment(Struct, frozen=True):
    text: str
    flow: Step | None = None
    # The kind of taint source that supplies an unknown fragment.
    source: str = ""


class AbstractString(Struct, frozen=True):
    """A string with `UNKNOWN_SEGMENT` for each unknown part. A value of unknown type is one unknown fragment."""

    text: str
    fragments: tuple[Fragment, ...]

    @property
    def is_exact(self) -> bool:
        return UNKNOWN_SEGMENT not in self.text

    def get_fragment(self, index: int) -> Fragment:
        """Return the fragment that holds the character at `index`."""
        for fragment in self.fragments:
            if index < len(fragment.text):
                return fragment
            index -= len(fragment.text)
        return self.fragments[-1]


class Scalar(Struct, frozen=True):
    value: float | bool | None
    # Distinguishes `True` from `1`.
    text: str


class External(Struct, frozen=True):
    """A value of a library or a built-in, by access path, such as `httpx.Client().get`."""

    path: str
    # The last call in `path`.
    call: Call | None = None
    frame: Frame | None = None


class FunctionValue(Struct, frozen=True):
    function: Function
    # True where the call passes the receiver as its first argument, as `Base.method(self)` does.
    is_unbound: bool = False


class ClassValue(Struct, frozen=True):
    definition: Class


class Instance(Struct, frozen=True):
    definition: Class
    # The construction, if it is known. Otherwise the value may also be an instance of a subclass.
    call: Call | None = None
    frame: Frame | None = None


class Namespace(Struct, frozen=True):
    """A first-party module."""

    importer: Module
    specifier: str
    paths: tuple[str, ...]


class Container(Struct, frozen=True):
    """A mapping or a sequence, by the node that builds it and the `Store` and `Call` nodes that modify it."""

    node: Node
    frame: Frame | None
    is_mapping: bool
    mutations: tuple[Node, ...] = ()


type Value = AbstractString | Scalar | External | FunctionValue | ClassValue | Instance | Namespace | Container
type Values = tuple[Value, ...]

UNKNOWN = AbstractString(UNKNOWN_SEGMENT, (Fragment(UNKNOWN_SEGMENT),))
NULL, TRUE, FALSE = Scalar(None, "null"), Scalar(True, "true"), Scalar(False, "false")


def create_scalar(value: float | bool | None) -> Scalar:
    return NULL if value is None else Scalar(value, str(value).lower())


def create_string(text: str, origin: Node | None = None, source: str = "") -> AbstractString:
    return AbstractString(text, (Fragment(text, Step(origin) if origin else None, source),))


def create_boolean(truth: bool | None) -> Values:
    return (TRUE, FALSE) if truth is None else (TRUE,) if truth else (FALSE,)


def is_unknown(value: Value) -> bool:
    return type(value) is AbstractString and value.text == UNKNOWN_SEGMENT


def to_string(value: Value) -> AbstractString:
    if type(value) is AbstractString:
        return value
    return create_string(value.text) if type(value) is Scalar and type(value.value) is int else UNKNOWN


def get_texts(values: Values) -> list[str]:
    """Return each alternative as text, with scalars written as in JSON."""
    return [*dict.fromkeys(value.text if type(value) is Scalar else to_string(value).text for value in values)]


def get_exact_text(values: Values) -> str | None:
    """Return the text of `values` if that is one known string or scalar."""
    texts = get_texts(values)
    return texts[0] if len(texts) == 1 and UNKNOWN_SEGMENT not in texts[0] else None


def get_truth(values: Values) -> bool | None:
    """Return the truth value that all of `values` share, or None."""
    truths = {_get_value_truth(value) for value in values}
    return truths.pop() if len(truths) == 1 else None


def _get_value_truth(value: Value) -> bool | None:
    if type(value) is AbstractString:
        return bool(value.text) if value.text.strip(UNKNOWN_SEGMENT) or not value.text else None
    if type(value) is Scalar:
        return bool(value.value)
    return None if type(value) in (External, Container) else True


def iterate_tainted(values: Iterable[Value]) -> Iterator[Fragment]:
    return (part for value in values if type(value) is AbstractString for part in value.fragments if part.source)


def derive_unknown(values: Iterable[Value]) -> Values:
    """Return an unknown value that carries the taint of `values`."""
    by_source = {fragment.source: fragment for fragment in iterate_tainted(values)}
    return tuple(AbstractString(UNKNOWN_SEGMENT, (fragment,)) for fragment in by_source.values()) or (UNKNOWN,)


def extend_flows(values: Values, node: Node) -> Values:
    """Append `node` to the flow path of each fragment that has one."""
    return tuple(
        AbstractString(
            value.text,
            tuple(
                Fragment(part.text, Step(node, part.flow), part.source) if part.flow else part
                for part in value.fragments
            ),
        )
        if type(value) is AbstractString and value is not UNKNOWN
        else value
        for value in values
    )


def join_values(groups: Iterable[Iterable[Value]]) -> Values:
    """Return the union. Past `MAX_ALTERNATIVES`, the rest become an unknown value that keeps their taint."""
    values = tuple({value: None for group in groups for value in group})
    if len(values) <= MAX_ALTERNATIVES:
        return values
    distinct: dict[object, Value] = {}
    for value in values:
        is_plain = type(value) is AbstractString and not any(part.source for part in value.fragments)
        distinct.setdefault(to_string(value).text if is_plain else value, value)
    values = tuple(distinct.values())
    return values if len(values) <= MAX_ALTERNATIVES else _truncate(values)


def _truncate(values: Values) -> Values:
    return tuple(dict.fromkeys((*values[: MAX_ALTERNATIVES - 4], *derive_unknown(values[MAX_ALTERNATIVES - 4 :]))))


def combine[T](alternatives: Sequence[Sequence[T]]) -> Iterable[tuple[T, ...]]:
    """Return all combinations, or if they are too many, enough of them that each alternative occurs once."""
    if prod(map(len, alternatives)) <= MAX_ALTERNATIVES:
        return product(*alternatives)
    count = max(map(len, alternatives))
    return (tuple(choices[index % len(choices)] for choices in alternatives) for index in range(count))


def concatenate(parts: Sequence[Values]) -> Values:
    strings = [tuple(dict.fromkeys(map(to_string, part))) or (UNKNOWN,) for part in parts]
    return join_values([map(_concatenate_strings, combine(strings))])


def _concatenate_strings(strings: tuple[AbstractString, ...]) -> AbstractString:
    fragments: list[Fragment] = []
    for fragment in (fragment for string in strings for fragment in string.fragments if fragment.text):
        is_adjacent = fragments and fragment.text == fragments[-1].text == UNKNOWN_SEGMENT
        if is_adjacent and not (fragment.source and fragments[-1].source not in ("", fragment.source)):
            fragments[-1] = fragments[-1] if fragments[-1].source else fragment
        else:
            fragments.append(fragment)
    text = "".join(fragment.text for fragment in fragments)
    if len(text) > MAX_STRING_LENGTH:
        return to_string(derive_unknown(strings)[0])
    return AbstractString(text, tuple(fragments) or (Fragment(""),))
