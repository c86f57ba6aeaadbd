"""Finds the calls that select a function by a computed name: from a decorator's registry, or by reflection."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from auditor.dataflow.call_graph import CallGraph
from auditor.dataflow.memoization import CallSite
from auditor.dataflow.values import FunctionValue, get_texts
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Class, Function, Index, Node


class DispatchIndex:
    def __init__(self, call_graph: CallGraph) -> None:
        self._call_graph, self._types = call_graph, call_graph.context.types
        self._lookups: dict[Class, list[Index]] = {}
        self._sites: dict[Function, list[CallSite]] = {}

    def find_call_sites(self, function: Function) -> list[CallSite]:
        if function not in self._sites:
            origins = (*self._list_decorator_parameters(function), *self._list_lookups(function))
            self._sites[function] = [site for node in origins for site in self._call_graph.find_value_calls(node)]
        return self._sites[function]

    def _list_decorator_parameters(self, function: Function) -> Iterator[Node]:
        """Yield the parameters through which first-party registering decorators receive `function`."""
        for decorator in filter(self._call_graph.is_registration, function.decorators):
            for value in self._types.evaluate(decorator):
                parameters = (
                    self._types.program.lower(value.function).parameters if type(value) is FunctionValue else []
                )
                yield from (parameter for parameter in parameters if parameter.position == 0)

    def _list_lookups(self, method: Function) -> Iterator[Index]:
        """Yield each look-up such as `getattr(self, f"on_{name}")`, in the class or its bases, that may be `method`."""
        for definition in self._types.get_hierarchy(method.owner) if type(method.owner) is Class else ():
            if definition not in self._lookups:
                find_nodes = self._types.program.find_nodes_within
                nodes = (node for name in ("self", "this") for node in find_nodes(definition, name, _is_indexed))
                self._lookups[definition] = [
                    node.parent for node in nodes if type(node.parent) is Index and node.parent.base is node
                ]
            yield from (lookup for lookup in self._lookups[definition] if self._may_select(lookup, method.name))

    def _may_select(self, lookup: Index, name: str) -> bool:
        """A key of which nothing is known is assumed to select only public methods."""
        patterns = get_texts(self._types.evaluate(lookup.key)) if lookup.key else []
        return any(
            fnmatchcase(name, "[!_#]*" if text == UNKNOWN_SEGMENT else text.replace(UNKNOWN_SEGMENT, "*"))
            for text in patterns
        )


def _is_indexed(data: bytes, end: int) -> bool:
    return data.startswith(b"[", end) or data.endswith(b"getattr(self", 0, end)
