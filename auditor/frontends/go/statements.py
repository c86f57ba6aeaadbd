"""Lowers Go files, declarations, functions and statements."""

import re
import string
from collections.abc import Callable, Iterator
from functools import partial

from tree_sitter import Node as Syntax

from auditor.frontends.compiled import ByteRange, is_settings_type
from auditor.frontends.go.expressions import ExpressionLowering
from auditor.frontends.go.imports import OWN_PACKAGE, get_package_clause
from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.ir.builder import Builder
from auditor.ir.nodes import Body, Class, Constant, Function, Index, Module, Node, Parameter, Scope, Variable
from auditor.parsers.content import Content
from auditor.parsers.grammars import parse_syntax_tree

HAS_QUALIFIED_PATHS = False
_MAJOR_VERSION = re.compile(r"/v\d+(?=/|$)")
_RECEIVER_TYPE = re.compile(rb"\nfunc ?\(\s*+(?:\w++\s++|\w*+\s*+\*\s*+)?\*?(\w++)")
# The grammar admits only a type after `new`, so the parser is given another name of the same length.
_NEW_WITH_VALUE = re.compile(rb"new\((?![\[*]|(?:map|struct|chan|func|interface)\b)")
_LITERAL_START = re.compile(rb"[ \t]*+[{(\[]")
_QUALIFIER_BYTES = f"{string.ascii_letters}{string.digits}_.".encode()
_TAG_DEFAULT = re.compile(rb'[` ](?:default|envDefault|env-default):"([^"]*+)"')
_DECLARED_TYPE = re.compile(rb"\ntype (\w++)")


def create_module(content: Content, *, uses_shortcuts: bool) -> Module:
    return Module(content, "go", _lower_module)


def get_submodule_specifier(specifier: str, name: str) -> str | None:
    return None


def get_access_path(specifier: str) -> str:
    return _MAJOR_VERSION.sub("", specifier)


def find_qualifier(data: bytes, start: int) -> str:
    return ""


def may_construct(length: int, data: bytes, end: int) -> bool:
    prefix = data[max(end - length - 80, 0) : end - length].rstrip(_QUALIFIER_BYTES).rstrip()
    if _LITERAL_START.match(data, end):
        # A pointer type has literals only as the item type of a collection.
        return not prefix.endswith(b"*") or prefix.endswith(b"]*")
    return prefix.endswith((b"new(", b"="))


def list_extended_types(data: bytes) -> set[bytes]:
    return set(_RECEIVER_TYPE.findall(data)) - set(_DECLARED_TYPE.findall(data))


def _lower_module(function: Function) -> Body:
    lowering = _StatementLowering(function)
    root = parse_syntax_tree("go", _NEW_WITH_VALUE.sub(b"neW(", lowering.data))
    lowering.lower_file(root)
    return lowering.finish(root)


def _lower_function(syntax: Syntax, function: Function) -> Body:
    lowering = _StatementLowering(function)
    receiver = get_first_child(syntax.child_by_field_name("receiver"))
    if receiver is not None and (name := receiver.child_by_field_name("name")):
        lowering.declare(lowering.get_text(name)).receiver_owner = function.owner
    lowering.lower_signature(syntax)
    lowering.lower_field(syntax, "body")
    return lowering.finish(syntax)


def _convert_arguments(extent: Syntax, builder: Builder) -> Node:
    """Lower the body of a defined type's conversion or literal, whose value is its arguments."""
    parameters = [Parameter(extent.start_byte, extent.end_byte, builder.guard, "", index) for index in (0, 1, -1)]
    parameters[1].collects, parameters[2].collects = "positional", "keywords"
    builder.body.parameters += parameters
    return builder.create_operation(extent, "either", [*parameters])


class _StatementLowering(ExpressionLowering):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        # The name, if it has one, and the type of each result.
        self._results: list[tuple[Syntax | None, str]] = []
        self._is_importable = False

    # Declarations

    def lower_file(self, root: Syntax) -> None:
        clause = get_package_clause(self.data)
        self._is_importable = bool(clause and clause[1] != b"main") and "/internal/" not in f"/{self.module.path}"
        own_package = ByteRange(*clause.span(1)) if clause else ByteRange(0, 0)
        self.module.wildcard_imports.append(self.create_import(own_package, OWN_PACKAGE))
        # A method needs its type, which may be declared after it.
        for child in sorted(get_children(root), key=lambda child: child.type == "method_declaration"):
            if child.has_error:
                self.body.error_spans.append((child.start_byte, child.end_byte))
            self.lower(child)

    def _declare(self, name: Syntax, *, is_constant: bool = True) -> Variable:
        identifier = self.get_text(name)
        if self.function.kind != "module" or identifier == "_":
            return self.declare_local(identifier)
        return self.declare_item(
            identifier, is_public=self._is_importable and identifier[:1].isupper(), is_constant=is_constant
        )

    @handles("import_spec")
    def lower_import(self, syntax: Syntax) -> None:
        specifier, alias = (
            self.get_text(syntax.child_by_field_name("path") or syntax)[1:-1],
            syntax.child_by_field_name("name"),
        )
        node, name = (
            self.create_import(syntax, specifier),
            self.get_text(alias) if alias else self._infer_name(specifier),
        )
        if name == ".":
            self.module.wildcard_imports.append(node)
        elif name != "_":
            self.declare(name).is_constant = True
            self.assign(syntax, self.declare(name), node)

    def _infer_name(self, specifier: str) -> str:
        """A package's name is in its source. By convention it is a word of the last element, as in `go-openai`."""
        words = re.split(r"[-.]", get_access_path(specifier).rpartition("/")[2])
        named = [word for word in words if word != "go"] or words
        candidates = dict.fromkeys(("".join(words), "".join(named), *named))
        if len(candidates) == 1:
            return named[0]
        used = (name for name in candidates if re.search(rb"%b\.[A-Z]" % re.escape(name.encode()), self.data))
        return next(used, named[0])

    @handles("var_spec", "const_spec")
    def lower_variables(self, syntax: Syntax) -> None:
        names = [name for name in syntax.children_by_field_name("name") if name.is_named]
        written_type, written = syntax.child_by_field_name("type"), syntax.child_by_field_name("value")
        is_local = self.function.kind != "module" and len(names) == 1
        if is_local and self.declare_string_builder(names[0], written or written_type):
            return
        values: list[Node | None] = [*self.lower_values(written, len(names))] if written else []
        is_constant = syntax.type == "const_spec"
        for index, name in enumerate(names):
            value = values[index] if index < len(values) else self.create_zero_value(name, written_type)
            if type(value) is Function:
                value.name = self.get_text(name)
            annotation, variable = self.lower_type(written_type), self._declare(name, is_constant=is_constant)
            variable.is_shared = self.function.kind == "module" and not is_constant
            if variable.is_shared and type(value) is Constant:
                if not written and re.search(rb"&%b\b" % re.escape(variable.name.encode()), self.data):
                    # The call that receives the pointer, such as the declaration of a flag, initializes it.
                    continue
                if isinstance(value.value, str):
                    # The linker can set a string variable.
                    value = self.create_operation(name, "either", [value, self.create_unknown(name)])
            self.assign(name, variable, value, annotation)

    @handles("function_declaration")
    def lower_function_declaration(self, syntax: Syntax) -> None:
        name, function = syntax.child_by_field_name("name") or syntax, self.lower_function(syntax)
        if function.name == "init":
            self.create_call(name, function, [])
        else:
            self.assign(name, self._declare(name), function)

    @handles("func_literal")
    def lower_function(self, syntax: Syntax) -> Function:
        name = syntax.child_by_field_name("name")
        return self.create_function(syntax, self.get_text(name) if name else "", partial(_lower_function, syntax))

    @handles("method_declaration")
    def lower_method(self, syntax: Syntax) -> None:
        receiver = get_first_child(syntax.child_by_field_name("receiver"))
        written = receiver.child_by_field_name("type") if receiver else None
        while written is not None and written.type != "type_identifier":
            written = get_first_child(written)
        if written is None:
            return
        name = self.get_text(written)
        variable = self.scope.variables.get(name)
        declared = variable.definitions[0].value if variable and variable.definitions else None
        extensions = (extension for extension in self.module.extensions if extension.name == name)
        owner = declared if type(declared) is Class else next(extensions, None)
        owner = owner or self.create_extension(syntax, name, self.lower(written))
        self.add_method(owner, syntax.child_by_field_name("name") or syntax, self.lower_function(syntax))

    @handles("type_spec", "type_alias")
    def lower_type_declaration(self, syntax: Syntax) -> None:
        name, written = syntax.child_by_field_name("name") or syntax, syntax.child_by_field_name("type") or syntax
        value: Node | None
        if written.type == "struct_type":
            value = self._lower_struct(syntax, self.get_text(name), get_first_child(written))
        elif written.type == "interface_type":
            # An interface is satisfied implicitly, so its values are untyped and their methods match by name.
            value = self.create_unknown(syntax)
        else:
            is_alias = syntax.type == "type_alias" and written.type in ("type_identifier", "qualified_type")
            value = self.lower_type(written) if is_alias else None
        value = value or self.create_generated_function(
            syntax, self.get_text(name), partial(_convert_arguments, syntax)
        )
        self.assign(name, self._declare(name), value)

    def _lower_struct(self, syntax: Syntax, name: str, fields: Syntax | None) -> Class:
        definition = self.create_class(syntax, name, [], "")
        for field in get_children(fields):
            names, written_type = field.children_by_field_name("name"), field.child_by_field_name("type")
            if not names and written_type is not None and (base := self.lower_type(written_type)):
                self.add_base(definition, base)
                plain_type = written_type.child_by_field_name("type") or written_type
                names = [plain_type.child_by_field_name("name") or plain_type]
            for field_name in names:
                zero = self.create_zero_value(field_name, written_type) if is_settings_type(name) else None
                zero = self._lower_tag_default(field, is_setting=is_settings_type(name)) or zero
                variable = self.declare(self.get_text(field_name), definition.members)
                self.assign(
                    field_name, variable, zero or self.create_unknown(field_name), self.lower_type(written_type)
                )
        return definition

    def _lower_tag_default(self, field: Syntax, *, is_setting: bool) -> Node | None:
        """Return the default that the tag of `field` declares for a library that fills the struct."""
        tag = field.child_by_field_name("tag")
        if tag is None or not (match := _TAG_DEFAULT.search(self.data, tag.start_byte, tag.end_byte)):
            return None
        text, is_flag = (
            match[1].decode(errors="replace"),
            self.get_text(field.child_by_field_name("type") or tag) == "bool",
        )
        value = self.create_constant(ByteRange(*match.span(1)), text.lower() in ("true", "t", "1") if is_flag else text)
        return (
            value if is_setting and is_flag else self.create_operation(tag, "either", [value, self.create_unknown(tag)])
        )

    def lower_type(self, syntax: Syntax | None) -> Node | None:
        """An anonymous struct is a class only if it declares a default."""
        if (
            syntax
            and syntax.type == "struct_type"
            and _TAG_DEFAULT.search(self.data, syntax.start_byte, syntax.end_byte)
        ):
            return self._lower_struct(syntax, "", get_first_child(syntax))
        return super().lower_type(syntax)

    def lower_signature(self, syntax: Syntax) -> None:
        declared: list[tuple[Syntax, Parameter, Node | None]] = []
        for name, declaration in _iterate_parameters(syntax.child_by_field_name("parameters")):
            parameter = self.add_parameter(name or declaration, self.get_text(name) if name else "")
            parameter.collects = "positional" if declaration.type.startswith("variadic") else ""
            annotation = self.lower_type(declaration.child_by_field_name("type"))
            declared.append((name or declaration, parameter, annotation))
        result = syntax.child_by_field_name("result")
        types: list[tuple[Syntax | None, Syntax]] = [(None, result)] if result else []
        if result is not None and result.type == "parameter_list":
            types = [(name, item.child_by_field_name("type") or item) for name, item in _iterate_parameters(result)]
        self.body.return_annotation = self.lower_type(types[0][1]) if types else None
        self._results = [(name, self.get_text(written_type)) for name, written_type in types]
        # A parameter may have the name of a package that the signature uses.
        self.scope = Scope(self.scope, self.function)
        for extent, parameter, annotation in declared:
            self.assign(extent, self.declare(parameter.name), parameter, annotation)
        for name, written_type in types:
            if name is not None:
                self.assign(name, self.declare(self.get_text(name)), self.create_zero_value(name, written_type))

    # Statements

    @handles("block", "ERROR")
    def lower_block(self, syntax: Syntax) -> None:
        with self.enter_scope(self.scope if syntax.is_error else None):
            self.lower_statements(syntax)

    @handles(
        "statement_list", "expression_statement", "go_statement", "defer_statement", "labeled_statement",
        "import_declaration", "import_spec_list", "var_declaration", "var_spec_list", "const_declaration",
        "type_declaration",
    )  # fmt: skip
    def lower_statement_children(self, syntax: Syntax) -> None:
        self.lower_statements(syntax)

    @handles("short_var_declaration", "receive_statement")
    def lower_short_declaration(self, syntax: Syntax) -> None:
        targets = get_children(syntax.child_by_field_name("left"))
        written = syntax.child_by_field_name("right")
        if len(targets) != 1 or not self.declare_string_builder(targets[0], written):
            self._bind_targets(syntax, self.lower_values(written, len(targets)))

    def _bind_targets(self, syntax: Syntax, values: list[Node]) -> None:
        is_declaration = any(child.type == ":=" for child in syntax.children)
        for target, value in zip(get_children(syntax.child_by_field_name("left")), values, strict=False):
            if type(value) is Function:
                value.name = self.get_text(target)
            if is_declaration:
                self.assign(target, self.declare_local(self.get_text(target)), value)
            else:
                self.assign_target(target, value)

    @handles("if_statement")
    def lower_if(self, syntax: Syntax) -> None:
        with self.enter_scope():
            self.lower_field(syntax, "initializer")
            arms = [partial(self.lower_field, syntax, field) for field in ("consequence", "alternative")]
            self.add_branch(self.lower_field(syntax, "condition"), *arms)

    @handles("expression_switch_statement", "type_switch_statement", "select_statement")
    def lower_switch(self, syntax: Syntax) -> None:
        subject, alias = syntax.child_by_field_name("value"), get_first_child(syntax.child_by_field_name("alias"))
        cases = [child for child in get_children(syntax) if child.type.endswith("_case")]

        def lower_test(value: Syntax) -> Node:
            if subject is None:
                return self.lower(value)
            return self.create_operation(value, "==", [create_subject(value), self.lower(value)])

        def lower_case(index: int) -> tuple[Node | None, Callable[[], Node]]:
            case, first = cases[index], index
            while first and _falls_through(cases[first - 1]):
                first -= 1
            self.lower_field(case, "communication")
            if alias is not None:
                annotation = self.lower_type(case.child_by_field_name("type"))
                self.assign(alias, self.declare_local(self.get_text(alias)), create_subject(case), annotation)
            is_decidable = case.type == "expression_case" and first == index
            tests = [lower_test(value) for value in get_children(case.child_by_field_name("value"))]
            test = self.combine(case, "or", tests) if is_decidable else self.create_unknown(case)
            return None if case.type == "default_case" else test, partial(self._lower_case_body, case)

        with self.enter_scope():
            self.lower_field(syntax, "initializer")
            create_subject = self.hold_value(syntax, self.lower(subject))
            indexes = sorted(range(len(cases)), key=lambda index: cases[index].type == "default_case")
            self.add_cases(syntax, [partial(lower_case, index) for index in indexes])

    def _lower_case_body(self, case: Syntax) -> Node:
        statements = next((child for child in case.named_children if child.type == "statement_list"), None)
        # A `break` leaves only the switch.
        if self.data.find(b"break", case.start_byte, case.end_byte) >= 0:
            with self.enter_loop():
                self.lower_statements(statements)
        else:
            self.lower_statements(statements)
        return self.create_no_value(case)

    @handles("for_statement")
    def lower_for(self, syntax: Syntax) -> None:
        clause, body = get_first_child(syntax) or syntax, syntax.child_by_field_name("body")
        with self.enter_scope():
            self.lower_field(clause, "initializer")
            create_iterable = self.hold_value(clause, self.lower_field(clause, "right"))
            with self.enter_loop():
                if clause.type == "range_clause":
                    key, value = (self.create_index(clause, create_iterable(clause)) for _ in range(2))
                    assert type(value) is Index
                    value.yields_values = True
                    # Alone, the first variable may be the item of a channel or an iterator.
                    has_value = len(get_children(clause.child_by_field_name("left"))) > 1
                    first = self.create_unknown(clause) if has_value else key
                    self._bind_targets(clause, [first, value])
                elif clause != body:
                    self.lower(clause.child_by_field_name("condition") if clause.type == "for_clause" else clause)
                self.lower(body)
                self.lower_field(clause, "update")

    @handles("return_statement")
    def lower_return(self, syntax: Syntax) -> None:
        written, names = get_first_child(syntax), [name for name, _ in self._results if name]
        values = self.lower_values(written, len(self._results) or 1) if written else list(map(self.lower, names))
        # An error depends on run-time events, so its value is not tracked.
        tracked = {index: value for index, value in enumerate(values) if self._get_result_type(index) != "error"}
        if len(values) > 1 and len(values) - 1 not in tracked and type(values[-1]) is not Constant:
            # A literal beside an error is a placeholder, which the caller does not use.
            tracked |= {
                index: self.create_no_value(syntax) for index, value in tracked.items() if type(value) is Constant
            }
        self.add_return(syntax, tracked.pop(0, self.create_unknown(syntax)))
        for index, value in tracked.items():
            self.add_extra_return(syntax, value, index)

    def _get_result_type(self, index: int) -> str:
        return self._results[index][1] if index < len(self._results) else ""

    @handles("break_statement", "continue_statement")
    def lower_jump(self, syntax: Syntax) -> None:
        self.is_terminated = True

    @handles("package_clause", "label_name", "goto_statement", "fallthrough_statement", "empty_statement")
    def skip_statement(self, syntax: Syntax) -> None:
        return None


def _iterate_parameters(parameters: Syntax | None) -> Iterator[tuple[Syntax | None, Syntax]]:
    """Yield the name and the declaration of each parameter. One declaration may have several names, or none."""
    for declaration in get_children(parameters):
        names = [name for name in declaration.children_by_field_name("name") if name.is_named]
        yield from [(name, declaration) for name in names] if names else [(None, declaration)]


def _falls_through(case: Syntax) -> bool:
    statements = get_children(next(reversed(get_children(case)), None))
    return bool(statements) and statements[-1].type == "fallthrough_statement"
