"""The lowering that compiled languages share: operators, block-scoped shadowing, case lists and format strings."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from tree_sitter import Node as Syntax

from auditor.frontends.lowering import Lowering, get_operator, handles
from auditor.ir.builder import Builder, Extent, link
from auditor.ir.nodes import (
    Body,
    Call,
    Class,
    Constant,
    ExtraResult,
    Function,
    Node,
    Opaque,
    Operator,
    Parameter,
    Return,
    Scope,
    Variable,
)

_OPERATORS: dict[str, Operator] = {
    "==": "==", "!=": "!=", "<": "compare", ">": "compare", "<=": "compare", ">=": "compare",
}  # fmt: skip
# A longer case list is split in halves, which bounds the recursion depth.
MAX_NESTED_CASES = 24
# A deserialized value is run-time data, unless its type holds settings: these have their defaults in a default run.
_SETTINGS_TYPE = re.compile(r"(?i)(?:config|configuration|conf|options|opts|settings|preferences|flags|toml)$")

# Lowers the test of a case, and returns it with the function that lowers the body. A default case has no test.
type Case = Callable[[], tuple[Node | None, Callable[[], Node]]]


class ByteRange(Struct, frozen=True):
    start_byte: int
    end_byte: int


class CompiledLowering(Lowering):
    def create_unknown(self, extent: Extent) -> Node:
        return Opaque(extent.start_byte, extent.end_byte, self.guard, [])

    def create_string_buffer(self, extent: Extent) -> Node:
        """Return the value of a new mutable string, to which a closure or a callee may write."""
        empty = Constant(extent.start_byte, extent.end_byte, self.guard, "")
        return self.create_operation(extent, "either", [empty, self.create_unknown(extent)])

    def create_no_value(self, extent: Extent) -> Node:
        """Return the value of an expression that does not complete."""
        return self.create_operation(extent, "either", [])

    @handles("binary_expression")
    def lower_binary(self, syntax: Syntax) -> Node:
        if (operator := get_operator(syntax)) == "+":
            return self.lower_sum(syntax)
        left, lower_right = self.lower_field(syntax, "left"), partial(self.lower_field, syntax, "right")
        if operator in ("&&", "||"):
            return self.create_short_circuit(syntax, "and" if operator == "&&" else "or", left, lower_right)
        return self.create_operation(syntax, _OPERATORS.get(operator, "arithmetic"), [left, lower_right()])

    def combine(self, extent: Extent, operator: Operator, operands: list[Node]) -> Node:
        return operands[0] if len(operands) == 1 else self.create_operation(extent, operator, operands)

    def create_null_test(self, extent: Extent, value: Node, *, is_set: bool) -> Node:
        return self.create_operation(extent, "!=" if is_set else "==", [value, self.create_constant(extent, None)])

    def declare_local(self, identifier: str) -> Variable:
        """Declare a variable that earlier uses of `identifier`, also in closures, do not refer to."""
        if identifier in self.body.references or identifier in self.scope.variables or self.body.functions:
            self.scope = Scope(self.scope, self.function)
        return self.declare(identifier)

    def declare_item(self, identifier: str, *, is_public: bool, is_constant: bool = True) -> Variable:
        """Declare a name that is visible in its whole scope and, at the top level, to other modules."""
        variable = self.declare(identifier)
        variable.is_constant, variable.is_private = is_constant, not is_public
        if self.function.kind == "module" and self.scope is self.function_scope:
            self.module.exports[identifier] = variable
        return variable

    def add_parameter(self, extent: Extent, name: str) -> Parameter:
        parameter = Parameter(extent.start_byte, extent.end_byte, self.guard, name, len(self.body.parameters))
        self.body.parameters.append(parameter)
        return parameter

    def add_method(self, owner: Class, name: Extent, method: Function) -> None:
        """Make `method`, which is declared outside the text of `owner`, its member."""
        method.owner, owner.start, owner.end = owner, min(owner.start, method.start), max(owner.end, method.end)
        self.assign(name, self.declare(method.name, owner.members), method)

    def create_extension(self, extent: Extent, name: str, extended: Node) -> Class:
        """Return a class for the members that this module adds to the type `extended` of another module."""
        extension = self.create_class(extent, name, [], "")
        extension.extended = extended
        self.module.extensions.append(extension)
        return extension

    def create_generated_function(self, extent: Extent, name: str, lower_result: Callable[[Builder], Node]) -> Function:
        """Return a function that the compiler generates. It has no text, so it is at the end of `extent`."""
        end = ByteRange(extent.end_byte, extent.end_byte)

        def lower_body(function: Function) -> Body:
            builder = Builder(function)
            builder.add_return(extent, lower_result(builder))
            return builder.finish(extent)

        function = self.create_function(end, name, lower_body)
        self.body.functions.pop()
        return function

    def create_struct_literal(self, extent: Extent, struct_type: Node, fields: list[Node]) -> Call:
        call = self.create_call(extent, struct_type, fields)
        call.is_literal = True
        return call

    def create_slice(self, extent: Extent, base: Node, bounds: list[Node]) -> Node:
        return self.create_call(extent, self.create_member(extent, base, "__getslice__"), bounds)

    def annotate(self, extent: Extent, value: Node, annotation: Node | None) -> Node:
        """Return `value` with the type `annotation`, which also applies to the result of a library call."""
        if annotation is None:
            return value
        if type(value) is Call and not value.is_literal:
            value = self.create_operation(extent, "either", [value, self.create_unknown(extent)])
        with self.enter_scope():
            self.assign(extent, self.declare(""), value, annotation)
            return self.create_name(extent, "")

    def add_output_argument(self, extent: Extent, call: Call) -> Node:
        """Return the value that `call` writes through a pointer argument."""
        return self.create_extra_result(extent, call, 0)

    def create_extra_result(self, extent: Extent, call: Call, index: int) -> Node:
        call.extra_results += (ExtraResult(extent.start_byte, extent.end_byte, self.guard, call, index),)
        return call.extra_results[-1]

    def add_extra_return(self, extent: Extent, value: Node, index: int) -> None:
        self.body.extra_returns.append(
            link(Return(extent.start_byte, extent.end_byte, self.guard, value, index), [value])
        )

    def allow_null(self, annotation: Node | None) -> Node | None:
        """Return the type that is `annotation` or null."""
        return annotation and self.create_operation(ByteRange(annotation.start, annotation.end), "either", [annotation])

    def add_cases(self, extent: Extent, cases: Sequence[Case]) -> Node:
        """Lower `cases`, of which the first whose test holds runs, and return its value."""
        if not cases:
            return self.create_no_value(extent)
        if len(cases) > MAX_NESTED_CASES:
            halves = (cases[: len(cases) // 2], cases[len(cases) // 2 :])
            arms = [partial(self.add_cases, extent, half) for half in halves]
            return self.create_conditional(extent, self.create_unknown(extent), *arms)
        outer = self.scope
        with self.enter_scope():
            test, lower_body = cases[0]()
            if test is None:
                return lower_body()

            def lower_rest() -> Node:
                self.scope = outer
                return self.add_cases(extent, cases[1:])

            return self.create_conditional(extent, test, lower_body, lower_rest)

    def create_template(
        self,
        literal: Syntax,
        text: ByteRange,
        fields: re.Pattern[bytes],
        decode: Callable[[str], str],
        lower_field: Callable[[re.Match[bytes]], Node],
    ) -> Node:
        """Lower the format string in `text` to a concatenation. The group `escape` of `fields` is literal text."""
        parts: list[Node] = []
        position = text.start_byte
        for field in (
            *(item for item in fields.finditer(self.data, position, text.end_byte) if not item["escape"]),
            None,
        ):
            end = field.start() if field else text.end_byte
            if position < end:
                written = fields.sub(
                    lambda escape: escape[0][:1] if len(escape[0]) == 2 else escape[0], self.data[position:end]
                )
                parts.append(self.create_constant(ByteRange(position, end), decode(written.decode(errors="replace"))))
            if field:
                parts.append(lower_field(field))
                position = field.end()
        return self.create_concatenation(literal, parts)

    def add_base(self, definition: Class, base: Node) -> None:
        definition.bases.append(base)
        link(definition, [base])


def is_settings_type(name: str) -> bool:
    return _SETTINGS_TYPE.search(name) is not None
