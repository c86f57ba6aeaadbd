"""The named options of an SDK call, independent of language and letter case."""

from collections.abc import Iterable, Iterator
from typing import Self

from auditor.dataflow.arguments import select_arguments
from auditor.dataflow.containers import Item
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import Container, External, Frame, Scalar, Values, get_texts
from auditor.ir.nodes import Assign, Call, Entry, Node, Spread, Store


class Options:
    """Keys are lowercase and have no underscores, as in `networkblockall`."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._items = evaluator, dict[str, list[Item]]()
        # False if some options are determined at runtime.
        self.is_complete = True

    def add_keywords(self, call: Call, frame: Frame | None = None) -> Self:
        for argument in call.arguments:
            if type(argument) is Entry and isinstance(argument.key, str):
                self._add_items([Item(argument.key, argument.value, frame)])
            elif type(argument) is Spread:
                self.add_fields(self._evaluator.evaluate(argument.value, frame))
        return self

    def add_fields(self, values: Values) -> Self:
        """Add the fields of mappings, and the keywords of the library calls that construct parameter objects."""
        for value in values:
            if type(value) is Container:
                self._add_items(self._evaluator.list_items(value) if value.is_mapping else ())
            elif type(value) is External and value.call is not None and value.path.endswith("()"):
                self.add_keywords(value.call, value.frame)
                self._add_items(self._list_assigned_fields(value.call, value.frame))
            elif type(value) is not Scalar:
                self.is_complete = False
        return self

    def add_arguments(self, call: Call, selectors: str) -> Self:
        """Add the fields of the arguments that the space-separated `selectors` select."""
        for node in (node for selector in selectors.split() for node in select_arguments(call, selector)):
            self.add_fields(self._evaluator.evaluate(node))
        return self

    def _list_assigned_fields(self, construction: Call, frame: Frame | None) -> Iterator[Item]:
        """Yield each `variable.key = value`, where `construction` initializes the variable."""
        assignment = construction.parent
        for name in self._evaluator.program.find_references(assignment.variable) if type(assignment) is Assign else ():
            if type(store := name.parent) is Store and store.base is name and isinstance(store.key, str):
                yield Item(store.key, store.value, frame, entry=store)

    def _add_items(self, items: Iterable[Item]) -> None:
        for item in items:
            if item.key is None:
                self.is_complete = False
            else:
                self._items.setdefault(item.key.lower().replace("_", ""), []).append(item)

    def get_node(self, key: str) -> Node | None:
        return self._items[key][-1].node if key in self._items else None

    def evaluate(self, key: str) -> Values:
        items = self._items.get(key, [])
        # A later field of a literal overrides an earlier one. An assignment may be conditional.
        first = max((index for index, item in enumerate(items) if type(item.entry) is Entry), default=0)
        return tuple(value for item in items[first:] for value in self._evaluator.evaluate_item(item))

    def get_texts(self, key: str) -> list[str]:
        return get_texts(self.evaluate(key))

    def is_true(self, key: str) -> bool:
        """Return whether the option can be true, as written or by a default."""
        return "true" in self.get_texts(key)
