"""Decides comparisons and predicates in a default run."""

import re

from auditor.catalog.models import load_models
from auditor.dataflow.activation.inputs import ANSWER_SOURCE, ARGUMENTS_SOURCE, BOOLEAN_WORDS, InputEvaluator
from auditor.dataflow.activation.selector_names import get_selector_name, load_words
from auditor.dataflow.containers import Item
from auditor.dataflow.values import (
    FALSE,
    NULL,
    UNKNOWN,
    AbstractString,
    Container,
    External,
    Frame,
    Scalar,
    Value,
    Values,
    create_string,
    get_exact_text,
    get_truth,
    is_unknown,
    iterate_tainted,
)
from auditor.ir.nodes import Call, Constant, Node, Operation
from auditor.model.activation import Switch
from auditor.model.identifiers import split_identifier
from auditor.project.entry_points.invocations import find_started_arguments

_OPTION_LITERAL = re.compile(r"--?[a-zA-Z][\w-]*=?")
_SLASH_COMMAND_LITERAL = re.compile(r"/[a-z][\w-]* ?")


class ComparisonEvaluator(InputEvaluator):
    def evaluate_test(self, operation: Operation, frame: Frame | None) -> bool | None:
        operator, operands = operation.operator, operation.operands
        if operator == "not":
            truth = get_truth(self.evaluate(operands[0], frame))
            return None if truth is None else not truth
        if operator not in ("==", "!=", "in") or len(operands) != 2:
            return None
        if _compares_path(*operands) or _compares_path(*reversed(operands)):
            return None
        left, right = (self.evaluate(operand, frame) for operand in operands)
        if operator == "in":
            return self._contains(right, left, operation)
        is_equal = self._compare(left, right)
        return None if is_equal is None else is_equal == (operator == "==")

    def evaluate_predicate(self, mode: str, operands: list[Values], call: Call) -> bool | None:
        subject = operands[0]
        if call.receiver and call.arguments and _compares_path(call.receiver, call.arguments[0]):
            return None
        match mode:
            case "truth":
                return get_truth(subject)
            case "boolean":
                return (
                    get_truth((BOOLEAN_WORDS.get(text.lower(), FALSE),))
                    if (text := get_exact_text(subject)) is not None
                    else None
                )
            case "is-empty":
                return (
                    True
                    if subject == (NULL,)
                    else self._compare(subject, (create_string(""),))
                    if all(type(value) is AbstractString for value in subject)
                    else None
                )
            case "any":
                truths = {get_truth((value,)) for value in self.get_elements(subject, call)}
                return None if None in truths else True in truths
            case "has-type":
                return False if subject == (NULL,) else None
            case "contains":
                return self._contains(subject, operands[1], call)
            case "equals":
                return self._compare(subject, operands[1])
            case "is-set" | "is-unset":
                is_null = self._compare(subject, (NULL,))
                return None if is_null is None else is_null == (mode == "is-unset")
        prefix = get_exact_text(operands[1])
        text = get_exact_text(subject)
        return (
            text.startswith(prefix) if text is not None and prefix else self._compare_with_input(subject, operands[1])
        )

    def _compare(self, left: Values, right: Values) -> bool | None:
        results = {_compare_values(first, second) for first in left for second in right}
        if len(results) == 1 and None not in results:
            return results.pop()
        if True in results:
            return None
        is_equal = self._compare_with_input(left, right)
        return self._compare_with_input(right, left) if is_equal is None else is_equal

    def _compare_with_input(self, values: Values, literals: Values) -> bool | None:
        """A value that is compared with `--flag` or `/command` is user input, which an ordinary run does not have."""
        if len(literals) == 1 and type(literals[0]) is Container and any(iterate_tainted(values)):
            # `argv[:1] == ["update"]`
            literals = self.join(map(self.evaluate_item, self.list_items(literals[0])[:1]))
        text = get_exact_text(literals) if all(type(value) is AbstractString for value in literals) else None
        if not text:
            return None
        if _OPTION_LITERAL.fullmatch(text):
            switch = Switch("option", text.rstrip("="))
        elif _SLASH_COMMAND_LITERAL.fullmatch(text) or any(
            part.source in (ARGUMENTS_SOURCE, ANSWER_SOURCE) for part in iterate_tainted(values)
        ):
            switch = Switch("command", text.strip())
        else:
            return None
        is_started = switch.kind == "command" and switch.name in find_started_arguments(self.program.project)
        return None if is_started else get_truth(self.read_switch(switch, (FALSE,)))

    def _contains(self, containers: Values, items: Values, node: Node) -> bool | None:
        results: set[bool | None] = set()
        for container in containers:
            name = get_exact_text(items)
            if (
                type(container) is External
                and name
                and load_models(node.module.language, "environment").find(container.path)
            ):
                is_unset = self._compare(self.read_environment(name, node), (NULL,))
                results.add(None if is_unset is None else not is_unset)
            elif type(container) is Container:
                members = [self._evaluate_member_or_key(item, container) for item in self.list_items(container)]
                matches = {self._compare(items, member) for member in members}
                # An empty container may be filled through an alias.
                results.add(True if True in matches else False if matches == {False} else None)
            elif type(container) is AbstractString and container.is_exact and name is not None:
                results.add(name in container.text)
            elif container != NULL:
                results.add(self._compare_with_input((container,), items))
        return results.pop() if len(results) == 1 else None

    def _evaluate_member_or_key(self, item: Item, container: Container) -> Values:
        if container.is_mapping:
            return (create_string(item.key) if item.key else UNKNOWN,)
        return self.evaluate_item(item)


def _compares_path(subject: Node, literal: Node) -> bool:
    """Return whether `literal` has the form of a slash command, but `subject` is named as a file or URL path."""
    if type(literal) is not Constant or not _SLASH_COMMAND_LITERAL.fullmatch(str(literal.value)):
        return False
    return not load_words("path-names").isdisjoint(split_identifier(get_selector_name(subject))[-1:])


def _compare_values(left: Value, right: Value) -> bool | None:
    if any(is_unknown(value) or type(value) is External for value in (left, right)):
        return None
    if type(left) is AbstractString and type(right) is AbstractString:
        return left.text == right.text if left.is_exact and right.is_exact else None
    if type(left) is Scalar and type(right) is Scalar:
        return left.value == right.value
    return False if NULL in (left, right) or {type(left), type(right)} == {Scalar, AbstractString} else None
