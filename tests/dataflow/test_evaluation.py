import base64
import json
import random

import pytest

from tests.dataflow.support import evaluate_probe

PYTHON = [
    ('A = "a"\nprobe(A + "b" "c")', {"abc"}),
    ('def f(x):\n    probe(f"{{a}}{x}\\x62")', {"{a}?b"}),
    (r'probe(r"a\n" + "\141\u0062\N{DIGIT ONE}\d")', {r"a\nab1\d"}),
    ('probe("a" if flag else "b")', {"a", "b"}),
    ('import os\nprobe(os.getenv("X") or "a")', {"?", "a"}),
    ('import os\nprobe(os.environ.get("X", "a").rstrip("/"))', {"?", "a"}),
    ('probe(".".join(["a", "b"]))', {"a.b"}),
    ('probe("%s.%s" % ("a", "b"))', {"a.b"}),
    ('T = "{}.{name}.{0}"\nprobe(T.format("a", name="b"))', {"a.b.a"}),
    ('def f(x="a"):\n    probe(x)\nf("b")\nf(x="c")', {"b", "c"}),
    (
        'class C:\n    B = "a"\n    def __init__(self):\n        self.u = self.B + "b"\n'
        "    def m(self):\n        probe(self.u)",
        {"ab"},
    ),
    ('class C:\n    u = "field"\n    def m(self):\n        probe(u)\nu = "module"', {"module"}),
    ('from pydantic import Field\nclass C:\n    u: str = Field(default="a")\nprobe(C().u)', {"a"}),
    ('T = {"k": "a", "l": "b"}\nprobe(T["k"])', {"a"}),
    ('T = {"k": {"u": "a"}, "l": {"u": "b"}}\nprobe(T[key]["u"])', {"a", "b"}),
    ('for x in ("a", "b"):\n    probe(x)', {"a", "b"}),
    ('a, b = "x", "y"\nprobe(b)', {"y"}),
    ('U = None\ndef set():\n    global U\n    U = "a"\ndef other():\n    U = "no"\nprobe(U)', {"a"}),
    ('def u(h):\n    return "<" + h + ">"\nu("no")\nprobe(u(u("a")))', {"<<a>>"}),
    ('probe(bytes.fromhex("6162").decode())', {"ab"}),
    ('probe(urljoin("https://a/", "b"))', {"https://a//b"}),
    ("a = b\nb = a\nprobe(a)", {"?"}),
]
SCRIPT = [
    ('const A = "a"; probe(`${A}\\x62\\u{63}\\/`)', {"abc/"}),
    ('probe(config.base || (local ? "a" : "b"))', {"?", "a", "b"}),
    ('probe(process.env.X ?? "a")', {"?", "a"}),
    ('const T = Object.freeze({ k: { u: "a" } } as const); probe(T.k.u!)', {"a"}),
    ('const B = { u: "a" }; const { u: v, w = "b" } = { ...B }; probe(v + w)', {"ab"}),
    ('class C { private b = "a"; static S = "s"; m() { probe(this.b + C.S) } }', {"as"}),
    ('class C { url() { return "a" } m() { probe(this.url()) } }', {"a"}),
    ('let u; if (x) { u = "a" } else { u = "b" } probe(u)', {"a", "b"}),
    ('const u = "outer"; { const u = "inner"; } probe(u)', {"outer"}),
    ('const f = (h: string, p = "d") => `${h}/${p}`; probe(f("a"))', {"a/d"}),
    ('probe(["a", "b"].join("."))', {"a.b"}),
    ('probe(new URL("/p", "https://a").href)', {"https://a/p"}),
    ('probe(new URL("https://b", "https://a"))', {"https://b"}),
    ('probe(Buffer.from("YWI=", "base64").toString() + atob("Yw") + String.fromCharCode(100))', {"abcd"}),
    ('probe("a/".replace(/\\/$/, "").concat("X").replace("X", "b"))', {"a/b"}),
]
ACROSS_FILES = [
    {"app/main.py": "from .urls import U as V\nprobe(V)", "app/urls.py": 'U = "a"'},
    {"app/main.py": "from app import urls\nprobe(urls.U)", "app/__init__.py": "", "app/urls.py": 'U = "a"'},
    {"main.py": "import pkg.urls\nprobe(pkg.urls.U)", "pkg/__init__.py": "", "pkg/urls.py": 'U = "a"'},
    {"main.py": "from pkg import U\nprobe(U)", "pkg/__init__.py": "from .urls import *", "pkg/urls.py": 'U = "a"'},
    {
        "a.ts": 'import { U as V } from "./b.js"; probe(V)',
        "b.ts": 'export { W as U } from "./c"',
        "c/index.ts": 'export const W = "a"',
    },
    {
        "a.ts": 'import * as c from "./b"; probe(c.U)',
        "b.ts": 'export * from "./c"',
        "c.ts": 'const X = "a"; export { X as U }',
    },
    {"src/x/a.ts": 'import c from "@/b"; probe(c.u)', "src/b.ts": 'export default { u: "a" }'},
    {"a.js": 'const { U } = require("./b"); probe(U)', "b.js": 'module.exports = { U: "a" }'},
    {"a.js": 'probe(require("./b").f("a"))', "b.js": "exports.f = (x) => x"},
]


@pytest.mark.parametrize(("source", "values"), PYTHON)
def test_python(source, values):
    assert evaluate_probe({"main.py": source}) == values


@pytest.mark.parametrize(("source", "values"), SCRIPT)
def test_typescript(source, values):
    assert evaluate_probe({"main.ts": source}) == values


@pytest.mark.parametrize("files", ACROSS_FILES)
def test_across_files(files):
    assert evaluate_probe(files) - {"?"} == {"a"}


def test_exponential_and_cyclic_definitions_terminate():
    doubling = 'a0 = "x"\n' + "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(200)) + "probe(a200)"
    assert all(set(value) <= {"x", "?"} for value in evaluate_probe({"main.py": doubling}))
    assert evaluate_probe({"a.py": "from b import *\nfrom b import U\nprobe(U)", "b.py": "from a import *"}) == {"?"}


def obfuscate_text(text, generator, lines, is_python, depth=3):
    """An expression whose value is `text`, with the definitions that it needs added to `lines`."""
    if depth == 0 or len(text) < 2:
        return json.dumps(text)
    split_index = generator.randrange(1, len(text))
    left, right = (
        obfuscate_text(half, generator, lines, is_python, depth - 1)
        for half in (text[:split_index], text[split_index:])
    )
    name, second_name = f"v{len(lines)}", f"w{len(lines)}"
    encoded = base64.b64encode(text.encode()).decode()
    forms = (
        [
            ("", f"({left} + {right})"),
            ("", f'"".join([{left}, {right}])'),
            ("", f'("%s%s" % ({left}, {right}))'),
            ("", f'base64.b64decode("{encoded}").decode()'),
            (f"{name} = {left}\n{second_name} = {right}", f'f"{{{name}}}{{{second_name}}}"'),
            (f'{name} = {{"k": {left}}}', f'({name}["k"] + {right})'),
            (f"def {name}(p):\n    return {left} + p", f"{name}({right})"),
        ]
        if is_python
        else [
            ("", f"({left} + {right})"),
            ("", f'[{left}, {right}].join("")'),
            ("", f'Buffer.from("{text.encode().hex()}", "hex").toString()'),
            (f"const {name} = {left};", f"`${{{name}}}${{{right}}}`"),
            (f"const {name} = {{ k: {left} }};", f"{name}.k.concat({right})"),
            (f"function {name}(p) {{ return {left} + p; }}", f"{name}({right})"),
        ]
    )
    definition, expression = generator.choice(forms)
    lines.append(definition)
    return expression


@pytest.mark.parametrize("name", ["main.py", "main.ts"])
@pytest.mark.parametrize("seed", range(60))
def test_evaluation_recovers_an_obfuscated_string(name, seed):
    generator, lines = random.Random(seed), []
    text = f"https://api{seed}.acme-corp.io/v1"
    expression = obfuscate_text(text, generator, lines, name.endswith(".py"))
    assert evaluate_probe({name: "\n".join([*lines, f"probe({expression})"])}) == {text}


def test_a_loop_variable_is_found_among_many_uses():
    source = 'def f():\n    for x in ("a", "b"):\n        g(x, x)\n        h(x)\n        probe(x)'
    assert evaluate_probe({"main.py": source}) == {"a", "b"}
