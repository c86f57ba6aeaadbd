"""Lowers Go expressions, types and assignment targets."""

import re
from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.compiled import ByteRange, CompiledLowering
from auditor.frontends.escapes import decode_escapes
from auditor.frontends.go.imports import OWN_PACKAGE
from auditor.frontends.lowering import get_children, get_first_child, get_operator, handles
from auditor.ir.builder import find_variable, link
from auditor.ir.nodes import Call, Concatenation, Constant, Function, Mapping, Node, Opaque, Sequence, Spread, Variable

_CONSTANTS = {"true": True, "false": False, "nil": None}
_ZERO_VALUES: dict[str, str | bool] = {"string": "", "bool": False}
_BASIC_TYPE = re.compile(r"string|bool|byte|rune|error|any|u?int(?:8|16|32|64|ptr)?|float(?:32|64)")
_STRINGS = ("interpreted_string_literal", "raw_string_literal")
_SEQUENCE_TYPES = ("slice_type", "array_type", "implicit_length_array_type")
# The functions that fill the object to which an argument points.
_DECODER = re.compile(r"Decode|Unmarshal|Bind|BodyParser")
_ALLOCATIONS = (b" := new(", b" := &")
_STRING_BUILDER = re.compile(rb"(?:&|new\()?(?:strings\.Builder|bytes\.Buffer)(?:\{\}|\))?")
_VERB = re.compile(rb"(?P<escape>%%)|%[-+ #\d.*]*+(?:\[(?P<index>\d{1,3})\])?[a-zA-Z]")


class ExpressionLowering(CompiledLowering):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        # The local variables of a string builder's type. Each has the builder's text as its value.
        self.string_builders: set[Variable] = set()

    def declare_string_builder(self, name: Syntax, written: Syntax | None) -> bool:
        """Declare `name` if the type or the initializer `written` is that of an empty string builder."""
        if written is None or not _STRING_BUILDER.fullmatch(self.data, written.start_byte, written.end_byte):
            return False
        variable = self.declare_local(self.get_text(name))
        self.assign(name, variable, self.create_string_buffer(name))
        self.string_builders.add(variable)
        return True

    @handles("identifier", "type_identifier", "package_identifier")
    def lower_identifier(self, syntax: Syntax) -> Node:
        return self.create_name(syntax, self.get_text(syntax))

    @handles(*_CONSTANTS)
    def lower_keyword(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, _CONSTANTS[syntax.type])

    @handles("int_literal", "float_literal")
    def lower_number(self, syntax: Syntax) -> Node | None:
        return self.create_number(syntax)

    @handles(*_STRINGS)
    def lower_string(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, _decode_string(syntax, self.get_text(syntax)[1:-1]))

    @handles("parenthesized_expression", "literal_element")
    def lower_wrapper(self, syntax: Syntax) -> Node:
        return self.lower(get_first_child(syntax))

    @handles("type_conversion_expression", "type_assertion_expression")
    def lower_conversion(self, syntax: Syntax) -> Node:
        operand, target = self.lower_field(syntax, "operand"), syntax.child_by_field_name("type")
        # The grammar also reads the call of a generic function as a conversion.
        if syntax.type == "type_conversion_expression" and target is not None and target.type == "generic_type":
            return self.create_call(syntax, self.lower(target), [operand])
        return self.annotate(syntax, operand, self.lower_type(target))

    @handles("selector_expression", "qualified_type")
    def lower_selector(self, syntax: Syntax) -> Node:
        children = get_children(syntax)
        return self.create_member(syntax, self.lower(children[0]), self.get_text(children[-1]))

    @handles("generic_type", "type_instantiation_expression")
    def lower_instantiation(self, syntax: Syntax) -> Node:
        return self.lower_field(syntax, "type")

    @handles("index_expression")
    def lower_index(self, syntax: Syntax) -> Node:
        return self.create_index(syntax, self.lower_field(syntax, "operand"), self.lower_field(syntax, "index"))

    @handles("slice_expression")
    def lower_slice(self, syntax: Syntax) -> Node:
        operand, *bounds = self.lower_children(syntax)
        return self.create_slice(syntax, operand, bounds)

    @handles("unary_expression")
    def lower_unary(self, syntax: Syntax) -> Node:
        operator, operand = get_operator(syntax), self.lower_field(syntax, "operand")
        if operator == "<-":
            return self.create_index(syntax, operand)
        if operator in ("&", "*"):
            return operand
        return self.create_operation(syntax, "not" if operator == "!" else "arithmetic", [operand])

    # Calls

    @handles("variadic_argument")
    def lower_spread(self, syntax: Syntax) -> Node:
        return self._create_spread(syntax, self.lower(get_first_child(syntax)))

    def _create_spread(self, syntax: Syntax, value: Node) -> Node:
        return link(Spread(syntax.start_byte, syntax.end_byte, self.guard, value), [value])

    @handles("call_expression")
    def lower_call(self, syntax: Syntax) -> Node:
        function, written = (
            syntax.child_by_field_name("function"),
            get_children(syntax.child_by_field_name("arguments")),
        )
        name = self.get_text(function) if function and function.end_byte - function.start_byte < 12 else ""
        if written and not find_variable(self.scope, name) and (lowered := self._lower_built_in(syntax, name, written)):
            return lowered
        if written and function is not None and self._lower_builder_write(syntax, function, written):
            return self.create_unknown(syntax)
        if function is not None and function.type == "index_expression" and self._is_instantiation(function):
            function = function.child_by_field_name("operand")
        call = self.create_call(syntax, self.lower(function), [self.lower(argument) for argument in written])
        for argument in written:
            if argument.type == "unary_expression" and get_operator(argument) == "&":
                self._write_through_pointer(argument.child_by_field_name("operand"), call)
            elif argument.type == "identifier" and _DECODER.search(call.name):
                self._write_through_pointer(argument, call, is_pointer=True)
        return call

    def _lower_builder_write(self, syntax: Syntax, function: Syntax, written: list[Syntax]) -> bool:
        """Lower a write to a local string builder to a concatenation. Return whether `syntax` is one."""
        if not self.string_builders or function.type != "selector_expression":
            return False
        operand, method = get_children(function)[0], self.get_text(get_children(function)[-1])
        is_print = self.get_text(operand) == "fmt" and method.startswith("Fprint") and len(written) > 1
        target, values = (get_first_child(written[0]) or written[0], written[1:]) if is_print else (operand, written)
        variable = find_variable(self.scope, self.get_text(target))
        if variable is None or variable not in self.string_builders or not (is_print or method == "WriteString"):
            return False
        parts = [self.lower(target)]
        if method == "Fprintf" and values[0].type in _STRINGS:
            parts.append(self._lower_format(values[0], values[1:]))
        else:
            parts += map(self.lower, values)
        self.assign(target, variable, self.create(Concatenation, syntax, parts))
        return True

    def _is_instantiation(self, syntax: Syntax) -> bool:
        """In `f[T](x)`, `T` is a type unless it is a variable."""
        index = self.get_text(syntax.child_by_field_name("index") or syntax)
        variable = find_variable(self.scope, index)
        return bool(_BASIC_TYPE.fullmatch(index)) or (index[:1].isupper() and (not variable or variable.is_constant))

    def _lower_built_in(self, syntax: Syntax, name: str, written: list[Syntax]) -> Node | None:
        first, *rest = written
        match name:
            case "string":
                return self.lower(first)
            case "append":
                items = [self._create_spread(first, self.lower(first)), *map(self.lower, rest)]
                return self.create(Sequence, syntax, items)
            case "make":
                return self.create(Mapping if first.type == "map_type" else Sequence, syntax, [])
            case "new":
                # A name may be a type or a value.
                annotation, value = self.lower_type(first), self.lower(first)
                return self.annotate(syntax, self.create(Opaque, syntax, [value]), annotation) if annotation else value
            case "panic":
                self.create_operation(syntax, "raise", [self.lower(first)])
                self.is_terminated = True
                return self.create_no_value(syntax)
            case "fmt.Sprintf" if first.type in _STRINGS and all(item.type != "variadic_argument" for item in rest):
                return self._lower_format(first, rest)
        return None

    def _lower_format(self, literal: Syntax, written: list[Syntax]) -> Node:
        references, next_index = [self.hold_value(item, self.lower(item)) for item in written], 0

        def lower_verb(verb: re.Match[bytes]) -> Node:
            nonlocal next_index
            index = int(verb["index"]) - 1 if verb["index"] else next_index + verb[0].count(b"*")
            next_index = index + 1
            # `%T` and `%p` show only the type and the address.
            is_shown = 0 <= index < len(written) and verb[0][-1:] not in b"Tp"
            return references[index](written[index]) if is_shown else self.create_unknown(literal)

        text = ByteRange(literal.start_byte + 1, literal.end_byte - 1)
        return self.create_template(literal, text, _VERB, partial(_decode_string, literal), lower_verb)

    def _write_through_pointer(self, target: Syntax | None, call: Call, *, is_pointer: bool = False) -> None:
        """`call` may write `target`, or with `is_pointer` the new object that it points to.

        A variable that was given an object is only passed by reference.
        """
        if target is None or target.type not in ("identifier", "selector_expression"):
            return
        variable = find_variable(self.scope, self.get_text(target)) if target.type == "identifier" else None
        declaration = variable.definitions[0] if variable and variable.definitions else None
        if is_pointer:
            if variable and declaration and self.data.startswith(_ALLOCATIONS, declaration.end):
                choices = [self.lower(target), self.add_output_argument(target, call)]
                self.assign(target, variable, self.create_operation(target, "either", choices))
        elif variable is None or declaration is None:
            self.assign_target(target, self.add_output_argument(target, call))
        elif declaration.value is None or type(declaration.value) in (Constant, Sequence, Mapping):
            self.assign(target, variable, self.add_output_argument(target, call)).annotation = declaration.annotation
        elif type(declaration.value) is Call and not declaration.value.arguments:
            choices = [self.lower(target), self.add_output_argument(target, call)]
            self.assign(target, variable, self.create_operation(target, "either", choices))

    def _write_uninitialized(self, target: Syntax | None, call: Call) -> None:
        """`call` writes `target`, unless that is a variable which code has assigned."""
        variable = find_variable(self.scope, self.get_text(target)) if target else None
        values = (node for node in variable.definitions if node.value) if variable else ()
        # A zero value has the extent of its variable's name.
        if all(node.value and node.value.start == node.start for node in values):
            self._write_through_pointer(target, call)

    # Composite literals and types

    @handles("composite_literal")
    def lower_composite(self, syntax: Syntax) -> Node:
        return self._lower_literal(syntax, syntax.child_by_field_name("type"), syntax.child_by_field_name("body"))

    def _lower_literal(self, syntax: Syntax, written_type: Syntax | None, body: Syntax | None) -> Node:
        """Lower a struct literal to a call of its type. An inner literal may omit its type."""
        while written_type is not None and written_type.type == "pointer_type":
            written_type = get_first_child(written_type)
        kind, items = written_type.type if written_type else "", get_children(body)
        inner_type = written_type and (
            written_type.child_by_field_name("element") or written_type.child_by_field_name("value")
        )

        def lower_value(element: Syntax | None) -> Node:
            value = get_first_child(element)
            is_elided = value is not None and value.type == "literal_value"
            return self._lower_literal(value, inner_type, value) if value and is_elided else self.lower(element)

        def lower_item(item: Syntax) -> Node:
            key = get_first_child(item.child_by_field_name("key"))
            if key is None or kind in _SEQUENCE_TYPES:
                return lower_value(item.child_by_field_name("value") or item)
            name = self.get_text(key) if key.type == "identifier" and kind != "map_type" else self.lower(key)
            return self.create_entry(item, name, lower_value(item.child_by_field_name("value")))

        if kind in ("type_identifier", "qualified_type", "generic_type"):
            literal = self.create_struct_literal(syntax, self.lower(written_type), list(map(lower_item, items)))
            # A library may write through a field, as a parser does through the destination of a flag.
            for item in items if kind == "qualified_type" else ():
                value = get_first_child(item.child_by_field_name("value"))
                if value is not None and value.type == "unary_expression" and get_operator(value) == "&":
                    self._write_uninitialized(value.child_by_field_name("operand"), literal)
            return literal
        is_keyed = kind == "map_type" or (kind not in _SEQUENCE_TYPES and items and items[0].type == "keyed_element")
        return self.create(Mapping if is_keyed else Sequence, syntax, list(map(lower_item, items)))

    def lower_type(self, syntax: Syntax | None) -> Node | None:
        """Lower a type to the class that it names. A slice has the type of its items, which iteration yields."""
        kind = syntax.type if syntax else ""
        if syntax is None or _BASIC_TYPE.fullmatch(self.get_text(syntax)):
            return None
        if kind in ("type_identifier", "identifier", "qualified_type", "selector_expression", "generic_type"):
            return self.lower(syntax)
        if kind in ("pointer_type", "parenthesized_type", *_SEQUENCE_TYPES):
            return self.allow_null(self.lower_type(syntax.child_by_field_name("element") or get_first_child(syntax)))
        return None

    def create_zero_value(self, syntax: Syntax, written_type: Syntax | None) -> Node | None:
        """Return the value of a variable without an initializer, or None if it is not tracked."""
        if written_type is not None and written_type.type in ("slice_type", "map_type"):
            return self.create(Mapping if written_type.type == "map_type" else Sequence, syntax, [])
        value = _ZERO_VALUES.get(self.get_text(written_type or syntax))
        return None if value is None else Constant(syntax.start_byte, syntax.end_byte, self.guard, value)

    # Assignment

    def assign_target(self, target: Syntax | None, value: Node) -> None:
        if target is None or self.get_text(target) == "_":
            return
        if target.type == "identifier":
            if variable := find_variable(self.scope, self.get_text(target)):
                self.assign(target, variable, value)
            else:
                self.add_store(target, self.create_import(target, OWN_PACKAGE), self.get_text(target), value)
        elif target.type == "selector_expression":
            field = self.get_text(get_children(target)[-1])
            self.add_store(target, self.lower_field(target, "operand"), field, value)
        elif target.type == "index_expression":
            self.add_store(target, self.lower_field(target, "operand"), self.lower_field(target, "index"), value)
        else:
            self.assign_target(get_first_child(target), value)

    def lower_values(self, syntax: Syntax | None, count: int) -> list[Node]:
        """Lower the right side of an assignment to `count` targets."""
        written = get_children(syntax) if syntax is not None and syntax.type == "expression_list" else [syntax]
        values = [self.lower(item) for item in written]
        if len(values) != 1 or count == 1 or syntax is None:
            return values
        if type(call := values[0]) is Call:
            return [call, *(self.create_extra_result(syntax, call, index) for index in range(1, count))]
        if written[0] is None or written[0].type != "index_expression":
            return [values[0], self.create_unknown(syntax)]
        # The second value of a map lookup says whether the key is present.
        operands = [self.lower_field(written[0], field) for field in ("index", "operand")]
        return [values[0], self.create_operation(syntax, "in", operands)]

    @handles("assignment_statement", "inc_statement", "dec_statement")
    def lower_assignment(self, syntax: Syntax) -> None:
        operator, targets = get_operator(syntax), get_children(syntax.child_by_field_name("left") or syntax)
        if operator == "=" and self._lower_append(syntax, targets):
            return
        values = self.lower_values(syntax.child_by_field_name("right"), len(targets))
        for target, value in zip(targets, values, strict=False):
            if operator == "=":
                self.assign_target(target, value)
            elif operator == "+=":
                self.assign_target(target, self.create(Concatenation, syntax, [self.lower(target), value]))
            else:
                self.assign_target(target, self.create_operation(syntax, "arithmetic", [value]))

    def _lower_append(self, syntax: Syntax, targets: list[Syntax]) -> bool:
        """Lower `items = append(items, item)` to a modification, if `items` has only been assigned literals."""
        call, name = get_first_child(syntax.child_by_field_name("right")), self.get_text(targets[0])
        variable = find_variable(self.scope, name) if len(targets) == 1 else None
        if call is None or variable is None or not self.data.startswith(f"append({name},".encode(), call.start_byte):
            return False
        if call.type != "call_expression" or any(type(node.value) is not Sequence for node in variable.definitions):
            return False
        _, *items = get_children(call.child_by_field_name("arguments"))
        callee = self.create_member(call, self.lower(targets[0]), "__append__")
        self.create_call(call, callee, list(map(self.lower, items)))
        return True

    @handles("send_statement")
    def lower_send(self, syntax: Syntax) -> None:
        self.add_store(syntax, self.lower_field(syntax, "channel"), "0", self.lower_field(syntax, "value"))


def _decode_string(literal: Syntax, text: str) -> str:
    return text.replace("\r", "") if literal.type == "raw_string_literal" else decode_escapes(text, keeps_unknown=False)
