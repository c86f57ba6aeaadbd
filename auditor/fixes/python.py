"""Rewrite Python with libcst, which preserves all other bytes."""

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, ImportAssignment, MetadataWrapper, ScopeProvider

from auditor.fixes.edits import CannotFixError, Lookup


def rewrite_source(data: bytes, lookups: list[Lookup]) -> bytes:
    try:
        module = cst.parse_module(data)
        if module.bytes != data:
            raise CannotFixError("rewriting it would change other bytes")
        replacer = _LookupReplacer(lookups)
        changed = MetadataWrapper(module).visit(replacer)
    except cst.ParserSyntaxError, SyntaxError, UnicodeError, RecursionError:
        raise CannotFixError("it could not be parsed as Python") from None
    if replacer.pending:
        raise CannotFixError("the value is part of a concatenated or formatted string")
    return (changed if replacer.is_imported else _add_os_import(changed)).bytes


class _LookupReplacer(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (ByteSpanPositionProvider, ScopeProvider)

    def __init__(self, lookups: list[Lookup]) -> None:
        self.pending = {(lookup.start, lookup.end): lookup for lookup in lookups}
        # Whether the module imports `os` before the first lookup.
        self.is_imported = False
        self._lookup_count = len(self.pending)
        self._top_level: set[cst.CSTNode] = set()

    def visit_Module(self, node: cst.Module) -> None:
        self._top_level = {
            statement for line in node.body if isinstance(line, cst.SimpleStatementLine) for statement in line.body
        }

    def visit_Import(self, node: cst.Import) -> None:
        if node in self._top_level and len(self.pending) == self._lookup_count:
            self.is_imported |= any(name.evaluated_name == "os" and not name.asname for name in node.names)

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> bool:
        return False

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return False

    def _replace_node(self, original_node: cst.BaseExpression, updated_node: cst.BaseExpression) -> cst.BaseExpression:
        span = self.get_metadata(ByteSpanPositionProvider, original_node)
        lookup = self.pending.pop((span.start, span.start + span.length), None)
        if lookup is None:
            return updated_node
        scope = self.get_metadata(ScopeProvider, original_node)
        if scope and not all(map(_is_os_import, scope["os"])):
            raise CannotFixError("it binds the name `os` to another value")
        replacement = cst.parse_expression(lookup.concatenate(f'os.environ["{lookup.variable}"]'))
        return replacement.with_changes(lpar=original_node.lpar, rpar=original_node.rpar)

    leave_SimpleString = leave_Call = leave_BooleanOperation = _replace_node


def _is_os_import(assignment: object) -> bool:
    if not (isinstance(assignment, ImportAssignment) and isinstance(assignment.node, cst.Import)):
        return False
    return all(name.evaluated_alias != "os" for name in assignment.node.names)


def _add_os_import(module: cst.Module) -> cst.Module:
    """Insert `import os` after the docstring and `from __future__`, which must come first."""
    index = int(module.get_docstring() is not None)
    while module.code_for_node(module.body[index].with_changes(leading_lines=())).startswith("from __future__"):
        index += 1
    statement = cst.SimpleStatementLine([cst.Import([cst.ImportAlias(cst.Name("os"))])])
    return module.with_changes(body=[*module.body[:index], statement, *module.body[index:]])
