"""Lowers Python expressions and assignment targets."""

from tree_sitter import Node as Syntax

from auditor.frontends.escapes import decode_escapes
from auditor.frontends.lowering import Lowering, get_children, get_first_child, get_operator, handles
from auditor.ir.builder import link
from auditor.ir.nodes import Constant, Entry, Mapping, Member, Name, Node, Operator, Sequence, Spread

_SEQUENCE_TARGETS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list")
_COMPARISONS: dict[str, Operator] = {"==": "==", "is": "==", "!=": "!=", "is not": "!=", "in": "in", "not in": "in"}


class ExpressionLowering(Lowering):
    @handles("identifier")
    def lower_identifier(self, syntax: Syntax) -> Node:
        return self.create_name(syntax, self.get_text(syntax))

    @handles("true", "false", "none")
    def lower_keyword(self, syntax: Syntax) -> Node:
        return self.create_constant(syntax, None if syntax.type == "none" else syntax.type == "true")

    @handles("integer", "float")
    def lower_number(self, syntax: Syntax) -> Node | None:
        return self.create_number(syntax)

    @handles("string", "concatenated_string")
    def lower_string(self, syntax: Syntax) -> Node:
        parts: list[Node] = []
        for string in [syntax] if syntax.type == "string" else get_children(syntax):
            prefix = ""
            for child in string.named_children:
                if (kind := child.type) == "string_start":
                    prefix = self.get_text(child).lower()
                elif kind == "string_content":
                    text = self.get_text(child)
                    text = text.replace("{{", "{").replace("}}", "}") if "f" in prefix or "t" in prefix else text
                    text = text if "r" in prefix else decode_escapes(text, keeps_unknown=True)
                    parts.append(self.create_constant(child, text))
                elif kind == "interpolation":
                    parts.append(self.lower_field(child, "expression"))
        return self.create_concatenation(syntax, parts)

    @handles("parenthesized_expression", "await", "type")
    def lower_wrapper(self, syntax: Syntax) -> Node:
        return self.lower(get_first_child(syntax))

    @handles("attribute")
    def lower_attribute(self, syntax: Syntax) -> Node:
        name = syntax.child_by_field_name("attribute")
        return self.create_member(syntax, self.lower_field(syntax, "object"), self.get_text(name) if name else "")

    @handles("subscript")
    def lower_subscript(self, syntax: Syntax) -> Node:
        base, key = self.lower_field(syntax, "value"), syntax.child_by_field_name("subscript")
        if key is not None and key.type == "slice":
            bounds = self.lower_children(key)
            if [type(bound) for bound in bounds] == [Constant] and self.get_text(key).rfind(":") == 0:
                bounds.insert(0, self.create_constant(key, 0))
            else:
                bounds = [self.create_operation(key, "compare", bounds)]
            return self.create_call(syntax, self.create_member(syntax, base, "__getslice__"), bounds)
        return self.create_index(syntax, base, self.lower(key))

    @handles("call")
    def lower_call(self, syntax: Syntax) -> Node:
        callee, argument_list = self.lower_field(syntax, "function"), syntax.child_by_field_name("arguments")
        is_generator = argument_list is not None and argument_list.type == "generator_expression"
        arguments = [self.lower(argument_list)] if is_generator else self.lower_children(argument_list)
        name = callee.identifier if type(callee) is Name else callee.name if type(callee) is Member else ""
        if name == "super":
            return self.create_operation(syntax, "super", [])
        first = arguments[0] if arguments else None
        if name in ("import_module", "__import__") and type(first) is Constant and isinstance(first.value, str):
            return self.create_import(syntax, first.value)
        if name == "getattr" and type(callee) is Name and len(arguments) > 1:
            member = self.create_index(syntax, arguments[0], arguments[1])
            return self.create_operation(syntax, "??", [member, arguments[2]]) if len(arguments) > 2 else member
        return self.create_call(syntax, callee, arguments)

    @handles("keyword_argument")
    def lower_keyword_argument(self, syntax: Syntax) -> Node:
        name = syntax.child_by_field_name("name")
        return self.create_entry(syntax, self.get_text(name) if name else "", self.lower_field(syntax, "value"))

    @handles("pair")
    def lower_pair(self, syntax: Syntax) -> Node:
        return self.create_entry(syntax, self.lower_field(syntax, "key"), self.lower_field(syntax, "value"))

    @handles("list_splat", "dictionary_splat")
    def lower_splat(self, syntax: Syntax) -> Node:
        value = self.lower(get_first_child(syntax))
        return link(Spread(syntax.start_byte, syntax.end_byte, self.guard, value), [value])

    @handles("list", "tuple", "set", "expression_list")
    def lower_sequence(self, syntax: Syntax) -> Node:
        return self.create(Sequence, syntax, self.lower_children(syntax))

    @handles("dictionary")
    def lower_dictionary(self, syntax: Syntax) -> Node:
        return self.create(Mapping, syntax, self.lower_children(syntax))

    @handles("list_comprehension", "set_comprehension", "generator_expression", "dictionary_comprehension")
    def lower_comprehension(self, syntax: Syntax) -> Node:
        with self.enter_scope(), self.enter_loop():
            for clause in get_children(syntax)[1:]:
                if clause.type == "for_in_clause":
                    item = self.create_index(clause, self.lower_field(clause, "right"))
                    self.assign_target(clause.child_by_field_name("left"), item)
                else:
                    self.add_branch(self.lower(get_first_child(clause)), lambda: None, self.terminate_path)
            element = self.lower_field(syntax, "body")
        if type(element) is Entry:
            return self.create(Mapping, syntax, [element])
        # A leading spread leaves the position of each item open.
        return self.create(Sequence, syntax, [Spread(0, 0, self.guard, Constant(0, 0, self.guard, None)), element])

    def terminate_path(self) -> None:
        self.is_terminated = True

    @handles("binary_operator")
    def lower_binary_operator(self, syntax: Syntax) -> Node:
        if (operator := get_operator(syntax)) == "+":
            return self.lower_sum(syntax)
        # `/` joins paths, and `|` merges mappings and types.
        kinds: dict[str, Operator] = {"%": "%", "|": "either", "/": "%"}
        return self.create_operation(syntax, kinds.get(operator, "arithmetic"), self.lower_children(syntax))

    @handles("unary_operator")
    def lower_unary_operator(self, syntax: Syntax) -> Node:
        return self.create_operation(syntax, "arithmetic", self.lower_children(syntax))

    @handles("not_operator")
    def lower_not(self, syntax: Syntax) -> Node:
        return self.create_operation(syntax, "not", [self.lower_field(syntax, "argument")])

    @handles("boolean_operator")
    def lower_boolean_operator(self, syntax: Syntax) -> Node:
        operator: Operator = "and" if get_operator(syntax) == "and" else "or"
        left = self.lower_field(syntax, "left")
        return self.create_short_circuit(syntax, operator, left, lambda: self.lower_field(syntax, "right"))

    @handles("comparison_operator")
    def lower_comparison(self, syntax: Syntax) -> Node:
        operands, operator = self.lower_children(syntax), syntax.child_by_field_name("operators")
        written = operator.type if operator and len(operands) == 2 else ""
        comparison = self.create_operation(syntax, _COMPARISONS.get(written, "compare"), operands)
        return self.create_operation(syntax, "not", [comparison]) if written == "not in" else comparison

    @handles("conditional_expression")
    def lower_conditional(self, syntax: Syntax) -> Node:
        consequence, test, alternative = [*get_children(syntax), None, None, None][:3]
        return self.create_conditional(
            syntax, self.lower(test), lambda: self.lower(consequence), lambda: self.lower(alternative)
        )

    @handles("named_expression")
    def lower_named_expression(self, syntax: Syntax) -> Node:
        name = syntax.child_by_field_name("name")
        self.assign_target(name, self.lower_field(syntax, "value"))
        return self.lower(name)

    @handles("yield")
    def lower_yield(self, syntax: Syntax) -> None:
        # A generator is modeled as any of its items, which also serves context managers.
        self.add_return(syntax, self.lower(get_first_child(syntax)), is_final=False)

    def lower_annotation(self, syntax: Syntax | None) -> Node | None:
        """Lower a type to the classes that it names. `Optional[X]`, `X | None` and `"X"` all give `X`."""
        syntax = get_first_child(syntax) if syntax is not None and syntax.type == "type" else syntax
        if syntax is None:
            return None
        kind, children = syntax.type, get_children(syntax)
        if kind in ("identifier", "attribute"):
            return self.lower(syntax)
        if kind == "string":
            name = self.get_text(syntax).strip("\"'").removesuffix(" | None")
            return self.create_name(syntax, name) if name.isidentifier() else None
        if kind in ("generic_type", "subscript") and children:
            generic = self.get_text(children[0]).rpartition(".")[2]
            arguments = get_children(children[-1]) if kind == "generic_type" else children[1:]
            if generic == "Annotated" and arguments:
                types = [self.lower_annotation(arguments[0]), *map(self.lower, arguments[1:])]
                return self.create_operation(syntax, "either", [node for node in types if node])
            if generic not in ("Optional", "Union", "Final", "ClassVar"):
                return self.lower(children[0])
            children = arguments
        elif kind not in ("binary_operator", "union_type"):
            return None
        return self.create_operation(syntax, "either", [*filter(None, map(self.lower_annotation, children))])

    def assign_target(self, target: Syntax | None, value: Node | None, annotation: Node | None = None) -> None:
        if target is None:
            return
        kind = target.type
        if kind == "identifier":
            self.assign(target, self.declare(self.get_text(target)), value, annotation)
        elif value is None:
            return
        elif kind == "attribute":
            name = target.child_by_field_name("attribute")
            self.add_store(target, self.lower_field(target, "object"), self.get_text(name) if name else "", value)
        elif kind == "subscript":
            self.add_store(target, self.lower_field(target, "value"), self.lower_field(target, "subscript"), value)
        elif kind in _SEQUENCE_TARGETS:
            create_reference, is_after_splat = self.hold_value(target, value), False
            for index, item in enumerate(get_children(target)):
                whole = create_reference(item)
                if item.type == "list_splat_pattern":
                    is_after_splat = True
                    self.assign_target(get_first_child(item), whole)
                else:
                    part = self.create_index(item, whole) if is_after_splat else None
                    self.assign_target(item, part or self.create_member(item, whole, str(index)))
        else:
            self.assign_target(get_first_child(target), value)
