"""The syntax of Go's string literals."""

from auditor.frontends.named_literals import LiteralSyntax

SYNTAX = LiteralSyntax(
    statement_start=rb"^(?:func|var|const|type) ",
    strings=frozenset({"interpreted_string_literal", "raw_string_literal"}),
    wrappers=frozenset({"parenthesized_expression", "type_conversion_expression", "literal_element"}),
    operations=frozenset({"binary_expression"}),
    sequences=frozenset({"expression_list"}),
    bindings={
        "const_spec": "name",
        "var_spec": "name",
        "short_var_declaration": "left",
        "assignment_statement": "left",
        "keyed_element": "key",
    },
    argument_lists=frozenset({"argument_list"}),
    converters=frozenset({"String", "string"}),
    environment_functions=frozenset({"os.Getenv", "os.Setenv"}),
)
