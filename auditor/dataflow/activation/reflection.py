"""Finds the Python modules whose functions may be called by reflection."""

from auditor.dataflow.activation.modules import split_module_path
from auditor.dataflow.evaluator import Evaluator
from auditor.dataflow.values import Namespace
from auditor.ir.nodes import Call, Function, Index, Name, Node


class ReflectionIndex:
    def __init__(self, types: Evaluator) -> None:
        self._types, self._program = types, types.program
        self._inspected: dict[str, bool] = {}

    def may_be_reflected(self, function: Function) -> bool:
        """Return whether code can reach the top-level `function` with no reference that the call graph resolves."""
        path = function.module.path
        if function.module.language != "python" or function.owner is not None:
            return False
        package, name = split_module_path(path)
        if path not in self._inspected:
            self._inspected[path] = self._is_inspected(path, name)
        return self._inspected[path] or self._is_plugin_hook(function, package)

    def _is_inspected(self, path: str, name: str) -> bool:
        """Return whether the module at `path` is indexed by a computed name, or passed to a function as a whole."""
        program = self._program
        if any(type(node) is Name and type(node.parent) is Call for node in program.find_nodes(path, "globals")):
            return True
        nodes = (
            node for other in program.importers.get(path, ()) for node in program.find_nodes(other, name, _is_whole)
        )
        return any(
            type(node.parent) in (Call, Index)
            and _is_whole(node.module.content.data, node.end)
            and self._denotes(node, path)
            for node in nodes
        )

    def _denotes(self, node: Node, path: str) -> bool:
        return any(type(value) is Namespace and path in value.paths for value in self._types.evaluate(node))

    def _is_plugin_hook(self, function: Function, package: str) -> bool:
        """Return whether a file that lists or imports the modules of `package` also calls the name of `function`."""
        program, call = self._program, f".{function.name}(".encode()
        loaders = (path for name in ("import_module", "iter_modules") for path in program.find_paths(name, "python"))
        return any(
            program.has_identifier(path, package)
            and program.has_identifier(path, function.name)
            and call in program.contents[path].data
            for path in loaders
        )


def _is_whole(data: bytes, end: int) -> bool:
    return data[end : end + 1] in (b",", b")")
