"""A search for the uses of a variable may skip only the functions whose IR has none."""

import random

import pytest

from auditor.ir.nodes import Function
from tests.dataflow.support import create_engine
from tests.frontends.test_outline import LANGUAGES, PADDING, generate_statements

NON_USES = [
    "a.target(); a?.target;",
    "x = { target: 1, target() {} };",
    "x = 'target' + \"a/target\" + `${a} target-${b}`;",
    "/* target; */ // target;\n",
    "x = /target/; y = (a + b) / 2 + 'target';",
    "let target = 1; f(target);",
    "{ const target = 1; f(() => target); }",
    "for (const target of f(a)) { f(target); }",
    "f((a, target) => { f(target); });",
    "f(({ a, target }) => { f(target); });",
    "f(function (...target) { f(target); });",
    "try {} catch (target) { f(target); }",
    "class A { async m(target = 1) { f(target); } }",
]
USES = [
    "f(...target);",
    "x = { target };",
    "x = a ? target : b;",
    "x = a ? // b,\n target : c;",
    "x = `a ${target} b`;",
    "x = `${{ a: '`' }.a}` + target + `}`;",
    "x = a / target / b;",
    "x = (a) / target / b;",
    "x = a /* b */ / target / c;",
    "x = a++ / target / b;",
    "x = {} / target / b;",
    "if (a) /'/.exec(b), target, /'/.exec(b);",
    "x = a < b, target, c > d;",
    "{ let target; } f(target);",
    "for (let target of a) { f(target); } f(target);",
    "for (let target of a) f(target); f(target);",
    "f(target => target, target);",
    "f((target) => 1, target);",
    "f((a = target) => {});",
    "f((a = { target }) => {});",
    "f(function (target) {}, target);",
    "if (a, target) {}",
    "while (target) {}",
    "f(target)\n{}",
    "class A extends mix(target) {}",
    "if (a, // f(\n target) {}",
    "switch (a) { case target: }",
    "target = 1;",
]
USES_BY_FILE = {
    "a.js": [*USES, "x = <p>don't {target} won't</p>;", "return <a>http://a {target}</a>\n;"],
    "a.ts": [*USES, "x = a! / target / b;", "f((a: target) => {});", "declare const target: A; f(target);"],
}


def find_uses(name, body, *, prefilter):
    """Return the offsets of the uses of the module's `target` in `body`, and the function that has that body."""
    source = f"let target;\nfunction outer() {{{PADDING * 2}\n{body}}}"
    program = create_engine({name: source}, prefilter=prefilter).program
    outer: Function = program.load_module(name).top_level.lowered.functions[0]
    variable = outer.enclosing_scope.variables["target"]
    nodes = [*program.find_references(variable), *program.find_definitions(variable)[1:]]
    return [node.start for node in nodes], outer


@pytest.mark.parametrize("statement", NON_USES)
def test_function_without_a_use_is_not_lowered(statement):
    offsets, outer = find_uses("a.js", statement, prefilter=True)
    assert outer.lowered is None
    assert offsets == find_uses("a.js", statement, prefilter=False)[0] == []


@pytest.mark.parametrize(("name", "statement"), [(name, use) for name, uses in USES_BY_FILE.items() for use in uses])
def test_use_is_found(name, statement):
    assert len(find_uses(name, statement, prefilter=True)[0]) == 1


@pytest.mark.parametrize("name", LANGUAGES)
@pytest.mark.parametrize("seed", range(20))
def test_generated_function_has_the_same_uses(name, seed):
    generator = random.Random(seed)
    statements = NON_USES + generator.sample(USES_BY_FILE[name], 4)
    templates = LANGUAGES[name] + [f"f(() => {{{statement} @}});" for statement in statements]
    body = generate_statements(generator, templates, 3).replace("\0", "@")
    assert find_uses(name, body, prefilter=True)[0] == find_uses(name, body, prefilter=False)[0]


def test_commonjs_export_is_used_as_a_member():
    source = f"exports.target = 1;\nfunction outer() {{{PADDING * 2} f(exports.target); }}"
    program = create_engine({"a.js": source}).program
    assert len(program.find_references(program.load_module("a.js").exports["target"])) == 1
