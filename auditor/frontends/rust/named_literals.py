"""The syntax of Rust's string literals."""

from auditor.frontends.named_literals import LiteralSyntax

SYNTAX = LiteralSyntax(
    statement_start=rb"^[ \t]*(?:pub(?:\(\w+\))? )?(?:async fn|fn|const|static|impl) ",
    test_block_start=rb"^#\[cfg\(test\)\]\s+mod \w+ \{",
    strings=frozenset({"string_literal", "raw_string_literal"}),
    wrappers=frozenset({"parenthesized_expression", "reference_expression", "closure_expression"}),
    collections=frozenset({"array_expression"}),
    operations=frozenset({"binary_expression"}),
    sequences=frozenset({"tuple_expression", "tuple_pattern"}),
    bindings={
        "const_item": "name",
        "static_item": "name",
        "let_declaration": "pattern",
        "assignment_expression": "left",
        "field_initializer": "field",
    },
    argument_lists=frozenset({"arguments"}),
    converters=frozenset({
        "Some", "String::from", "SecretString::from", "SecretString::new", "as_bytes", "into", "to_owned", "to_string",
        "unwrap_or", "unwrap_or_else",
    }),
    environment_functions=frozenset({"env::var", "std::env::var", "env::set_var", "std::env::set_var"}),
)  # fmt: skip
