"""Lowers Rust operators, struct literals and control flow."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.lowering import get_children, get_first_child, get_operator, handles
from auditor.frontends.rust.calls import CallLowering
from auditor.frontends.rust.conditional_items import TEST_ATTRIBUTE
from auditor.frontends.rust.paths import is_variant
from auditor.ir.builder import link
from auditor.ir.nodes import Concatenation, Node, Opaque, Sequence, Spread

# With one of these in its operand, `?` tests a setting. Any other error is a run-time event.
_SETTING_READS = frozenset({"var", "var_os", "ok_or", "ok_or_else"})


class ExpressionLowering(CallLowering):
    @handles("parenthesized_expression", "await_expression", "type_cast_expression", "generic_function")
    def lower_wrapper(self, syntax: Syntax) -> Node:
        return self.lower(get_first_child(syntax))

    @handles("reference_expression", "unsafe_block", "const_block", "else_clause")
    def lower_last_child(self, syntax: Syntax) -> Node:
        return self.lower(next(reversed(get_children(syntax)), None))

    @handles("try_expression")
    def lower_try(self, syntax: Syntax) -> Node:
        operand = get_first_child(syntax)
        value = self.lower(operand)
        if _SETTING_READS.isdisjoint(self.list_chain_names(operand)):
            return value
        create_value = self.hold_value(syntax, value)
        test = self.create_null_test(syntax, create_value(syntax), is_set=False)
        self.add_branch(test, lambda: self.add_return(syntax, self.create_constant(syntax, None)), lambda: None)
        return create_value(syntax)

    @handles("field_expression")
    def lower_member(self, syntax: Syntax) -> Node:
        return self.create_member(
            syntax, self.lower_field(syntax, "value"), self.get_identifier(get_children(syntax)[-1])
        )

    @handles("index_expression")
    def lower_index(self, syntax: Syntax) -> Node:
        base, *keys = self.lower_children(syntax)
        if get_children(syntax)[-1].type == "range_expression":
            return self.create_slice(syntax, base, keys)
        return self.create_index(syntax, base, next(iter(keys), None))

    @handles("array_expression", "tuple_expression")
    def lower_sequence(self, syntax: Syntax) -> Node:
        items = (item for item in get_children(syntax) if item.type != "attribute_item")
        return self.create(Sequence, syntax, list(map(self.lower, items)))

    @handles("struct_expression")
    def lower_struct_literal(self, syntax: Syntax) -> Node:
        """Lower the literal to a call of its type. The fields of a variant are those of its enum."""
        segments, arguments = self.list_segments(syntax.child_by_field_name("name")), list[Node]()
        callee = self.create_path(segments[:-1] if is_variant(list(map(self.get_text, segments))) else segments)
        for field in get_children(syntax.child_by_field_name("body")):
            children = [child for child in get_children(field) if child.type != "attribute_item"]
            if field.type == "base_field_initializer":
                value = self.lower(children[0])
                arguments.append(link(Spread(field.start_byte, field.end_byte, self.guard, value), [value]))
            elif field.type != "attribute_item" and children and not TEST_ATTRIBUTE.match(self.data, field.start_byte):
                arguments.append(self.create_entry(field, self.get_identifier(children[0]), self.lower(children[-1])))
        return self.create_struct_literal(syntax, callee, arguments)

    @handles("unary_expression")
    def lower_unary(self, syntax: Syntax) -> Node:
        operator, operand = syntax.children[0].type, self.lower(get_first_child(syntax))
        if operator == "*":
            return operand
        return self.create_operation(syntax, "not" if operator == "!" else "arithmetic", [operand])

    @handles("assignment_expression", "compound_assignment_expr")
    def lower_assignment(self, syntax: Syntax) -> None:
        target, value = syntax.child_by_field_name("left"), self.lower_field(syntax, "right")
        if operator := get_operator(syntax):
            operands = [self.lower(target), value]
            is_sum = operator == "+="
            value = (
                self.create(Concatenation, syntax, operands)
                if is_sum
                else self.create_operation(syntax, "arithmetic", operands)
            )
        self.assign_target(target, value)

    # Control flow

    @handles("let_declaration")
    def lower_let(self, syntax: Syntax) -> None:
        written, alternative = syntax.child_by_field_name("value"), syntax.child_by_field_name("alternative")
        value = self.lower(written) if written else self.create_no_value(syntax)
        outer, annotation = self.scope, self.lower_type(syntax.child_by_field_name("type"))
        tests = self.bind_pattern(syntax.child_by_field_name("pattern"), self.annotate(syntax, value, annotation))

        def lower_alternative() -> None:
            with self.enter_scope(outer):
                self.lower(alternative)
            self.is_terminated = True

        if alternative is not None:
            self.add_branch(self._create_test(syntax, tests), lambda: None, lower_alternative)

    def _create_test(self, syntax: Syntax, tests: list[Node]) -> Node:
        return self.combine(syntax, "and", tests) if tests else self.create_unknown(syntax)

    @handles("let_condition")
    def lower_let_condition(self, syntax: Syntax) -> Node:
        value = self.lower_field(syntax, "value")
        return self._create_test(syntax, self.bind_pattern(syntax.child_by_field_name("pattern"), value))

    @handles("let_chain")
    def lower_let_chain(self, syntax: Syntax) -> Node:
        first, *rest = get_children(syntax)
        test = self.lower(first)
        for condition in rest:
            test = self.create_short_circuit(syntax, "and", test, partial(self.lower, condition))
        return test

    @handles("if_expression")
    def lower_if(self, syntax: Syntax) -> Node:
        def lower_case() -> tuple[Node, Callable[[], Node]]:
            return self.lower_field(syntax, "condition"), partial(self.lower_field, syntax, "consequence")

        return self.add_cases(syntax, [lower_case, lambda: (None, partial(self.lower_field, syntax, "alternative"))])

    @handles("match_expression")
    def lower_match(self, syntax: Syntax) -> Node:
        create_subject = self.hold_value(syntax, self.lower_field(syntax, "value"))

        def lower_arm(arm: Syntax) -> tuple[Node | None, Callable[[], Node]]:
            pattern = arm.child_by_field_name("pattern") or arm
            tests = self.bind_pattern(pattern.child(0), create_subject(pattern))
            if condition := pattern.child_by_field_name("condition"):
                tests.append(self.lower(condition))
            return self.combine(arm, "and", tests) if tests else None, partial(self.lower_field, arm, "value")

        arms = [arm for arm in get_children(syntax.child_by_field_name("body")) if arm.type == "match_arm"]
        arms = [arm for arm in arms if not TEST_ATTRIBUTE.match(self.data, arm.start_byte)]
        return self.add_cases(syntax, [partial(lower_arm, arm) for arm in arms])

    @handles("for_expression", "while_expression", "loop_expression")
    def lower_loop(self, syntax: Syntax) -> None:
        iterable = self.lower_field(syntax, "value")
        with self.enter_scope(), self.enter_loop():
            self.lower_field(syntax, "condition")
            self.bind_pattern(syntax.child_by_field_name("pattern"), self.create_index(syntax, iterable))
            self.lower_field(syntax, "body")

    @handles("return_expression")
    def lower_return(self, syntax: Syntax) -> Node:
        self.add_return(syntax, self.lower(get_first_child(syntax)))
        return self.create_no_value(syntax)

    @handles("break_expression", "continue_expression")
    def lower_jump(self, syntax: Syntax) -> Node:
        self.create(Opaque, syntax, self.lower_children(syntax))
        self.is_terminated = True
        return self.create_no_value(syntax)
