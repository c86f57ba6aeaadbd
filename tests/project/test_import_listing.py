import ast
from pathlib import Path

import pytest

import auditor
from auditor.frontends.go import imports as go
from auditor.frontends.javascript import imports as javascript
from auditor.frontends.python import imports as python
from auditor.frontends.rust import imports as rust


def list_specifiers(language, source):
    return [statement.specifier for statement in language.list_imports(source.encode())]


def test_python_listing_equals_ast_on_own_source():
    for path in Path(auditor.__file__).parent.rglob("*.py"):
        data, expected = path.read_bytes(), set()
        for node in ast.walk(ast.parse(data)):
            if isinstance(node, ast.Import):
                expected |= {(alias.name, ()) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                expected.add(("." * node.level + (node.module or ""), tuple(alias.name for alias in node.names)))
        statements = [item for item in python.list_imports(data) if not data.startswith(b"import_module", item.start)]
        assert {(statement.specifier, statement.names) for statement in statements} == expected, path


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("lazy import a.b as c, d\nlazy from .e import f", ["a.b", "d", ".e"]),
        ("x = 1; import a\nif x: import b\r\nfrom c \\\r\n  import d", ["a", "b", "c"]),
        ("from.import a", ["."]),
        ('importlib.import_module("a.b")\n__import__("c")\nimport_module(".e", "d")', ["a.b", "c", "d.e"]),
        ('import_module(name)\nimport_module("a." + name)\nreimport = 1', []),
        ('"""\nimport a\n"""\n# import b\nx = "; import c"\ny = \'"""\'\nimport d', ["d"]),
        ("x = 'unterminated\nimport a", ["a"]),
    ],
)
def test_python_lists_imports(source, expected):
    assert list_specifiers(python, source) == expected


def test_python_reads_parenthesized_names():
    (statement,) = python.list_imports(b"from a import (\n  b as c,  # (d)\n  e,\n)\n")
    assert statement.names == ("b", "e")


def test_python_flags_type_only_and_optional_imports():
    source = b"if t.TYPE_CHECKING:\n  import a\n  import b\nelse:\n  import c\ntry:\n  import d\nfinally: import e"
    assert [(item.is_type_only, item.is_optional) for item in python.list_imports(source)] == [
        (True, False),
        (True, False),
        (False, False),
        (False, True),
        (False, False),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('import a, {\n b,\n} from "a"; import * as c from \'c\'; import "d"', ["a", "c", "d"]),
        ('import{a}from"a";export*from"b";export{c}from"c";export * as d from "d"', ["a", "b", "c", "d"]),
        ('import a = require("a"); await import(/* chunk */ `b`); __require("c")', ["a", "b", "c"]),
        ('import(`./${name}`); require("./" + name); loader.import("a"); export { b }; "c"', []),
        ('// import "a"\n/* require("b") */ x = "import(\'c\')"; import "d"', ["d"]),
        ('x = `${y ? `\nimport "a"` : "}"}\nimport "b"`; import "c"', ["c"]),
        ('x = y.replace(/[`"]/g, ""); z = 1 / 2; import "a"', ["a"]),
    ],
)
def test_javascript_lists_imports(source, expected):
    assert list_specifiers(javascript, source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('import type { A } from "a"', True),
        ('import { type A, type B as C } from "a"', True),
        ('export type * from "a"', True),
        ('let a: import("a").A', True),
        ('import { type A, b } from "a"', False),
        ('import b, { type A } from "a"', False),
        ('import type from "a"', False),
        ('import("a").then(run)', False),
    ],
)
def test_javascript_flags_type_only_import(source, expected):
    (statement,) = javascript.list_imports(source.encode())
    assert statement.is_type_only is expected


def test_go_lists_imports():
    source = '// import "x"\npackage a\nimport "b"\nimport (\n\t_ "c" // "y"\n\td "e/f"\n)\nvar g = "h"'
    assert list_specifiers(go, source) == [".", "b", "c", "e/f"]


def test_rust_lists_imports_outside_test_code():
    source = """
    use a::{self, b::{c as d, e::*}}; // use x;
    const TEXT: &str = r#"" mod y; "#;
    fn f<'a>(c: &'a str) -> char { '{' }
    #[cfg(test)]
    mod tests { use z::Z; fn g() {} }
    mod inner { use super::h; pub mod i; }
    extern crate j;
    """
    expected = ["a::self", "a::b::c", "a::b::e", "self::inner::super::h", "self::inner::i", "j"]
    assert list_specifiers(rust, source) == expected
