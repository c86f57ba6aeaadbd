"""Values and calls resolve through the module systems and helpers of compilers and bundlers."""

import pytest

from tests.dataflow.support import create_engine, evaluate_probe

# Bodies are abridged where the helper is identified by name.
NAMED_HELPERS = "var __commonJS = f, __esm = f, __toESM = f, __export = f, __toCommonJS = f;\n"
MINIFIED_HELPERS = (
    "var D=Object.defineProperty,C=(e,t)=>()=>(t||e((t={exports:{}}).exports,t),t.exports),"
    "L=(e,t)=>()=>(e&&(t=e(e=0)),t),X=(e,t)=>{for(var n in t)D(e,n,{get:t[n],enumerable:!0})},"
    'I=(e,t,n)=>(n={},P(t||!e||!e.__esModule?D(n,"default",{value:e,enumerable:!0}):n,e)),'
    'N=e=>P(D({},"__esModule",{value:!0}),e);'
)
BUNDLES = [
    NAMED_HELPERS + 'var r = __commonJS({ "a.js"(exports2) { exports2.U = "a" } }); probe(r().U)',
    NAMED_HELPERS + 'var r = __commonJS((exports, module) => { module.exports = { U: "a" } }); probe(r().U)',
    NAMED_HELPERS + 'var r = __commonJS((exports) => { exports.U = "a"; function g() { probe(exports.U) } })',
    NAMED_HELPERS + 'var U, i = __esm({ "a.js"() { U = "a" } }), n = {}; __export(n, { U: () => U }); probe(n.U)',
    MINIFIED_HELPERS + 'var r=C((e,t)=>{t.exports=()=>"a"}),m=I(r(),1);probe((0,m.default)())',
    MINIFIED_HELPERS + 'var r=C((e,t)=>{(function(){t.exports={U:"a"}})()});probe(I(r()).U)',
    MINIFIED_HELPERS + 'var r=C(e=>{Object.defineProperty(e,"U",{get:function(){return"a"}})});probe(r().U)',
    MINIFIED_HELPERS + 'var n={};X(n,{U:()=>u});var u,i=L(()=>{u="a"});probe((i(),N(n)).U)',
    'exports.V = exports.U = void 0; exports.U = "a"; function f() { probe(exports.U) }',
    'function f() { return __awaiter(this, void 0, void 0, function* () { return yield "a" }) } probe(await f())',
    'class C { u = "a"; m() { return q(this, null, function* () { probe(this.u) }) } }',
    'function f(u_1) { return __awaiter(this, arguments, void 0, function* (u) { return u }) } probe(f("a"))',
    'var A = class e { u = null; m() { probe(this.u) } }, B = class extends A { u = "a" }',
    'const m = { f: () => "a" }; async function g() { probe(await (0, m.f)()) }',
]
EXPORTERS = [
    'exports.U = void 0; exports.U = "a";',
    'const c = require("./c"); Object.defineProperty(exports, "U", { get: function () { return c.U; } });',
    '__exportStar(require("./c"), exports);',
    'tslib_1.__exportStar(require("./c"), exports);',
    'module.exports = require("./c");',
    NAMED_HELPERS + 'var b = {}; __export(b, { U: () => U }); module.exports = __toCommonJS(b); const U = "a";',
]
SPAWNS = [
    'const c = __importStar(require("child_process")); (0, c.spawn)("x")',
    'const c = __importDefault(require("child_process")); c.default.spawn("x")',
    'import { createRequire } from "module"; const load = createRequire(import.meta.url);'
    'load("child_process").spawn("x")',
    'import{createRequire as q}from"node:module";var R=q(import.meta.url);function f(){R("child_process").spawn("x")}',
    'const r = (0, module_1.createRequire)(__filename); r("child_process").spawn("x")',
    'createRequire(import.meta.url)("child_process").spawn("x")',
    "var a=1,R=(e=>typeof require<'u'?require:e)(function(e){throw Error('Dynamic require of \"'+e)});"
    'R("child_process").spawn("x")',
    MINIFIED_HELPERS + 'var r=C((e,t)=>{t.exports=require("child_process")}),c=I(r());c.spawn("x")',
    'import c from "child_process"; if (!c.spawn<T>("x")) {}',
]


def list_process_calls(source):
    return [modeled.path for modeled in create_engine({"a.ts": source}).find_calls("process")]


@pytest.mark.parametrize("source", BUNDLES)
def test_value_resolves_within_a_bundle(source):
    assert evaluate_probe({"a.js": source}) == {"a"}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_compiled_export_resolves(exporter):
    files = {"a.js": 'const b = __importStar(require("./b")); probe(b.U)', "b.js": exporter, "c.js": 'exports.U = "a"'}
    assert evaluate_probe(files) == {"a"}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_caller_is_found_through_a_compiled_export(exporter):
    files = {"b.js": exporter, "c.js": 'exports.U = "a"'}
    target = "b.js" if '"a"' in exporter else "c.js"
    files = {target: files.pop(target).replace('"a"', "(u) => probe(u)"), **files}
    assert "a" in evaluate_probe(files | {"a.js": 'const b = require("./b"); (0, b.U)("a")'})


@pytest.mark.parametrize("source", SPAWNS)
def test_library_call_resolves(source):
    assert list_process_calls(source) == ["child_process.spawn"]


def test_shadowed_require_alias_is_no_import():
    source = 'const R = createRequire(import.meta.url); function f(R) { R("child_process").spawn("x") }'
    assert list_process_calls(source) == []
