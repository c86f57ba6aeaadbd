"""Evaluates calls into libraries by the rows of `rules/models/operation.toml`."""

import re

from auditor.catalog.models import UNRESOLVED, Model, load_models
from auditor.dataflow import string_operations
from auditor.dataflow.arguments import get_positional, select_arguments
from auditor.dataflow.members import MemberEvaluator
from auditor.dataflow.string_operations import DECODERS, FORMAT_FIELD, PRINTF_FIELD
from auditor.dataflow.values import (
    NULL,
    UNKNOWN,
    Container,
    External,
    Frame,
    FunctionValue,
    Instance,
    Scalar,
    Value,
    Values,
    concatenate,
    create_boolean,
    create_string,
    derive_unknown,
    get_exact_text,
    is_unknown,
    join_values,
)
from auditor.ir.nodes import Assign, Call, Constant, Entry, Function, Node

# The receivers whose methods are built in, so that no library path is built on them.
_BUILT_IN_RECEIVERS = (f"{UNRESOLVED}.", "AbstractString.", "Container.")

_PREDICATE_MODES = frozenset(
    {"truth", "any", "has-type", "contains", "prefix", "equals", "is-set", "is-unset", "is-empty", "boolean"}
)


class LibraryEvaluator(MemberEvaluator):
    def evaluate_library_call(self, callee: External, call: Call, frame: Frame | None) -> Values:
        model = load_models(call.module.language, "operation").find(callee.path)
        is_built_in = callee.path.startswith(_BUILT_IN_RECEIVERS)
        if model is not None and (
            is_built_in or not model.options.get("built-in") or self._is_environment(callee, call)
        ):
            return self.apply_operation(model, call, frame)
        option = load_models(call.module.language, "option").find(callee.path) if self.caller_index else None
        if self.caller_index and option is not None and option.mode in ("value", "lookup"):
            defaults = self.caller_index.find_option_defaults(call, option)
            return self.join([*map(self.evaluate, defaults), (UNKNOWN,)])
        if not is_built_in:
            result = load_models(call.module.language, "result").find(callee.path)
            return self.get_external(f"{result.options['type'] if result else callee.path}()", call, call, frame)
        return (
            derive_unknown(self.evaluate(call.receiver, frame)) if call.receiver and self.tracks_taint else (UNKNOWN,)
        )

    def _is_environment(self, callee: External, call: Call) -> bool:
        return bool(load_models(call.module.language, "environment").find(callee.path.rpartition(".")[0]))

    def apply_operation(self, model: Model, call: Call, frame: Frame | None) -> Values:
        nodes = [select_arguments(call, selector) for selector in model.arguments]

        def evaluate_operand(index: int) -> Values:
            selected = nodes[index] if index < len(nodes) else []
            return self.join(self.evaluate(node, frame) for node in selected)

        match model.mode:
            case "identity" if "url-parts" in model.options:
                return self.join(self._assemble_url(value, call) for value in evaluate_operand(0)) or (UNKNOWN,)
            case "identity" | "view" | "strip":
                return self.join(map(evaluate_operand, range(len(nodes)))) or (UNKNOWN,)
            case "default":
                factories = [value for value in evaluate_operand(1) if type(value) is FunctionValue]
                produced = (self.evaluate_returns(value.function, None) for value in factories)
                return self.join([evaluate_operand(0), *produced]) or (UNKNOWN,)
            case "get" | "put" if nodes[1]:
                return self._get_with_default(evaluate_operand(0), nodes[1][0], evaluate_operand(2), frame)
            case "get":
                # A queue's next item.
                return self.get_elements(evaluate_operand(0), call)
            case "getenv" if nodes[0]:
                keys = evaluate_operand(0) if self.caller_index else ()
                names = [get_exact_text((key,)) for key in keys if key != NULL]
                default = (
                    (create_string(model.options["default"]),) if "default" in model.options else evaluate_operand(1)
                )
                reads = (self.read_environment(name, call) for name in names if name)
                return _apply_default(self.join(reads) if names and all(names) else (UNKNOWN,), default)
            case "mapping" | "sequence":
                return (Container(call, frame, model.mode == "mapping"),)
            case "element" | "values":
                elements = self.get_elements(evaluate_operand(0), call)
                return elements if model.mode == "element" else evaluate_operand(0) if self.tracks_taint else (UNKNOWN,)
            case "callback":
                callbacks = [value.function for value in evaluate_operand(0) if type(value) is FunctionValue]
                if not callbacks and type(call.receiver) is not Function:
                    return (UNKNOWN,)
                return self.join(self.evaluate_returns(function, frame) for function in callbacks)
            case "promise":
                return self.join(self._evaluate_resolutions(node, frame) for node in nodes[0]) or (UNKNOWN,)
        if self.caller_index is None:
            return (UNKNOWN,)
        return self._apply_string_operation(model, call, frame, [*map(evaluate_operand, range(len(nodes)))])

    def _apply_string_operation(self, model: Model, call: Call, frame: Frame | None, operands: list[Values]) -> Values:
        subject = operands[0] if operands else ()
        match model.mode:
            case "lower" | "upper":
                return string_operations.map_fragments(subject, str.lower if model.mode == "lower" else str.upper)
            case "concatenate":
                selected = (node for selector in model.arguments for node in select_arguments(call, selector))
                return concatenate([self.evaluate(node, frame) for node in selected])
            case "join":
                return self.join(self._join_items(value, operands[1] or (create_string(","),)) for value in subject)
            case "format" | "printf":
                arguments = {str(index): self.evaluate(node, frame) for index, node in enumerate(
                    select_arguments(call, model.arguments[1])
                )}  # fmt: skip
                for entry in call.arguments:
                    if type(entry) is Entry and isinstance(entry.key, str):
                        arguments[entry.key] = self.evaluate(entry.value, frame)
                field = FORMAT_FIELD if model.mode == "format" else PRINTF_FIELD
                return string_operations.format_template(subject, field, arguments)
            case "replace":
                return string_operations.replace_text(*operands)
            case "url":
                return string_operations.resolve_urls(operands[1], subject) if operands[1] else subject
            case "decode":
                encoding = model.options.get("encoding") or get_exact_text(operands[1]) or ""
                encoding = encoding.removesuffix("url")
                return string_operations.decode_strings(subject, encoding) if encoding in DECODERS else subject
            case "characters":
                codes = [get_exact_text(self.evaluate(node, frame)) or "" for node in get_positional(call)]
                if all(code.isdigit() and int(code) < 0xD800 for code in codes):
                    return (create_string("".join(chr(int(code)) for code in codes), call),)
            case "derive" | "items":
                return derive_unknown(
                    part for values in operands for value in values for part in self.flatten_value(value)
                )
            case mode if mode in _PREDICATE_MODES:
                return create_boolean(self.evaluate_predicate(model.mode, operands, call))
        return (UNKNOWN,)

    def evaluate_predicate(self, mode: str, operands: list[Values], call: Call) -> bool | None:
        """Return the result of a library predicate. Only guard evaluation computes it."""
        return None

    def _get_with_default(self, bases: Values, key: Node, default: Values, frame: Frame | None) -> Values:
        bases = tuple(UNKNOWN if type(base) is Instance else base for base in bases)
        # `get_item` gives a missing item only where it is path sensitive.
        may_be_missing = default and type(key) is not Constant and not self.is_path_sensitive
        return _apply_default((*self.get_item(bases, key, frame), *([NULL] if may_be_missing else [])), default)

    def _assemble_url(self, parts: Value, call: Call) -> Values:
        if type(parts) is not Container:
            return (parts,)
        scheme, authority = (self.get_container_member(parts, index, call) for index in "01")
        return concatenate(
            [scheme, (create_string("://"),), authority, (create_string("/"),), self.flatten_value(parts)]
        )

    def _join_items(self, value: object, separator: Values) -> Values:
        if type(value) is not Container:
            return derive_unknown([value]) if isinstance(value, type(UNKNOWN)) else (UNKNOWN,)
        parts = [part for item in self.list_items(value) for part in (separator, self.evaluate_item(item))]
        return concatenate(parts[1:]) if parts else (UNKNOWN,)

    def format_with_operand(self, template: Node, field: re.Pattern[str], operand: Node, frame: Frame | None) -> Values:
        """Evaluate `template % operand`."""
        if self.caller_index is None:
            return (UNKNOWN,)
        arguments: dict[str, Values] = {"0": self.evaluate(operand, frame)}
        for container in [value for value in arguments["0"] if type(value) is Container]:
            arguments = {item.key or "": self.evaluate_item(item) for item in self.list_items(container)}
        templates = self.evaluate(template, frame)
        if any(isinstance(value, type(UNKNOWN)) and field.search(value.text) for value in templates):
            return string_operations.format_template(templates, field, arguments)
        # A path that is joined with `/`.
        return concatenate([templates, (create_string("/"),), *arguments.values()])

    def _evaluate_resolutions(self, executor: Node, frame: Frame | None) -> Values:
        """Return the values that the executor of a promise passes to its first parameter."""
        parameters = self.program.lower(executor).parameters if type(executor) is Function else []
        assignment = parameters[0].parent if parameters else None
        references = self.program.find_references(assignment.variable) if type(assignment) is Assign else []
        calls = [call for name in references if type(call := name.parent) is Call and call.callee is name]
        return self.join(self.evaluate(argument, frame) for call in calls for argument in call.arguments[:1])


def _apply_default(values: Values, default: Values) -> Values:
    """Replace a missing value by `default`."""
    may_be_missing = any(value == NULL or is_unknown(value) or type(value) is External for value in values)
    if not default or not may_be_missing:
        return values
    return join_values([(value for value in values if type(value) is not Scalar or value.value is not None), default])
