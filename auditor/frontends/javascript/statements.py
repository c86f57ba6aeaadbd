"""Lowers JavaScript and TypeScript modules, functions, classes and statements."""

from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.javascript.expressions import Declare, ExpressionLowering
from auditor.frontends.javascript.free_variables import FreeVariableFilter
from auditor.frontends.javascript.modules import ModuleContext
from auditor.frontends.javascript.outline import Outline
from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.ir.builder import ByteRange, link
from auditor.ir.nodes import WHOLE_EXPORT, Body, Class, Function, Mapping, Module, Node, Opaque, Parameter, Variable
from auditor.parsers.content import Content
from auditor.parsers.grammars import parse_syntax_tree

_FIELDS = ("field_definition", "public_field_definition")


def create_module(content: Content, *, uses_shortcuts: bool) -> Module:
    outline = Outline(content.data, content.file.format, skips_bodies=uses_shortcuts)
    module = Module(content, "javascript", partial(_lower_module, ModuleContext(content.data, outline)))
    module.may_use_variable = FreeVariableFilter(content.data).may_use if uses_shortcuts else None
    return module


def get_submodule_specifier(specifier: str, name: str) -> str | None:
    return None


def get_access_path(specifier: str) -> str:
    return specifier.removeprefix("node:")


def _lower_module(context: ModuleContext, function: Function) -> Body:
    lowering, content = _StatementLowering(function, context), function.owner_module.content
    lowering.module.hoists_imports = True
    if content.file.format == "json":
        root = parse_syntax_tree("json", content.data)
        lowering.export_value(root, WHOLE_EXPORT, lowering.lower(get_first_child(root)))
    else:
        for statements in context.outline.parse_module():
            lowering.lower_statements(statements)
    return lowering.finish(ByteRange(0, function.end))


def _lower_method(context: ModuleContext, function: Function) -> Body:
    return _lower_function(
        context, context.outline.parse_function((function.start, function.end), is_method=True), function
    )


def _lower_closure(context: ModuleContext, function: Function) -> Body:
    return _lower_function(
        context, context.outline.parse_function((function.start, function.end), is_method=False), function
    )


def _lower_function(context: ModuleContext, syntax: Syntax, function: Function) -> Body:
    lowering, body = _StatementLowering(function, context), syntax.child_by_field_name("body")
    is_arrow = syntax.type == "arrow_function" and type(function.owner) is not Class
    if not is_arrow and lowering.role != "coroutine":
        receiver = lowering.declare("this")
        receiver.receiver_owner, receiver.is_class_receiver = function.owner, function.kind == "class"
    single_parameter = syntax.child_by_field_name("parameter")
    written = [single_parameter] if single_parameter else get_children(syntax.child_by_field_name("parameters"))
    if lowering.role == "factory":
        lowering.bind_factory_parameters(ByteRange(function.start, function.start), [*map(lowering.get_text, written)])
    else:
        for position, parameter in enumerate(written):
            lowering.lower_parameter(parameter, position)
    lowering.body.return_annotation = lowering.lower_annotation(syntax.child_by_field_name("return_type"))
    if body is not None and body.type == "statement_block":
        lowering.lower_block_content(body)
        if lowering.role == "factory":
            lowering.finish_factory()
    else:
        lowering.add_return(syntax, lowering.lower(body))
    return lowering.finish(ByteRange(function.start, function.end))


class _StatementLowering(ExpressionLowering):
    def __init__(self, function: Function, context: ModuleContext) -> None:
        super().__init__(function, context)
        self._lower_method, self._lower_closure = partial(_lower_method, context), partial(_lower_closure, context)

    def lower_parameter(self, syntax: Syntax, position: int) -> None:
        if syntax.type == "identifier":
            variable = self.declare(self.get_text(syntax))
            self.body.parameters.append(
                Parameter(syntax.start_byte, syntax.end_byte, self.guard, variable.name, position)
            )
            self.assign(syntax, variable, self.body.parameters[-1])
            return
        pattern = syntax.child_by_field_name("pattern") or syntax.child_by_field_name("left") or syntax
        default_syntax = syntax.child_by_field_name("value") or syntax.child_by_field_name("right")
        default = self.lower(default_syntax) if default_syntax else None
        name = self.get_text(pattern) if pattern.type == "identifier" else ""
        parameter = Parameter(pattern.start_byte, pattern.end_byte, self.guard, name, position, default)
        parameter.collects = "positional" if pattern.type == "rest_pattern" else ""
        self.body.parameters.append(link(parameter, [default]))
        self.assign_pattern(pattern, parameter, self.declare, self.lower_annotation(syntax.child_by_field_name("type")))
        if name and any(child.type in ("accessibility_modifier", "readonly") for child in syntax.children):
            self.add_store(pattern, self.create_name(pattern, "this"), name, self.create_name(pattern, name))

    @handles("arrow_function", "function_expression", "generator_function", "method_definition")
    def lower_function(self, syntax: Syntax) -> Function:
        name, is_method = syntax.child_by_field_name("name"), syntax.type == "method_definition"
        if self.context.outline.can_parse_again(syntax):
            lower_body = self._lower_method if is_method else self._lower_closure
        else:
            lower_body = partial(_lower_function, self.context, syntax)
        function = self.create_function(syntax, self.get_text(name) if name else "", lower_body)
        if is_method:
            modifiers = {child.type for child in syntax.children}
            function.kind = "property" if "get" in modifiers else "class" if "static" in modifiers else "function"
        return function

    @handles("function_declaration", "generator_function_declaration")
    def lower_function_declaration(self, syntax: Syntax) -> Node:
        return self._bind_declaration(syntax, self.lower_function(syntax))

    @handles("class_declaration", "abstract_class_declaration")
    def lower_class_declaration(self, syntax: Syntax) -> Node:
        return self._bind_declaration(syntax, self.lower_class(syntax))

    def _bind_declaration(self, syntax: Syntax, value: Node) -> Node:
        return self.assign_pattern(syntax.child_by_field_name("name"), value, self._declare_constant)

    def _declare_constant(self, name: str) -> Variable:
        variable = self.declare(name)
        variable.is_constant = True
        return variable

    @handles("class")
    def lower_class(self, syntax: Syntax) -> Class:
        bases: list[Node] = []
        for heritage in (child for child in syntax.named_children if child.type == "class_heritage"):
            for clause in get_children(heritage):
                if clause.type == "implements_clause":
                    bases += filter(None, map(self.lower_annotation, get_children(clause)))
                else:
                    bases.append(self.lower(clause.child_by_field_name("value") or clause))
        name = syntax.child_by_field_name("name")
        definition = self.create_class(syntax, self.get_text(name) if name else "", bases, "constructor")
        definition.has_instance_initializers = True
        with self.enter_scope():
            self.declare("this").receiver_owner = definition
            if name and syntax.type == "class":
                # The name of a class expression is visible only inside it.
                inner_name = self.declare(definition.name)
                inner_name.receiver_owner, inner_name.is_class_receiver = definition, True
            self._lower_members(definition, syntax.child_by_field_name("body"))
        return definition

    def _lower_members(self, definition: Class, body: Syntax | None) -> None:
        decorators: list[Node] = []
        for member in get_children(body):
            decorators += [self.lower(get_first_child(child)) for child in member.children_by_field_name("decorator")]
            if member.type == "decorator":
                decorators.append(self.lower(get_first_child(member)))
                continue
            if member.type == "method_definition" or member.type in _FIELDS:
                name = member.child_by_field_name("name") or member.child_by_field_name("property") or member
                written = member.child_by_field_name("value") if member.type in _FIELDS else member
                value = self.lower(written) if written else None
                if type(value) is Function:
                    value.owner, value.name, value.decorators = definition, self.get_text(name), decorators
                    link(value, decorators)
                annotation = self.lower_annotation(member.child_by_field_name("type"))
                self.assign(name, self.declare(self.get_text(name), definition.members), value, annotation)
            elif member.type in ("class_static_block", "ERROR"):
                self.lower_children(member)
            decorators = []

    @handles("interface_declaration")
    def lower_interface(self, syntax: Syntax) -> Node:
        """Lower an interface to an opaque value, so that a value of its type counts as untyped."""
        name = syntax.child_by_field_name("name")
        is_declared = name is None or self.get_text(name) in self.scope.variables
        unknown = Opaque(syntax.start_byte, syntax.end_byte, self.guard, [])
        return unknown if is_declared else self._bind_declaration(syntax, unknown)

    @handles("enum_declaration")
    def lower_enum(self, syntax: Syntax) -> Node:
        entries: list[Node] = []
        for member in get_children(syntax.child_by_field_name("body")):
            key = self.lower_key(member.child_by_field_name("name") or member)
            entries.append(self.create_entry(member, key, self.lower_field(member, "value")))
        return self._bind_declaration(syntax, self.create(Mapping, syntax, entries))

    @handles("lexical_declaration", "variable_declaration", "using_declaration")
    def lower_declaration(self, syntax: Syntax) -> None:
        self._lower_declarators(syntax, self._get_declare(syntax))

    def _get_declare(self, syntax: Syntax) -> Declare:
        if syntax.type == "variable_declaration":
            return partial(self.declare, scope=self.function_scope)
        return self._declare_constant if self.data.startswith(b"const", syntax.start_byte) else self.declare

    def _lower_declarators(self, syntax: Syntax, declare: Declare) -> None:
        for declarator in get_children(syntax):
            name, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
            annotation = self.lower_annotation(declarator.child_by_field_name("type"))
            if name is None:
                self.lower(declarator)
            else:
                lowered = self.lower(value) if value else self.create_constant(name, None)
                self.assign_pattern(name, lowered, declare, annotation)

    @handles("import_statement")
    def lower_import(self, syntax: Syntax) -> None:
        clause = get_first_child(syntax)
        source = syntax.child_by_field_name("source") or (clause and clause.child_by_field_name("source"))
        if source is None or clause is None:
            return
        specifier = self.get_string(source)
        if clause == source:
            self.create_import(syntax, specifier)
            return
        for binding in (child for child in get_children(clause) if child != source):
            for item in get_children(binding) if binding.type == "named_imports" else [binding]:
                value: Node = self.create_import(item, specifier)
                if name := item.child_by_field_name("name"):
                    value = self.create_member(item, value, self.get_text(name))
                elif item.type == "identifier" and clause.type == "import_clause":
                    value = self.create_member(item, value, "default")
                self.assign_pattern(item.child_by_field_name("alias") or name or item, value, self._declare_constant)

    @handles("export_statement")
    def lower_export(self, syntax: Syntax) -> None:
        declaration, source = syntax.child_by_field_name("declaration"), syntax.child_by_field_name("source")
        keywords = {child.type for child in syntax.children}
        if declaration is not None:
            self._export_declaration(declaration, is_default="default" in keywords)
        elif "default" in keywords or "=" in keywords:
            name = "default" if "default" in keywords else WHOLE_EXPORT
            self.export_value(syntax, name, self.lower(next(reversed(get_children(syntax)), None)))
        elif source and "*" in keywords:
            self.module.wildcard_exports.append(self.create_import(syntax, self.get_string(source)))
        for clause in get_children(syntax):
            if clause.type == "namespace_export" and source:
                alias = self.get_text(get_first_child(clause) or clause)
                self.export_value(clause, alias, self.create_import(clause, self.get_string(source)))
            for item in get_children(clause) if clause.type == "export_clause" else ():
                name = self.get_text(item.child_by_field_name("name") or item)
                if source:
                    value: Node = self.create_member(item, self.create_import(item, self.get_string(source)), name)
                else:
                    value = reference = self.create_name(item, name)
                    # An export is a live binding.
                    reference.definitions = None
                exported = item.child_by_field_name("alias")
                self.export_value(item, self.get_text(exported) if exported else name, value)

    def _export_declaration(self, syntax: Syntax, *, is_default: bool) -> None:
        def export_variable(variable: Variable) -> Variable:
            self.module.exports["default" if is_default else variable.name] = variable
            return variable

        if syntax.type in ("lexical_declaration", "variable_declaration"):
            declare = self._get_declare(syntax)
            self._lower_declarators(syntax, lambda name: export_variable(declare(name)))
        else:
            self.lower(syntax)
            name = syntax.child_by_field_name("name")
            if name is not None and self.get_text(name) in self.scope.variables:
                export_variable(self.scope.variables[self.get_text(name)])

    @handles("statement_block", "ERROR")
    def lower_block(self, syntax: Syntax) -> None:
        with self.enter_scope(self.scope if syntax.is_error else None):
            self.lower_block_content(syntax)

    def lower_block_content(self, block: Syntax) -> None:
        for statements in self.context.outline.parse_block(block):
            self.lower_statements(statements)

    @handles("expression_statement", "else_clause", "finally_clause")
    def lower_statement_children(self, syntax: Syntax) -> None:
        self.lower_children(syntax)

    @handles("labeled_statement", "internal_module", "module")
    def lower_labeled(self, syntax: Syntax) -> None:
        with self.enter_loop():
            self.lower_field(syntax, "body")

    @handles("if_statement")
    def lower_if(self, syntax: Syntax) -> None:
        arms = [partial(self.lower_field, syntax, field) for field in ("consequence", "alternative")]
        self.add_branch(self.lower_field(syntax, "condition"), *arms)

    @handles("switch_statement")
    def lower_switch(self, syntax: Syntax) -> None:
        create_subject = self.hold_value(syntax, self.lower_field(syntax, "value"))
        tests: list[Node] = []
        with self.enter_scope():
            for case in get_children(syntax.child_by_field_name("body")):
                value, statements = case.child_by_field_name("value"), case.children_by_field_name("body")
                operands = [create_subject(case), self.lower(value)]
                tests.append(self.create_operation(case, "==" if value else "compare", operands))
                if statements:
                    with self.enter_loop(self.create_operation(case, "or", tests)):
                        for statement in statements:
                            self.lower(statement)
                        # A case that does not end in a jump falls through, so the next case is entered too.
                        tests = [] if self.is_terminated else [self.lower(None)]

    @handles("for_in_statement", "for_statement", "while_statement", "do_statement")
    def lower_loop(self, syntax: Syntax) -> None:
        with self.enter_scope():
            self.lower_field(syntax, "initializer")
            subject = syntax.child_by_field_name("right")
            iterable = self.lower(subject) if subject else None
            with self.enter_loop(iterable):
                self.lower_field(syntax, "condition")
                if iterable is not None:
                    declare = self.declare if syntax.child_by_field_name("kind") else None
                    self.assign_pattern(
                        syntax.child_by_field_name("left"), self.create_index(syntax, iterable), declare
                    )
                self.lower_field(syntax, "body")
                self.lower_field(syntax, "increment")

    @handles("try_statement")
    def lower_try(self, syntax: Syntax) -> None:
        handler, outer = syntax.child_by_field_name("handler"), self.guard

        def lower_handler() -> None:
            assert handler is not None
            with self.enter_scope():
                self.assign_pattern(handler.child_by_field_name("parameter"), self.lower(None), self.declare)
                self.lower_field(handler, "body")

        self.add_try(
            lambda: self.lower_block(syntax.child_by_field_name("body") or syntax), [lower_handler] * bool(handler)
        )
        after, self.guard = self.guard, outer
        self.lower_field(syntax, "finalizer")
        self.guard = after

    @handles("return_statement")
    def lower_return(self, syntax: Syntax) -> None:
        value = get_first_child(syntax)
        self.add_return(syntax, self.lower(value) if value else self.create_constant(syntax, None))

    @handles("throw_statement", "break_statement", "continue_statement")
    def lower_jump(self, syntax: Syntax) -> None:
        if syntax.type == "throw_statement":
            self.create_operation(syntax, "raise", self.lower_children(syntax))
        self.is_terminated = True

    @handles(
        "type_alias_declaration", "ambient_declaration", "function_signature", "type_arguments", "empty_statement",
        "hash_bang_line",
    )  # fmt: skip
    def skip_statement(self, syntax: Syntax) -> None:
        return None
