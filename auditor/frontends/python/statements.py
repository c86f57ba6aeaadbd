"""Lowers Python modules, functions, classes and statements."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal

from tree_sitter import Node as Syntax

from auditor.frontends.lowering import get_children, get_first_child, get_operator, handles
from auditor.frontends.python.expressions import ExpressionLowering
from auditor.frontends.python.outline import Outline
from auditor.ir.builder import find_variable, link
from auditor.ir.nodes import Body, Class, Concatenation, Function, Mapping, Module, Node, Opaque, Parameter
from auditor.parsers.content import Content

_FUNCTION_KINDS: dict[str, Literal["static", "class", "property"]] = {
    "staticmethod": "static",
    "classmethod": "class",
    "property": "property",
    "cached_property": "property",
}
# Two patterns with a literal prefix are faster than their alternation.
_SCOPE_DECLARATIONS = [re.compile(rb"%b(?:[\w \t,\x80-\xff]|\\\r?\n)*+" % word) for word in (b"global", b"nonlocal")]
_COLLECTORS: dict[str, Literal["positional", "keywords"]] = {
    "list_splat_pattern": "positional",
    "dictionary_splat_pattern": "keywords",
}


def create_module(content: Content, *, uses_shortcuts: bool) -> Module:
    return Module(content, "python", partial(_lower_module, Outline(content.data, skips_bodies=uses_shortcuts)))


def get_submodule_specifier(specifier: str, name: str) -> str | None:
    return f"{specifier}{name}" if specifier.endswith(".") else f"{specifier}.{name}"


def get_access_path(specifier: str) -> str:
    return specifier


def _lower_module(outline: Outline, function: Function) -> Body:
    lowering, root = _StatementLowering(function, outline), outline.parse_module()
    lowering.module.has_keyword_arguments = True
    lowering.module.rebound_names = _find_rebound_names(lowering.data)
    lowering.module.exports = lowering.scope.variables
    lowering.lower_statements(root)
    return lowering.finish(root)


def _find_rebound_names(data: bytes) -> set[str]:
    """Return a superset of the names in `global` and `nonlocal` statements."""
    statements = (statement for pattern in _SCOPE_DECLARATIONS for statement in pattern.findall(data))
    return {name for statement in statements for name in re.split(r"[\s,\\]+", statement.decode(errors="replace"))}


def _lower_function(outline: Outline, syntax: Syntax | None, function: Function) -> Body:
    lowering = _StatementLowering(function, outline)
    if syntax is None:
        root = outline.parse_function((function.start, function.end))
        syntax = get_first_child(root)
        if root.has_error:
            lowering.body.error_spans.append((function.start, function.end))
        if syntax is None or syntax.type != "function_definition":
            lowering.lower_statements(root)
            return lowering.finish(root)
    lowering.lower_parameters(syntax.child_by_field_name("parameters"))
    lowering.body.return_annotation = lowering.lower_annotation(syntax.child_by_field_name("return_type"))
    if syntax.type == "lambda":
        lowering.add_return(syntax, lowering.lower_field(syntax, "body"))
    else:
        lowering.lower_statements(syntax.child_by_field_name("body"))
        if syntax.next_named_sibling and syntax.end_byte < function.end:
            # After a syntax error, the rest of the function may be parsed as its siblings.
            for sibling in get_children(syntax.parent)[1:]:
                lowering.lower(sibling)
    return lowering.finish(syntax)


def _lower_lambda(outline: Outline, function: Function) -> Body:
    return _lower_function(outline, outline.parse_lambda((function.start, function.end)), function)


class _StatementLowering(ExpressionLowering):
    def __init__(self, function: Function, outline: Outline) -> None:
        super().__init__(function)
        self._outline = outline

    def lower_parameters(self, syntax: Syntax | None) -> None:
        function = self.function
        position = -1 if function.owner and function.kind != "static" else 0
        is_keyword_only = False
        for parameter in get_children(syntax):
            name: Syntax | None = parameter
            collects: Literal["", "positional", "keywords"] = ""
            while name is not None and name.type != "identifier":
                collects = _COLLECTORS.get(name.type, collects)
                name = get_first_child(name)
            if name is None:
                is_keyword_only = is_keyword_only or parameter.type == "keyword_separator"
                continue
            annotation = self.lower_annotation(parameter.child_by_field_name("type"))
            default_syntax = parameter.child_by_field_name("value")
            default = self.lower(default_syntax) if default_syntax else None
            variable = self.declare(self.get_text(name))
            if position < 0 and not collects:
                variable.receiver_owner = function.owner
                variable.is_class_receiver = function.kind == "class" or function.name == "__new__"
            else:
                index = -1 if is_keyword_only or collects == "keywords" else max(position, 0)
                node = Parameter(name.start_byte, name.end_byte, self.guard, variable.name, index, default, collects)
                self.body.parameters.append(link(node, [default]))
                self.assign(name, variable, node, annotation)
            is_keyword_only, position = is_keyword_only or collects == "positional", position + 1

    @handles("lambda")
    def lower_lambda(self, syntax: Syntax) -> Node:
        # `parse_lambda` needs the offset before the lambda for a parenthesis.
        if syntax.start_byte and self._outline.can_parse_again(syntax):
            return self.create_function(syntax, "", partial(_lower_lambda, self._outline))
        return self.create_function(syntax, "", partial(_lower_function, self._outline, syntax))

    @handles("function_definition", "class_definition", "decorated_definition")
    def lower_definition(self, syntax: Syntax) -> None:
        decorators = [get_first_child(child) for child in syntax.named_children if child.type == "decorator"]
        lowered_decorators = [self.lower(decorator) for decorator in decorators]
        syntax = syntax.child_by_field_name("definition") or syntax
        name_syntax = syntax.child_by_field_name("name") or syntax
        name = self.get_text(name_syntax)
        definition: Function | Class
        if syntax.type == "class_definition":
            definition = self._lower_class(syntax, name)
        else:
            end = self._outline.function_ends.get(syntax.start_byte) if self.function.kind == "module" else None
            keeps_syntax = not end and not self._outline.can_parse_again(syntax)
            lower_body = partial(_lower_function, self._outline, syntax if keeps_syntax else None)
            definition = self.create_function(syntax, name, lower_body)
            definition.end, definition.owner = end or definition.end, self.scope.owner_class
            for decorator in filter(None, decorators):
                definition.kind = _FUNCTION_KINDS.get(self.get_text(decorator).rpartition(".")[2], definition.kind)
        definition.decorators = lowered_decorators
        self.assign(name_syntax, self.declare(name), link(definition, lowered_decorators))

    def _lower_class(self, syntax: Syntax, name: str) -> Class:
        written = get_children(syntax.child_by_field_name("superclasses"))
        bases = [self.lower_annotation(base) or self.lower(base) for base in written if base.type != "keyword_argument"]
        definition = self.create_class(syntax, name, bases, "__init__")
        with self.enter_scope(definition.members):
            self.lower_statements(syntax.child_by_field_name("body"))
        # The outline cuts the last method short.
        definition.end = max([definition.end, *(function.end for function in self.body.functions[-1:])])
        return definition

    @handles("block", "ERROR")
    def lower_block(self, syntax: Syntax) -> None:
        self.lower_statements(syntax)

    @handles("expression_statement")
    def lower_expression_statement(self, syntax: Syntax) -> None:
        for child in get_children(syntax):
            if child.type != "string":
                self.lower(child)

    @handles("assignment")
    def lower_assignment(self, syntax: Syntax) -> None:
        targets, right = [syntax.child_by_field_name("left")], syntax.child_by_field_name("right")
        while right is not None and right.type == "assignment":
            targets.append(right.child_by_field_name("left"))
            right = right.child_by_field_name("right")
        value = self.lower(right) if right else None
        if value is not None and len(targets) > 1:
            create_reference = self.hold_value(syntax, value)
            for target in targets:
                self.assign_target(target, create_reference(target or syntax))
        else:
            self.assign_target(targets[0], value, self.lower_annotation(syntax.child_by_field_name("type")))

    @handles("augmented_assignment")
    def lower_augmented_assignment(self, syntax: Syntax) -> None:
        operands, operator = [self.lower_field(syntax, "left"), self.lower_field(syntax, "right")], get_operator(syntax)
        if operator == "+=":
            value: Node = self.create(Concatenation, syntax, operands)
        else:
            value = self.create_operation(syntax, "either" if operator == "|=" else "arithmetic", operands)
        self.assign_target(syntax.child_by_field_name("left"), value)

    @handles("global_statement", "nonlocal_statement")
    def lower_scope_declaration(self, syntax: Syntax) -> None:
        module_scope = self.function_scope
        while module_scope.parent is not None:
            module_scope = module_scope.parent
        for name in map(self.get_text, get_children(syntax)):
            outer = find_variable(self.function_scope.parent, name) if syntax.type == "nonlocal_statement" else None
            self.scope.variables[name] = outer or self.declare(name, module_scope)

    @handles("import_statement")
    def lower_import(self, syntax: Syntax) -> None:
        for item in syntax.children_by_field_name("name"):
            specifier = self.get_text(item.child_by_field_name("name") or item)
            value: Node = self.create_import(item, specifier)
            if alias := item.child_by_field_name("alias"):
                self.assign_target(alias, value)
                continue
            # `import a.b` binds `a`, through which both `a` and the submodules imported so far are visible.
            package, *submodules = specifier.split(".")
            for submodule in reversed(submodules):
                value = self.create(Mapping, item, [self.create_entry(item, submodule, value)])
            if submodules:
                is_bound = package in self.scope.variables
                root = self.create_name(item, package) if is_bound else self.create_import(item, package)
                value = self.create_operation(item, "either", [root, value])
            self.assign(item, self.declare(package), value)

    @handles("import_from_statement")
    def lower_import_from(self, syntax: Syntax) -> None:
        specifier = self.get_text(syntax.child_by_field_name("module_name") or syntax).replace(" ", "")
        items = syntax.children_by_field_name("name")
        if not items:
            self.module.wildcard_imports.append(self.create_import(syntax, specifier))
            self.module.wildcard_exports.append(self.module.wildcard_imports[-1])
        for item in items:
            name = item.child_by_field_name("name") or item
            member = self.create_member(item, self.create_import(item, specifier), self.get_text(name))
            bound_name = item.child_by_field_name("alias") or name
            self.assign(bound_name, self.declare(self.get_text(bound_name)), member)

    @handles("if_statement")
    def lower_if(self, syntax: Syntax) -> None:
        self._lower_clauses([syntax, *syntax.children_by_field_name("alternative")], 0)

    def _lower_clauses(self, clauses: list[Syntax], index: int) -> None:
        if index == len(clauses):
            return
        clause = clauses[index]
        if clause.type == "else_clause":
            self.lower_field(clause, "body")
            return
        self.add_branch(
            self.lower_field(clause, "condition"),
            lambda: self.lower_statements(clause.child_by_field_name("consequence")),
            lambda: self._lower_clauses(clauses, index + 1),
        )

    @handles("match_statement")
    def lower_match(self, syntax: Syntax) -> None:
        create_subject = self.hold_value(syntax, self.lower_field(syntax, "subject"))
        self._lower_cases(get_children(syntax.child_by_field_name("body")), 0, create_subject)

    def _lower_cases(self, cases: list[Syntax], index: int, create_subject: Callable[[Syntax], Node]) -> None:
        if index < len(cases):
            case = cases[index]
            patterns = (child for child in get_children(case) if child.type == "case_pattern")
            tests = [self._lower_pattern(pattern, create_subject) for pattern in patterns]
            tests += self.lower_children(case.child_by_field_name("guard"))
            self.add_branch(
                self.create_operation(case, "and", tests),
                lambda: self.lower_statements(case.child_by_field_name("consequence")),
                lambda: self._lower_cases(cases, index + 1, create_subject),
            )

    def _lower_pattern(self, pattern: Syntax, create_subject: Callable[[Syntax], Node]) -> Node:
        kind = pattern.type
        if kind in ("string", "integer", "true", "false", "none"):
            return self.create_operation(pattern, "==", [create_subject(pattern), self.lower(pattern)])
        if kind in ("dotted_name", "identifier") and pattern.named_child_count <= 1:
            self.assign(pattern, self.declare(self.get_text(pattern)), create_subject(pattern))
        tests = [self._lower_pattern(child, create_subject) for child in get_children(pattern) if kind != "dotted_name"]
        if kind in ("case_pattern", "union_pattern") and tests:
            return self.create_operation(pattern, "or", tests)
        return Opaque(pattern.start_byte, pattern.end_byte, self.guard, [])

    @handles("for_statement", "while_statement")
    def lower_loop(self, syntax: Syntax) -> None:
        is_for = syntax.type == "for_statement"
        subject = self.lower_field(syntax, "right" if is_for else "condition")
        with self.enter_loop(subject):
            if is_for:
                self.assign_target(syntax.child_by_field_name("left"), self.create_index(syntax, subject))
            self.lower_field(syntax, "body")
        if alternative := syntax.child_by_field_name("alternative"):
            with self.enter_loop():
                self.lower_field(alternative, "body")

    @handles("try_statement")
    def lower_try(self, syntax: Syntax) -> None:
        clauses = get_children(syntax)[1:]

        def lower_body() -> None:
            self.lower_field(syntax, "body")
            for clause in clauses:
                if clause.type == "else_clause":
                    self.lower_field(clause, "body")

        def lower_last_block(clause: Syntax) -> None:
            if (value := clause.child_by_field_name("value")) and (alias := value.child_by_field_name("alias")):
                self.assign_target(alias, Opaque(alias.start_byte, alias.end_byte, self.guard, []))
            self.lower_statements(next(reversed(get_children(clause)), None))

        outer = self.guard
        handlers = [clause for clause in clauses if clause.type.startswith("except")]
        self.add_try(lower_body, [partial(lower_last_block, clause) for clause in handlers])
        if clauses and clauses[-1].type == "finally_clause":
            after, self.guard = self.guard, outer
            lower_last_block(clauses[-1])
            self.guard = after

    @handles("with_statement")
    def lower_with(self, syntax: Syntax) -> None:
        for item in get_children(get_first_child(syntax)):
            value = item.child_by_field_name("value")
            if value is not None and value.type == "as_pattern":
                self.assign_target(value.child_by_field_name("alias"), self.lower(get_first_child(value)))
            else:
                self.lower(value)
        self.lower_field(syntax, "body")

    @handles("return_statement")
    def lower_return(self, syntax: Syntax) -> None:
        value = get_first_child(syntax)
        self.add_return(syntax, self.lower(value) if value else self.create_constant(syntax, None))

    @handles("raise_statement", "break_statement", "continue_statement")
    def lower_jump(self, syntax: Syntax) -> None:
        self.create_operation(syntax, "raise", self.lower_children(syntax))
        self.terminate_path()

    @handles("assert_statement")
    def lower_assertion(self, syntax: Syntax) -> None:
        test, message = get_first_child(syntax), get_children(syntax)[1:]

        def lower_failure() -> None:
            self.create_operation(syntax, "raise", [self.lower(child) for child in message])
            self.terminate_path()

        self.add_branch(self.lower(test), lambda: None, lower_failure)

    @handles("delete_statement")
    def lower_deletion(self, syntax: Syntax) -> None:
        self.create_operation(syntax, "compare", self.lower_children(syntax))

    @handles("pass_statement", "future_import_statement", "type_alias_statement")
    def skip_statement(self, syntax: Syntax) -> None:
        return None
