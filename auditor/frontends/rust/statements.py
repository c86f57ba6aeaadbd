"""Lowers Rust files, items, functions and blocks."""

import re
import string
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import structs
from tree_sitter import Node as Syntax

from auditor.frontends.compiled import is_settings_type
from auditor.frontends.lowering import get_children, get_first_child, handles
from auditor.frontends.rust.conditional_items import TEST_ATTRIBUTE
from auditor.frontends.rust.expressions import ExpressionLowering
from auditor.frontends.rust.macros import Tokens, split_tokens
from auditor.frontends.rust.paths import VARIANT_TEST, Context, to_kebab_case
from auditor.ir.builder import Builder, link
from auditor.ir.nodes import Body, Class, Constant, Function, Module, Node, Opaque, Parameter, Variable
from auditor.parsers.content import Content
from auditor.parsers.grammars import parse_syntax_tree

HAS_QUALIFIED_PATHS = True
_QUALIFIER = re.compile(rb"(?<![\w:])(?:::)?(\w++(?:::\w++)*+)::\Z")
_MAX_QUALIFIER_LENGTH = 200
_PATH_BYTES = f"{string.ascii_letters}{string.digits}_:".encode()
# After a type's name: a literal, a variant with a payload, the rest of an `impl` header, or an alias.
_CONSTRUCTION_SUFFIX = re.compile(rb"(?:::[A-Z]\w*+|<[^<>]{0,200}+>)?\s*+(?:[{(]|::<|where\b|as\b)")
_IMPLEMENTED_TYPE = re.compile(rb"impl\b(?:<[^{;]{0,200}?>)?\s(?:[^{;]{0,200}?\sfor\s)?\s*+(?:\w++::)*+(\w++)")
_DECLARED_TYPE = re.compile(rb"(?:struct|enum) (\w++)")
_FALLBACK_VARIANTS = [
    re.compile(prefix + rb"(?:\w++::)++(\w++)") for prefix in (rb"unwrap_or\w*+\([\s|&{]*+", rb"None => ")
]
_OPTIONAL_RESULT = re.compile(r"Result<\s*Option<")
# The order of lowering. Items are visible in their whole block, and an `impl` needs its type.
_ITEM_ORDER = {
    "use_declaration": 0, "extern_crate_declaration": 0, "struct_item": 1, "enum_item": 1, "trait_item": 1,
    "type_item": 1, "mod_item": 1, "function_item": 1, "const_item": 1, "static_item": 1, "impl_item": 2,
}  # fmt: skip
_STATEMENT_ORDER = 3
_BUILT_IN_ATTRIBUTES = frozenset({
    "allow", "cfg", "cfg_attr", "cold", "deny", "deprecated", "doc", "expect", "inline", "must_use", "track_caller",
    "warn",
})  # fmt: skip
_PARSER_DERIVES = frozenset({"Parser", "Args", "Subcommand"})

# The items of the attributes of a declaration, by attribute name.
type Attributes = dict[str, list[Tokens]]


def create_module(content: Content, *, uses_shortcuts: bool) -> Module:
    return Module(content, "rust", _lower_module)


def get_submodule_specifier(specifier: str, name: str) -> str | None:
    return f"{specifier}::{name}"


def get_access_path(specifier: str) -> str:
    return specifier.replace("::", ".")


def find_qualifier(data: bytes, start: int) -> str:
    is_qualified = data[start - 2 : start] == b"::"
    match = _QUALIFIER.search(data[max(start - _MAX_QUALIFIER_LENGTH, 0) : start]) if is_qualified else None
    return match[1].decode() if match else ""


def may_construct(length: int, data: bytes, end: int) -> bool:
    start = end - length
    prefix = data[max(start - _MAX_QUALIFIER_LENGTH, 0) : start].rstrip(_PATH_BYTES).rstrip()
    if prefix.endswith((b"->", b"->&", b"-> &")):
        return False
    return prefix.endswith((b"=", b" for", b"impl")) or _CONSTRUCTION_SUFFIX.match(data, end) is not None


def list_extended_types(data: bytes) -> set[bytes]:
    implemented = set(_IMPLEMENTED_TYPE.findall(data))
    return implemented and implemented - set(_DECLARED_TYPE.findall(data))


def _lower_module(function: Function) -> Body:
    data = function.owner_module.content.data
    fallbacks = frozenset(name.decode() for pattern in _FALLBACK_VARIANTS for name in pattern.findall(data))
    lowering = _StatementLowering(function, Context(fallback_variants=fallbacks))
    # Test code, which is usually last, has been replaced by spaces.
    root = parse_syntax_tree("rust", data[: len(data.rstrip()) + 1])
    lowering.lower_module_items(root, ())
    return lowering.finish(root)


def _lower_function(syntax: Syntax, context: Context, function: Function) -> Body:
    lowering, result_type = _StatementLowering(function, context), syntax.child_by_field_name("return_type")
    lowering.body.return_annotation = lowering.lower_type(result_type)
    lowering.returns_optional = result_type is None or bool(_OPTIONAL_RESULT.search(lowering.get_text(result_type)))
    parameters = syntax.child_by_field_name("parameters")
    for parameter in parameters.children if parameters else ():
        lowering.lower_parameter(parameter)
    body = get_children(syntax)[-1] if syntax.type == "async_block" else syntax.child_by_field_name("body")
    value = lowering.lower(body)
    if not lowering.is_terminated:
        lowering.add_return(syntax, value)
    return lowering.finish(syntax)


def _construct(extent: Syntax, type_name: str, builder: Builder) -> Node:
    return builder.create_call(extent, builder.create_name(extent, type_name), [])


def _test_variant(extent: Syntax, is_subcommand: bool, builder: Builder) -> Node:
    """Lower the body of `VARIANT_TEST`, whose parameter is the name of the variant on the command line."""
    if not is_subcommand:
        return builder.create(Opaque, extent, [])
    parameter = Parameter(extent.start_byte, extent.end_byte, builder.guard, "", 0)
    builder.body.parameters.append(parameter)
    subcommand = builder.create_member(extent, builder.create_name(extent, "clap"), "subcommand")
    return builder.create_operation(extent, "==", [builder.create_call(extent, subcommand, []), parameter])


class _StatementLowering(ExpressionLowering):
    # Those of the item that is being lowered.
    _attributes: tuple[Syntax, ...] = ()

    # Blocks

    def _iterate_members(self, syntax: Syntax | None) -> Iterator[tuple[Syntax, tuple[Syntax, ...]]]:
        """Yield each child that is not test code, with its attributes."""
        attributes: list[Syntax] = []
        for child in get_children(syntax):
            if child.type == "attribute_item":
                attributes.append(child)
                continue
            if not any(TEST_ATTRIBUTE.match(self.data, item.start_byte) for item in attributes):
                yield child, tuple(attributes)
            attributes = []

    def _lower_members(self, syntax: Syntax | None) -> Node | None:
        """Lower the items and statements of `syntax`, and return the value of its final expression."""
        results: list[Node] = []
        members = sorted(
            self._iterate_members(syntax), key=lambda item: _ITEM_ORDER.get(item[0].type, _STATEMENT_ORDER)
        )
        for child, self._attributes in members:
            if child.has_error:
                self.body.error_spans.append((child.start_byte, child.end_byte))
            is_statement = child.type == "expression_statement"
            lower_child = partial(self.lower, get_first_child(child) if is_statement else child)
            is_conditional = any(self.data.startswith(b"#[cfg(", item.start_byte) for item in self._attributes)
            if is_conditional and child.type not in (*_ITEM_ORDER, "let_declaration"):
                value = self.add_branch(None, lower_child, partial(self.create_no_value, child))[0]
            else:
                value, results = lower_child(), []
            results += [] if self.data[child.end_byte - 1 : child.end_byte] == b";" else [value]
        return self.combine(syntax, "either", results) if syntax and results else None

    @handles("block", "ERROR")
    def lower_block(self, syntax: Syntax) -> Node | None:
        with self.enter_scope(self.scope if syntax.is_error else None):
            if syntax.children and syntax.children[0].type == "label":
                # A `break` can leave a labeled block.
                with self.enter_loop():
                    return self._lower_members(syntax)
            value = self._lower_members(syntax)
            return self.create_no_value(syntax) if self.is_terminated else value

    def lower_module_items(self, body: Syntax, inline_path: tuple[str, ...]) -> None:
        names = (child.child_by_field_name("name") for child in body.named_children if child.type == "mod_item")
        outer, module_names = self.context, frozenset(self.get_identifier(name) for name in names if name)
        self.context = structs.replace(outer, inline_path=inline_path, module_names=module_names)
        self._lower_members(body)
        self.context = outer

    @handles("mod_item")
    def lower_module(self, syntax: Syntax) -> None:
        name, body = (
            self.get_identifier(syntax.child_by_field_name("name") or syntax),
            syntax.child_by_field_name("body"),
        )
        if body is None:
            self.create_import(syntax, self.get_specifier([name]))
        else:
            self.lower_module_items(body, (*self.context.inline_path, name))
        self.context = structs.replace(self.context, module_names=self.context.module_names | {name})

    # Items

    def _declare(self, item: Syntax, name: Syntax) -> Variable:
        is_public = self.get_text(item.children[0]) == "pub"
        return self.declare_item(self.get_identifier(name), is_public=is_public)

    def _bind_item(self, item: Syntax, value: Node | None, annotation: Node | None = None) -> None:
        name = item.child_by_field_name("name") or item
        self.assign(name, self._declare(item, name), value, annotation)

    @handles("use_declaration")
    def lower_use(self, syntax: Syntax) -> None:
        pending: list[tuple[list[Syntax], Syntax | None]] = [([], syntax.child_by_field_name("argument"))]
        for prefix, tree in pending:
            if tree is None:
                continue
            if tree.type in ("use_list", "scoped_use_list"):
                segments = prefix + self.list_segments(tree.child_by_field_name("path"))
                pending += ((segments, item) for item in get_children(tree.child_by_field_name("list") or tree))
            elif tree.type == "use_wildcard":
                self._import_all(syntax, prefix + self.list_segments(get_first_child(tree)))
            else:
                segments = prefix + self.list_segments(
                    tree.child_by_field_name("path") if tree.type == "use_as_clause" else tree
                )
                segments = segments[:-1] if prefix and segments[-1].type == "self" else segments
                name = tree.child_by_field_name("alias") or segments[-1]
                is_own_root = self.get_text(name) == self.get_text(segments[0])
                if len(segments) > 1 or not is_own_root:
                    value = self.create_path(segments, is_absolute=is_own_root)
                    self.assign(name, self._declare(syntax, name), value)

    def _import_all(self, syntax: Syntax, segments: list[Syntax]) -> None:
        if segments:
            node = self.create_import(syntax, self.get_specifier(list(map(self.get_identifier, segments))))
            self.module.wildcard_imports.append(node)
            # A submodule sees even a private import.
            self.module.wildcard_exports.append(node)

    @handles("extern_crate_declaration")
    def lower_extern_crate(self, syntax: Syntax) -> None:
        name, alias = syntax.child_by_field_name("name"), syntax.child_by_field_name("alias")
        if name and alias:
            self.assign(alias, self._declare(syntax, alias), self.create_path([name]))

    @handles("const_item", "static_item")
    def lower_constant(self, syntax: Syntax) -> None:
        self._bind_item(syntax, self.lower_field(syntax, "value"), self.lower_type(syntax.child_by_field_name("type")))

    @handles("type_item")
    def lower_alias(self, syntax: Syntax) -> None:
        self._bind_item(syntax, self.lower_type(syntax.child_by_field_name("type")))

    @handles("function_item")
    def lower_function_item(self, syntax: Syntax) -> None:
        self._bind_item(syntax, self._create_item_function(syntax, self._attributes))

    def _create_item_function(self, syntax: Syntax, attributes: tuple[Syntax, ...]) -> Function:
        decorators = list(self._lower_decorators(attributes))
        function = self.lower_function(syntax)
        function.decorators = decorators
        return link(function, decorators)

    def _lower_decorators(self, attributes: tuple[Syntax, ...]) -> Iterator[Node]:
        for attribute in filter(None, map(get_first_child, attributes)):
            segments = self.list_segments(get_first_child(attribute))
            if segments and self.get_text(segments[0]) not in _BUILT_IN_ATTRIBUTES:
                items = split_tokens(attribute.child_by_field_name("arguments"))
                literals = [self.lower_argument(item) for item in items if item[-1].type == "string_literal"]
                yield self.create_call(attribute, self.create_path(segments), literals)

    @handles("closure_expression")
    def lower_function(self, syntax: Syntax) -> Function:
        name = syntax.child_by_field_name("name")
        lower_body = partial(_lower_function, syntax, self.context)
        return self.create_function(syntax, self.get_identifier(name) if name else "", lower_body)

    @handles("async_block")
    def lower_async_block(self, syntax: Syntax) -> Node:
        """An async block has its own `return`, so it is a function that is called at once."""
        return self.create_call(syntax, self.lower_function(syntax), [])

    def lower_parameter(self, syntax: Syntax) -> None:
        pattern = syntax.child_by_field_name("pattern") or syntax
        if syntax.type == "self_parameter" or pattern.type == "self":
            self.declare("self").receiver_owner = self.function.owner
        elif (syntax.is_named and not syntax.is_extra and syntax.type != "attribute_item") or syntax.type == "_":
            parameter = self.add_parameter(pattern, self.get_text(pattern) if pattern.type == "identifier" else "")
            self.bind_pattern(pattern, parameter, self.lower_type(syntax.child_by_field_name("type")))

    # Types

    @handles("trait_item")
    def lower_trait(self, syntax: Syntax) -> None:
        name = syntax.child_by_field_name("name") or syntax
        definition = self.create_class(syntax, self.get_text(name), [], "")
        for base in filter(None, map(self.lower_type, get_children(syntax.child_by_field_name("bounds")))):
            self.add_base(definition, base)
        self._bind_item(syntax, definition)
        self._lower_associated_items(definition, name, syntax.child_by_field_name("body"))

    @handles("impl_item")
    def lower_impl(self, syntax: Syntax) -> None:
        written = syntax.child_by_field_name("type") or syntax
        segments = self.list_segments(written)
        name = self.get_text(segments[-1])
        variable = self.scope.variables.get(name) if len(segments) == 1 else None
        declared = variable.definitions[-1].value if variable and variable.definitions else None
        owner = declared if type(declared) is Class else self.create_extension(syntax, name, self.create_path(segments))
        if trait := syntax.child_by_field_name("trait"):
            self.add_base(owner, self.lower_path(trait))
        self._lower_associated_items(owner, written, syntax.child_by_field_name("body"))

    def _lower_associated_items(self, owner: Class, written_type: Syntax, body: Syntax | None) -> None:
        own_type = self.lower_path(written_type)
        with self.enter_scope():
            self.assign(written_type, self.declare_item("Self", is_public=False), own_type)
            for item, attributes in self._iterate_members(body):
                name = item.child_by_field_name("name") or item
                if item.type in ("function_item", "function_signature_item"):
                    method = self._create_item_function(item, attributes)
                    first = get_first_child(item.child_by_field_name("parameters"))
                    has_receiver = first is not None and re.search(r"\bself\b", self.get_text(first).partition(":")[0])
                    method.kind = "function" if has_receiver else "static"
                    self.add_method(owner, name, method)
                elif item.type == "const_item":
                    self.assign(name, self.declare(self.get_text(name), owner.members), self.lower_field(item, "value"))
                else:
                    self.lower(item if item.type == "macro_invocation" else None)

    @handles("struct_item", "enum_item")
    def lower_data_type(self, syntax: Syntax) -> None:
        name, body = syntax.child_by_field_name("name") or syntax, syntax.child_by_field_name("body")
        attributes, definition = (
            self._read_attributes(self._attributes),
            self.create_class(syntax, self.get_text(name), [], ""),
        )
        derives = {self.get_text(item[-1]) for item in attributes.get("derive", ())}
        self._bind_item(syntax, definition)
        if syntax.type == "struct_item":
            self._lower_fields(definition, body, derives)
        for variant, _ in self._iterate_members(body) if syntax.type == "enum_item" else ():
            variant_name, fields = variant.child_by_field_name("name") or variant, variant.child_by_field_name("body")
            if fields is None:
                variable = self.declare(self.get_text(variant_name), definition.members)
                self.assign(variant_name, variable, self.create_unknown(variant), self.lower_path(name))
            self._lower_fields(definition, fields, derives, self.get_text(variant_name))
        if syntax.type == "enum_item":
            is_subcommand = not derives.isdisjoint(_PARSER_DERIVES)
            self._add_generated_method(definition, name, VARIANT_TEST, partial(_test_variant, name, is_subcommand))
        generated = ["default"] * ("Default" in derives) + ["parse", "parse_from", "try_parse"] * ("Parser" in derives)
        for method_name in generated:
            self._add_generated_method(definition, name, method_name, partial(_construct, name, definition.name))

    def _add_generated_method(
        self, definition: Class, name: Syntax, method_name: str, lower_result: Callable[[Builder], Node]
    ) -> None:
        method = self.create_generated_function(name, method_name, lower_result)
        method.kind = "static"
        self.add_method(definition, name, method)

    def _lower_fields(
        self, definition: Class, fields: Syntax | None, derives: set[str], variant_name: str = ""
    ) -> None:
        members = [member for member in self._iterate_members(fields) if member[0].type != "visibility_modifier"]
        for index, (field, attributes) in enumerate(members):
            is_named = field.type == "field_declaration"
            written_type = (field.child_by_field_name("type") if is_named else None) or field
            name = (
                self.get_identifier(field.child_by_field_name("name") or field)
                if is_named
                else variant_name or str(index)
            )
            settings = self._read_attributes(attributes)
            value: Node | None
            if not derives.isdisjoint(_PARSER_DERIVES) and is_named:
                value = self._lower_parsed_field(field, name, self.get_text(written_type), settings)
            else:
                value = self._lower_field_default(definition, written_type, derives, settings)
            self.assign(field, self.declare(name, definition.members), value, self.lower_type(written_type))

    def _read_attributes(self, attributes: tuple[Syntax, ...]) -> Attributes:
        items: Attributes = {}
        for attribute in filter(None, map(get_first_child, attributes)):
            name = self.get_text(get_first_child(attribute) or attribute)
            value = attribute.child_by_field_name("value")
            arguments = [[value]] if value else split_tokens(attribute.child_by_field_name("arguments"))
            items.setdefault(name, []).extend(arguments)
        return items

    def _lower_field_default(
        self, owner: Class, written_type: Syntax, derives: set[str], attributes: Attributes
    ) -> Node | None:
        """Return the value of a field that no literal sets, or None if literals set it in every instance."""
        options = (item for name, items in attributes.items() if name != "serde" for item in items)
        written = [item[2:] for item in options if len(item) > 2 and self.get_text(item[0]).startswith("default")]
        # The default of a derive macro other than serde's.
        for tokens in (*attributes.get("default", ()), *written):
            return self.create_operation(
                tokens[0], "either", [self.lower_tokens(tokens), self.create_unknown(tokens[0])]
            )
        if derives.isdisjoint(("Default", "Deserialize")):
            return None
        defaults = [item for item in attributes.get("serde", ()) if self.get_text(item[0]) == "default"]
        if defaults and len(defaults[0]) > 1:
            function = self.create_name(defaults[0][-1], self.get_text(defaults[0][-1]).strip('"'))
            value: Node = self.create_call(defaults[0][-1], function, [])
            is_setting = is_settings_type(owner.name)
            return (
                value
                if is_setting
                else self.create_operation(written_type, "either", [value, self.create_unknown(written_type)])
            )
        text = self.get_text(written_type)
        if is_settings_type(owner.name) and (text == "bool" or text.startswith("Option<")):
            return self.create_constant(written_type, False if text == "bool" else None)
        return self.create_unknown(written_type)

    def _lower_parsed_field(self, field: Syntax, name: str, type_text: str, attributes: Attributes) -> Node:
        """Lower a field of a derived command-line parser to the library call that stands for it in the models."""
        items = [item for kind in ("arg", "clap", "command") for item in attributes.get(kind, ())]
        keys = {self.get_text(item[0]): item[2:] for item in items}
        written = next((keys[key] for key in ("default_value", "default_value_t") if keys.get(key)), None)
        is_flag, is_optional = type_text == "bool", type_text.startswith("Option<")
        if "flatten" in keys or "subcommand" in keys or not (written or is_flag or is_optional):
            return self.create_unknown(field)
        create_text = partial(Constant, field.start_byte, field.end_byte, self.guard)
        flag = self.lower_tokens(keys["long"]) if keys.get("long") else create_text(to_kebab_case(name))
        is_negated = any(self.get_text(token) == "SetFalse" for token in keys.get("action", ()))
        arguments = [flag, self.lower_tokens(written) if written else create_text(is_negated if is_flag else None)]
        if is_negated:
            arguments.append(self.create_entry(field, "action", self.lower_tokens(keys["action"])))
        if "env" in keys:
            variable = self.lower_tokens(keys["env"]) if keys["env"] else create_text(name.upper())
            arguments.append(self.create_entry(field, "envvar", variable))
        return self.create_call(field, self.create_member(field, self.create_name(field, "clap"), "arg"), arguments)

    @handles("inner_attribute_item", "empty_statement", "foreign_mod_item", "union_item", "label", "shebang")
    def skip_statement(self, syntax: Syntax) -> None:
        return None
