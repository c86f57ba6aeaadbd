"""The outline parse must give the same IR as a parse of the whole file."""

import gc
import random

import pytest
from tree_sitter import Node as Syntax

from auditor.frontends.javascript import blocks, outline
from auditor.ir.nodes import Call
from auditor.parsers import grammars
from tests.frontends.support import create_module, lower_functions, serialize_module

PADDING = 'log("text that makes this block large enough to be skipped");'
# Each holds a brace, quote or slash that the scanner could misread. `@` stands for nested statements.
STATEMENTS = [
    "function f(a, b = () => {@}) {@}",
    "var g = async (a) => {@}, h = function* () {@};",
    "(function(){@})();",
    "!function(){@}();",
    "class A extends mix(B) { static async m() {@} get x() {@} #p = () => {@}; static {@} }",
    "B = class { m() {@} C = class { n() {@} } }; D = class {};",
    "x = { m() {@}, 'n': function () {@}, async *[k]() {@} };",
    "if (a) {@} else {@}",
    "try {@} catch (e) {@} finally {@}",
    "switch (a) { /* first */ case 1: {@} default: @ }",
    "for (const a of [{}]) {@}",
    "if (f({ a() {@} })) var z = 1;",
    's = "}" + \'{"\' + "\\"}";',
    "t = `} ${ { a() {@} }.a } \\` ${`${b}{`} $ {`;",
    "r = /[/}'\"]\\/{/g; q = a / b / c; u = (a) / 2 / (b); i++ / 2;",
    "if (a) /'}/.test(b);",
    "function n(a) {@return!/\\.{'/.test(a)}",
    "l = [ // it's {\n  /}/,\n  a\n  / 2 ];",
    "/* } ' */ // `{\n",
    "é = 'ü';",
]
TYPED_STATEMENTS = [
    "function t<T>(a: T): Promise<{ a: T }> {@}",
    "function u(): Map<string, T[]> {@}",
    "type F = () => { aLongPropertyName: string; anotherLongPropertyName: number };",
    "namespace N {@}",
    "class D { constructor(private a: string) {@} @wrap() m(): void {@} }".replace("@wrap", "\0wrap"),
    "v = a! / 2 / b;",
]
JSX_STATEMENTS = ["e = <p a='}'>Don't {a.map((b) => {@})} <br />\n</p>;"]
LANGUAGES = {"a.js": STATEMENTS + JSX_STATEMENTS, "a.ts": STATEMENTS + TYPED_STATEMENTS}


def generate_statements(generator, templates, depth):
    statements = []
    for template in generator.choices(templates, k=generator.randint(1, 3)) if depth else ():
        first, *rest = template.split("@")
        statements += [first, *(generate_statements(generator, templates, depth - 1) + part for part in rest)]
    return PADDING + generator.choice(["", "\n", "\r\n"]).join(["", "".join(statements), ""])


def list_called_names(name, source):
    bodies = [function.lowered for function in lower_functions(create_module(name, source.encode()))]
    nodes = (node for body in bodies for nodes in body.references.values() for node in nodes)
    return {node.parent.name for node in nodes if type(node.parent) is Call and node.parent.callee is node}


def assert_equivalent(name, source):
    module = create_module(name, source)
    assert serialize_module(module) == serialize_module(create_module(name, source, uses_shortcuts=False))
    return module


@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.parametrize("seed", range(12))
def test_generated_script_has_the_same_ir(name, seed, monkeypatch):
    monkeypatch.setattr(blocks, "CHUNK_SIZE", 100)
    monkeypatch.setattr(grammars, "_MAX_RANGE_COUNT", 3)
    source = generate_statements(random.Random(seed), LANGUAGES[name], 3).replace("\0", "@").encode()
    module = assert_equivalent(name, source)
    assert not any(function.lowered.error_spans for function in lower_functions(module))


@pytest.mark.parametrize("statement", STATEMENTS + TYPED_STATEMENTS + JSX_STATEMENTS)
def test_scanner_finds_the_end_of_a_function(statement):
    source = f"function f(){{{PADDING}{statement.replace('@', PADDING)}}}".encode()
    assert blocks.scan_blocks(source).ends[len("function f(){")] == len(source) - 1


def test_python_has_the_same_ir_for_calls():
    source = b'import os\nclass A:\n    def m(self, a="x"):\n        os.system(a)\n\ndef f():\n    return A().m()\n'
    modules = [create_module("a.py", source, uses_shortcuts=flag) for flag in (True, False)]
    skipped, whole = ([(f.name, sorted(f.lowered.references)) for f in lower_functions(m)] for m in modules)
    assert skipped == whole


def test_bundle_is_parsed_in_small_pieces(monkeypatch):
    sizes = []

    def record_parse(name, data, spans=(), offset=0):
        sizes.append(sum(end - start for start, end in spans) or len(data))
        return grammars.parse_syntax_tree(name, data, spans, offset)

    monkeypatch.setattr(outline, "parse_syntax_tree", record_parse)
    modules = "".join(f"var m{index}=wrap((e,m)=>{{{PADDING * 10}}});" for index in range(1000))
    source = f"(()=>{{{modules}}})();".encode()
    top_level = create_module("a.js", source).top_level
    (wrapper,) = top_level.lower_body(top_level).functions
    assert len(wrapper.lower_body(wrapper).functions) == 1000
    assert sum(sizes) < len(source) / 10
    assert max(sizes) < len(source) / 100


@pytest.mark.parametrize("broken", ["a = = 1;", "if (a {", "a = `", "}", "{", "x = 'a;\n", "a = (/[;\n"])
def test_syntax_error_gives_the_same_ir_and_keeps_earlier_functions(broken):
    source = f"function f() {{{PADDING} before() }}\nfunction g() {{{PADDING}{broken}}}\nfunction h() {{{PADDING}}}"
    module = assert_equivalent("a.js", source.encode())
    assert any(function.lowered.error_spans for function in lower_functions(module))
    assert "before" in list_called_names("a.js", source)


@pytest.mark.parametrize(
    "source",
    [
        'const m = await probe<typeof import("m")>();',
        'let entries: import("node:fs").Dirent[] = probe();',
        "const A = styled.div<{ a: boolean }>`color: ${probe()}`;",
        'export type * from "./a"; probe();',
        'export { a } from "./a.json" with { type: "json" }; probe();',
        "interface A<in K, out V> { a: K }\nprobe();",
        "type A = {\n  name: string\n  in: string\n}\nprobe();",
        "interface A {\n  (a: string): B\n  <A, E>(a: A): E\n}\nprobe();",
        "const a = <p onClick={probe()}>Billing & usage</p>;",
        'probe("\0");',
    ],
)
def test_valid_typescript_that_the_grammar_rejects(source):
    assert grammars.parse_syntax_tree("tsx", source.encode()).has_error
    module = assert_equivalent("a.tsx", source.encode())
    assert not module.top_level.lowered.error_spans
    assert "probe" in list_called_names("a.tsx", source)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.js", "let a; function f() { try { g(() => 1) } catch { h() } }"),
        ("a.py", "def f():\n    try:\n        g(lambda: 1)\n    except A:\n        h()\n    except B:\n        h()\n"),
        ("a.py", "def f(a):\n    def g(): return a\n    match a:\n        case 1 | 2:\n            g()\n"),
    ],
)
def test_lowering_keeps_no_syntax_node(name, source):
    def count_syntax_nodes():
        return sum(type(item) is Syntax for owner in gc.get_objects(0) for item in gc.get_referents(owner))

    module = create_module(name, source.encode())
    gc.collect()
    gc.disable()
    try:
        functions = lower_functions(module)
        assert len(functions) == 3
        assert count_syntax_nodes() == 0
    finally:
        gc.enable()


def test_python_closures_have_the_same_ir():
    source = b"key = (lambda a:  # first\n    g(a))\nif key:\n    pass\nx = [lambda: lambda b=1: b]\n"
    assert_equivalent("a.py", source)
