"""Select the environment lookup that replaces a credential, independently of the language."""

import re

from auditor.analyzers.secrets.detection.matches import Match
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.fixes.edits import CannotFixError, Lookup
from auditor.frontends.named_literals import NamedLiteral
from auditor.model.identifiers import split_identifier
from auditor.parsers.content import Content

# Words that do not identify the service of a credential.
_GENERIC_WORDS = frozenset(
    {"x", "api", "key", "apikey", "token", "secret", "access", "auth", "authorization", "default"}
)


class VariableAllocator:
    """Assigns one environment variable to each distinct value."""

    def __init__(self) -> None:
        self._variables_by_value: dict[str, str] = {}
        self._used_variables: set[str] = set()

    def allocate_variable(self, match: Match, bound_name: str) -> str:
        if match.value not in self._variables_by_value:
            stem = _derive_variable_name(match, bound_name)
            names = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(self._used_variables) + 2))
            self.reserve_variable(match, next(name for name in names if name not in self._used_variables))
        return self._variables_by_value[match.value]

    def reserve_variable(self, match: Match, variable: str) -> None:
        self._variables_by_value.setdefault(match.value, variable)
        self._used_variables.add(variable)


def _derive_variable_name(match: Match, bound_name: str) -> str:
    has_vendor = match.kind != match.kind.lower()
    is_specific = not (has_vendor and _GENERIC_WORDS.issuperset(split_identifier(bound_name)))
    is_usable = classify_assigned_name(bound_name) not in ("", "vague") and is_specific
    text = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", bound_name) if is_usable else match.kind.removesuffix(" in a URL")
    return re.sub(r"^[\W\d_]+", "", re.sub(r"[^A-Za-z0-9]+", "_", text)).upper()


def create_lookup(content: Content, literal: NamedLiteral | None, match: Match, allocator: VariableAllocator) -> Lookup:
    """Return the lookup that replaces `match` in `literal`. Raise CannotFixError if no replacement is safe."""
    if match.encodings or literal is None or literal.is_interpolated or not literal.is_replaceable:
        raise CannotFixError("it is not a plain string literal that a lookup can replace")
    head, tail = content.decode(literal.start, match.start), content.decode(match.end, literal.end)
    quote = content.decode(literal.start, literal.content_start)
    if len(quote) != 1 or not tail or "\\" in content.decode(match.start, match.end + 1):
        raise CannotFixError("its string literal has a prefix, escapes or triple quotes")
    head, tail = "" if head == quote else head + quote, "" if tail == quote else quote + tail
    if not (head or tail) and literal.lookup and literal.lookup.variable.isidentifier():
        allocator.reserve_variable(match, literal.lookup.variable)
        return Lookup(literal.lookup.start, literal.lookup.end, literal.lookup.variable)
    if (head or tail) and literal.is_operand:
        raise CannotFixError("its string literal is an operand of a larger expression")
    variable = allocator.allocate_variable(match, match.name or next(iter(literal.names), ""))
    return Lookup(literal.start, literal.end, variable, head, tail)
