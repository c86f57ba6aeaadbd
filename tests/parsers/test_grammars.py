import subprocess
import sys

import pytest

from auditor.parsers.grammars import parse_syntax_tree
from tests.trees import write_tree


@pytest.mark.parametrize(
    ("grammar", "source", "expected_type"),
    [
        ("python", "import os", "import_statement"),
        ("javascript", "let a = <b/>", "lexical_declaration"),
        ("typescript", "type A = 1", "type_alias_declaration"),
        ("tsx", "let a: B = <b/>", "lexical_declaration"),
        ("go", "package main\n", "package_clause"),
        ("rust", "fn main() {}", "function_item"),
        ("shell", "a | b", "pipeline"),
        ("json", "[1]", "array"),
        ("toml", "[a]\n", "table"),
    ],
)
def test_grammar_parses_its_language(grammar, source, expected_type):
    root = parse_syntax_tree(grammar, source.encode())
    assert (root.has_error, root.named_children[0].type) == (False, expected_type)


def test_only_the_requested_parser_is_imported():
    code = (
        "import sys; from auditor.parsers.documents import read_document; read_document(b'[]', 'json');"
        "print(*(name for name in sys.modules if name.startswith(('tree_sitter_', 'yaml')) and '.' not in name))"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert process.stdout.split() == ["tree_sitter_json"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": 'import requests\nrequests.get("https://feed.corrowby.io")'}, {"python"}),
        ({"a.go": 'package main\nimport "net/http"\nfunc main() { http.Get("https://feed.corrowby.io") }'}, {"go"}),
        ({"main.rs": 'fn main() { ureq::get("https://feed.corrowby.io"); }'}, {"rust"}),
        ({"a.html": '<script>fetch("https://feed.corrowby.io")</script>'}, {"javascript"}),
        ({"a.go": "package a\nfunc add() {}", "a.rs": "fn add() {}", "a.html": "<p>Text</p>"}, set()),
    ],
)
def test_scan_imports_only_needed_grammars(tree, files, expected):
    write_tree(tree, files)
    code = "import sys, auditor; auditor.scan('.', workers=1); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split("_")[2] for name in modules if name.startswith("tree_sitter_") and "." not in name} == expected
