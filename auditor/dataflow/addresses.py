"""Evaluates URLs and host names, without the work that their paths and queries would take."""

import re

from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import UNKNOWN, Container, Frame, Values, concatenate, to_string
from auditor.ir.nodes import Concatenation, Constant

# An authority, which may be unknown, and the start of a path or a query.
_HAS_PATH = re.compile(r"(?:[^/]*//)?[^/ ]*[^/:][/?]")


class AddressEvaluator(Evaluator):
    """A whole URL is also followed forward from its literal, so this only assembles split ones."""

    step_budget = 300
    follows_aliases = follows_foreign_fields = False

    def evaluate_concatenation(self, node: Concatenation, frame: Frame | None) -> Values:
        prefixes: Values = ()
        for part in node.parts:
            has_path = bool(prefixes) and all(_HAS_PATH.match(to_string(value).text) for value in prefixes)
            values = (UNKNOWN,) if has_path and type(part) is not Constant else self.evaluate(part, frame)
            if any(type(value) is Container for value in values):
                return super().evaluate_concatenation(node, frame)
            prefixes = concatenate([prefixes, values] if prefixes else [values])
        return prefixes
