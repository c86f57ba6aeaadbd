from msgspec import structs

from auditor.frontends.registry import LANGUAGES_BY_FORMAT, get_frontend
from auditor.ir.nodes import Function, Guard, Node, Variable
from auditor.parsers.content import read_whole
from auditor.sources.classify import describe_file


def create_module(name, data, *, uses_shortcuts=True):
    content = read_whole(describe_file(name, name, len(data), data, tracked=None, mode=0o644, in_state=False))
    return get_frontend(LANGUAGES_BY_FORMAT[content.file.format]).create_module(content, uses_shortcuts=uses_shortcuts)


def lower_functions(module):
    """Lower every function of `module`, and return them with the top level first."""
    functions = [module.top_level]
    for function in functions:
        function.lowered = function.lower_body(function)
        functions += function.lowered.functions
    return functions


def serialize_module(module):
    """Return a row for each node, guard and variable of `module`, with row indexes in place of references."""
    items, indexes, rows = [], {}, []

    def serialize_value(value):
        if isinstance(value, Node | Guard | Variable):
            if value not in indexes:
                indexes[value] = len(items)
                items.append(value)
            return f"#{indexes[value]}"
        if isinstance(value, dict):
            return [(key, serialize_value(item)) for key, item in value.items()]
        if isinstance(value, list | tuple):
            return [serialize_value(item) for item in value]
        return value if isinstance(value, str | int | float | None) else type(value).__name__

    for function in lower_functions(module):
        rows.append(serialize_value([function, structs.asdict(function.lowered)]))
    rows.append(serialize_value([module.exports, module.wildcard_exports]))
    for item in items:
        fields = structs.asdict(item)
        if type(item) is Function:
            del fields["lower_body"]
        rows.append((type(item).__name__, serialize_value(fields)))
    return rows
