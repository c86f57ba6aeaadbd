"""Lowers JavaScript and TypeScript expressions and binding patterns."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.escapes import decode_escapes
from auditor.frontends.javascript.modules import ModuleLowering
from auditor.frontends.lowering import get_children, get_first_child, get_operator, handles
from auditor.ir.builder import find_variable, link
from auditor.ir.nodes import (
    Assign,
    Class,
    Concatenation,
    Function,
    Mapping,
    Name,
    Node,
    Operator,
    Pattern,
    Sequence,
    Spread,
    Variable,
)

_SHORT_CIRCUITS: dict[str, Operator] = {"&&": "and", "||": "or", "??": "??"}
_COMPARISONS: dict[str, Operator] = {
    "==": "==", "===": "==", "!=": "!=", "!==": "!=", "in": "in",
    "<": "compare", ">": "compare", "<=": "compare", ">=": "compare", "instanceof": "compare",
}  # fmt: skip
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
# Generic types that a value has through its first type argument.
_TRANSPARENT_TYPES = ("Promise", "Readonly", "Partial", "Required")

type Declare = Callable[[str], Variable]


class ExpressionLowering(ModuleLowering):
    @handles("identifier", "this", "type_identifier", "import")
    def lower_identifier(self, syntax: Syntax) -> Node:
        return self.create_name(syntax, self.get_text(syntax))

    @handles("super")
    def lower_super(self, syntax: Syntax) -> Node:
        return self.create_operation(syntax, "super", [])

    @handles("meta_property")
    def lower_meta_property(self, syntax: Syntax) -> Node:
        return self.create_member(syntax, self.create_name(syntax, "import"), "meta")

    @handles(*_CONSTANTS)
    def lower_keyword(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, _CONSTANTS[syntax.type])

    @handles("number")
    def lower_number(self, syntax: Syntax) -> Node | None:
        return self.create_number(syntax)

    @handles("regex")
    def lower_regex(self, syntax: Syntax) -> Node:
        expression = self.get_text(syntax.child_by_field_name("pattern") or syntax)
        return Pattern(syntax.start_byte, syntax.end_byte, self.guard, expression)

    @handles("string")
    def lower_string(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, self.get_string(syntax))

    def get_string(self, syntax: Syntax) -> str:
        return decode_escapes(
            self.module.content.decode(syntax.start_byte + 1, syntax.end_byte - 1), keeps_unknown=False
        )

    @handles("template_string")
    def lower_template(self, syntax: Syntax) -> Node:
        parts: list[Node] = []
        position = syntax.start_byte + 1
        for child in (*(child for child in syntax.named_children if child.type == "template_substitution"), None):
            end = child.start_byte if child else syntax.end_byte - 1
            if position < end:
                text = decode_escapes(self.module.content.decode(position, end), keeps_unknown=False)
                parts.append(self.create_constant(syntax, text))
                parts[-1].start, parts[-1].end = position, end
            if child:
                parts.append(self.lower(get_first_child(child)))
                position = child.end_byte
        return self.create_concatenation(syntax, parts)

    @handles(
        "parenthesized_expression", "await_expression", "non_null_expression", "as_expression", "satisfies_expression",
        "instantiation_expression", "jsx_expression", "computed_property_name",
    )  # fmt: skip
    def lower_wrapper(self, syntax: Syntax) -> Node:
        return self.lower(get_first_child(syntax))

    @handles("sequence_expression", "type_assertion")
    def lower_last_child(self, syntax: Syntax) -> Node | None:
        return next(reversed(self.lower_children(syntax)), None)

    @handles("member_expression", "nested_identifier")
    def lower_member(self, syntax: Syntax) -> Node:
        name = syntax.child_by_field_name("property")
        return self.read_property(syntax, self.lower_field(syntax, "object"), self.get_text(name) if name else "")

    @handles("subscript_expression")
    def lower_subscript(self, syntax: Syntax) -> Node:
        return self.create_index(syntax, self.lower_field(syntax, "object"), self.lower_field(syntax, "index"))

    @handles("call_expression", "new_expression")
    def lower_call(self, syntax: Syntax) -> Node:
        function = syntax.child_by_field_name("function") or syntax.child_by_field_name("constructor")
        kind = function.type if function else ""
        if function and kind == "unary_expression":
            # The TypeScript grammar reads `!f<T>()` as `(!f)<T>()`.
            call = self._lower_invocation(syntax, self.lower_field(function, "argument"))
            return self.create_operation(syntax, "not" if get_operator(function) == "!" else "arithmetic", [call])
        callee = self.lower(function)
        if kind == "super":
            callee = self.create_member(syntax, callee, "constructor")
        return self._lower_invocation(syntax, callee)

    def _lower_invocation(self, syntax: Syntax, callee: Node) -> Node:
        written = syntax.child_by_field_name("arguments")
        is_tagged = written is not None and written.type == "template_string"
        arguments = [self.lower(written)] if is_tagged else self.lower_children(written)
        if type(callee) is Name and callee.identifier == "await" and arguments:
            # The JavaScript grammar reads `await (0, f)()` as a call of `await`.
            return arguments[-1]
        return self.create_invocation(syntax, callee, arguments)

    @handles("spread_element")
    def lower_spread(self, syntax: Syntax) -> Node:
        value = self.lower(get_first_child(syntax))
        return link(Spread(syntax.start_byte, syntax.end_byte, self.guard, value), [value])

    @handles("array")
    def lower_array(self, syntax: Syntax) -> Node:
        return self.create(Sequence, syntax, self.lower_children(syntax))

    @handles("object")
    def lower_object(self, syntax: Syntax) -> Node:
        mapping = self.create(Mapping, syntax, [])
        for child in get_children(syntax):
            if (kind := child.type) == "shorthand_property_identifier":
                entry: Node = self.create_entry(child, self.get_text(child), self.lower_identifier(child))
            elif kind in ("pair", "method_definition"):
                key = self.lower_key(child.child_by_field_name("key") or child.child_by_field_name("name"))
                value = self.lower(child.child_by_field_name("value") or child)
                if type(value) is Function:
                    value.owner, value.name = mapping, value.name or (key if isinstance(key, str) else "")
                entry = self.create_entry(child, key, value)
            else:
                entry = self.lower(child)
            mapping.entries.append(entry)
        return link(mapping, mapping.entries)

    def lower_key(self, syntax: Syntax | None) -> str | Node:
        is_computed = syntax is None or syntax.type in ("computed_property_name", "string")
        return self.lower(syntax) if is_computed or syntax is None else self.get_text(syntax)

    @handles("binary_expression")
    def lower_binary(self, syntax: Syntax) -> Node:
        if (operator := get_operator(syntax)) == "+":
            return self.lower_sum(syntax)
        left, right = self.lower_field(syntax, "left"), syntax.child_by_field_name("right")
        if operator in _SHORT_CIRCUITS:
            return self.create_short_circuit(syntax, _SHORT_CIRCUITS[operator], left, partial(self.lower, right))
        return self.create_operation(syntax, _COMPARISONS.get(operator, "arithmetic"), [left, self.lower(right)])

    @handles("unary_expression", "update_expression")
    def lower_unary(self, syntax: Syntax) -> Node:
        operator, argument = get_operator(syntax), syntax.child_by_field_name("argument")
        operand = self.lower(argument)
        if operator == "void":
            return self.create_constant(syntax, None)
        operation = self.create_operation(syntax, "not" if operator == "!" else "arithmetic", [operand])
        return self.assign_pattern(argument, operation) if operator in ("++", "--") else operation

    @handles("ternary_expression")
    def lower_ternary(self, syntax: Syntax) -> Node:
        arms = [partial(self.lower_field, syntax, field) for field in ("consequence", "alternative")]
        return self.create_conditional(syntax, self.lower_field(syntax, "condition"), *arms)

    @handles("assignment_expression")
    def lower_assignment(self, syntax: Syntax) -> Node:
        return self.assign_pattern(syntax.child_by_field_name("left"), self.lower_field(syntax, "right"))

    @handles("augmented_assignment_expression")
    def lower_augmented_assignment(self, syntax: Syntax) -> Node:
        operator, left = get_operator(syntax).removesuffix("="), self.lower_field(syntax, "left")
        lower_right = partial(self.lower_field, syntax, "right")
        if operator in _SHORT_CIRCUITS:
            value = self.create_short_circuit(syntax, _SHORT_CIRCUITS[operator], left, lower_right)
        elif operator == "+":
            value = self.create(Concatenation, syntax, [left, lower_right()])
        else:
            value = self.create_operation(syntax, "arithmetic", [left, lower_right()])
        return self.assign_pattern(syntax.child_by_field_name("left"), value)

    @handles("yield_expression")
    def lower_yield(self, syntax: Syntax) -> Node | None:
        value = self.lower(get_first_child(syntax))
        if self.role == "coroutine":
            return value
        self.add_return(syntax, value, is_final=False)
        return None

    @handles("jsx_element", "jsx_self_closing_element")
    def lower_element(self, syntax: Syntax) -> Node:
        """Lower an element to a call of its component, or of `JSX.<tag>`, with its props."""
        tag = syntax.child_by_field_name("open_tag") or syntax
        name = tag.child_by_field_name("name")
        if name is not None and (name.type != "identifier" or self.get_text(name)[0].isupper()):
            callee = self.lower(name)
        else:
            callee = self.create_member(tag, self.create_name(tag, "JSX"), self.get_text(name) if name else "div")
        props: list[Node] = []
        for attribute in tag.children_by_field_name("attribute"):
            key, *value = get_children(attribute) or [attribute]
            if attribute.type == "jsx_attribute":
                lowered = self.lower(value[0]) if value else self.create_constant(key, True)
                props.append(self.create_entry(attribute, self.get_text(key), lowered))
            else:
                props.append(self.lower(key))
        inner = [child for child in get_children(syntax)[1:-1] if tag != syntax and child.type != "jsx_text"]
        if inner:
            children = self.create(Sequence, syntax, [self.lower(child) for child in inner])
            props.append(self.create_entry(syntax, "children", children))
        return self.create_call(syntax, callee, [self.create(Mapping, syntax, props)])

    def lower_annotation(self, syntax: Syntax | None) -> Node | None:
        """Lower a type to the classes that it names."""
        if syntax is None:
            return None
        kind, children = syntax.type, get_children(syntax)
        if kind == "type_identifier":
            return self.lower(syntax)
        if kind == "nested_type_identifier" and len(children) == 2:
            return self.create_member(syntax, self.lower(children[0]), self.get_text(children[1]))
        if kind == "generic_type" and children:
            is_transparent = self.get_text(children[0]) in _TRANSPARENT_TYPES
            return self.lower_annotation(get_first_child(children[-1]) if is_transparent else children[0])
        if kind not in ("type_annotation", "union_type", "parenthesized_type"):
            return None
        types = [node for child in children if (node := self.lower_annotation(child))]
        return self.create_operation(syntax, "either", types) if len(types) > 1 else next(iter(types), None)

    def assign_pattern(
        self, target: Syntax | None, value: Node, declare: Declare | None = None, annotation: Node | None = None
    ) -> Node:
        """Bind `target` to `value`. `declare` creates each variable; without it, existing ones are assigned."""
        if target is None:
            return value
        kind = target.type
        if kind in ("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
            name = self.get_text(target)
            # Other code refers to a class expression by its variable, not by its own name.
            if (type(value) is Function and not value.name) or type(value) is Class:
                value.name = name
            variable = declare(name) if declare else find_variable(self.scope, name)
            return self.assign(target, variable or self.declare(name, self.function_scope), value, annotation)
        if kind in ("member_expression", "subscript_expression"):
            return self._assign_property(target, value)
        if kind in ("assignment_pattern", "object_assignment_pattern"):
            value = self.create_short_circuit(target, "??", value, partial(self.lower_field, target, "right"))
            return self.assign_pattern(target.child_by_field_name("left"), value, declare)
        if kind not in ("object_pattern", "array_pattern"):
            return self.assign_pattern(get_first_child(target), value, declare)
        create_reference, index, keys = self.hold_value(target, value), 0, list[str]()
        for item in target.children:
            index += item.type == ","
            if not item.is_named or item.is_extra:
                continue
            part: Node = create_reference(item)
            if item.type != "rest_pattern":
                written = item.child_by_field_name("key") or item.child_by_field_name("left") or item
                key = str(index) if kind == "array_pattern" else self.lower_key(written)
                part = (
                    self.create_member(item, part, key) if isinstance(key, str) else self.create_index(item, part, key)
                )
                keys += [key] if isinstance(key, str) and kind == "object_pattern" else []
            binding = self.assign_pattern(item.child_by_field_name("value") or item, part, declare)
            if item.type == "rest_pattern" and type(binding) is Assign:
                binding.omitted_keys = tuple(keys)
        return create_reference(target)

    def _assign_property(self, target: Syntax, value: Node) -> Node:
        name = target.child_by_field_name("property")
        key = self.get_text(name) if name else self.lower_field(target, "index")
        return self.write_property(target, self.lower_field(target, "object"), key, value)
