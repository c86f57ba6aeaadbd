"""Finds the calls that configure a builder object."""

from auditor.dataflow.program import Program
from auditor.ir.nodes import Assign, Call, Conditional, Member, Node

MAX_BUILDER_NODES = 200


def list_chained_calls(program: Program, call: Call) -> list[Call]:
    """Return the method calls on the result of `call` and on their results, through variables, in source order."""
    nodes: dict[Node, None] = {call: None}
    pending: list[Node] = [call]
    for node in pending:
        parent, following = node.parent, list[Node]()
        if type(parent) is Member and type(parent.parent) is Call and parent.parent.callee is parent:
            following = [parent.parent]
        elif type(parent) is Assign and parent.value is node:
            following = [*program.find_references(parent.variable)]
        elif type(parent) is Conditional and parent.test is not node:
            following = [parent]
        pending += (item for item in following if item not in nodes and len(nodes) < MAX_BUILDER_NODES)
        nodes.update(dict.fromkeys(following))
    return sorted((node for node in nodes if type(node) is Call and node is not call), key=lambda node: node.end)
