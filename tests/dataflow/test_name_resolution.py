import random
from pathlib import Path

import libcst
import pytest
from libcst.metadata import ByteSpanPositionProvider, MetadataWrapper, QualifiedNameProvider, QualifiedNameSource

import auditor.dataflow
from auditor.dataflow.values import External
from auditor.ir.nodes import Call, Name
from tests.dataflow.support import create_engine, find_probe

IMPORTS = [
    ("import requests", "requests.get"),
    ("import requests as rq", "rq.post"),
    ("import urllib.request", "urllib.request.urlopen"),
    ("import urllib.request as ur, os", "ur.urlopen"),
    ("from urllib import request", "request.urlopen"),
    ("from http.client import (\n    HTTPConnection,  # plain\n    HTTPSConnection as Connection,\n)", "Connection"),
    ("from httpx import get, post as send", "send"),
    ("lazy from httpx import stream", "stream"),
]
OWN_SOURCES = [path.read_text() for path in sorted(Path(auditor.dataflow.__file__).parent.glob("*.py"))[1:7]]


def generate_module(seed):
    """Return a module with imports at each level, of which some are shadowed by a parameter."""
    generator = random.Random(seed)
    # libcst resolves `a.b` to `import a.b` even where a parameter shadows `a`, so that import is never shadowed.
    shared = [generator.choice(IMPORTS[:2] + IMPORTS[3:]), generator.choice(IMPORTS)]
    blocks = [statement for statement, _ in shared]
    for index in range(8):
        statement, callee = generator.choice(IMPORTS[:-1])
        local_import = statement.replace("\n", "\n    ") if index % 2 else "pass"
        parameter = shared[0][1].partition(".")[0] if index % 4 == 0 else "value"
        calls = "\n    ".join(f"{name}(value)" for name in (callee, shared[0][1], shared[1][1]))
        blocks.append(f"def function{index}({parameter}):\n    {local_import}\n    {calls}")
    return "\n\n\n".join(blocks) + "\n"


def list_oracle_callees(source):
    """Yield the end offset and the last identifier of each callee, with the names that libcst resolves it to."""
    wrapper = MetadataWrapper(libcst.parse_module(source))
    spans, names = wrapper.resolve(ByteSpanPositionProvider), wrapper.resolve(QualifiedNameProvider)
    for callee in [node.func for node in spans if isinstance(node, libcst.Call)]:
        qualified_names = names[callee]() if callable(names[callee]) else names[callee]
        if qualified_names:
            identifier = wrapper.module.code_for_node(callee).rpartition(".")[2]
            yield spans[callee].start + spans[callee].length, identifier, qualified_names


def resolve_paths(engine, call):
    return {callee.path for callee in engine.types.resolve_call(call) if type(callee) is External}


@pytest.mark.parametrize("seed", range(10))
def test_python_names_agree_with_libcst(seed):
    source = generate_module(seed)
    engine, sources_seen = create_engine({"main.py": source}), set()
    for end, identifier, qualified_names in list_oracle_callees(source):
        (callee,) = [node for node in engine.program.find_nodes("main.py", identifier) if node.end == end]
        paths = resolve_paths(engine, callee.parent)
        sources_seen.update(name.source for name in qualified_names)
        if all(name.source is QualifiedNameSource.IMPORT for name in qualified_names):
            assert paths == {name.name for name in qualified_names}
        else:
            assert paths == {f"?.{identifier}"}
    assert sources_seen == {QualifiedNameSource.IMPORT, QualifiedNameSource.LOCAL}


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.py", "import httpx\nwith httpx.Client() as c:\n    c.probe()", "httpx.Client().probe"),
        (
            "a.py",
            "import httpx\nclass C:\n  def f(self):\n    self.c = httpx.Client()\n    self.c.probe()",
            "httpx.Client().probe",
        ),
        ("a.py", "import httpx\ndef f(c: httpx.Client | None):\n    c.probe()", "httpx.Client().probe"),
        ("a.py", "import requests\ndef f(other):\n    requests.probe()", "requests.probe"),
        ("a.py", "import requests\ndef f(requests):\n    requests.probe()", "?.probe"),
        ("a.ts", 'import { exec as probe } from "node:child_process"; probe()', "child_process.exec"),
        ("a.ts", 'import https from "https"; https.probe()', "https.probe"),
        ("a.ts", 'import https from "https"; { const https = load(x) as any; } https.probe()', "https.probe"),
        ("a.ts", 'import https from "https"; function f(https) { https.probe() }', "?.probe"),
        ("a.js", 'const { get: probe } = await import("axios"); probe()', "axios.get"),
    ],
)
def test_callee_resolves_to_library_path(name, source, expected):
    engine = create_engine({name: source})
    assert resolve_paths(engine, find_probe(engine, name)) == {expected}


def describe_functions(engine, function):
    body = engine.program.lower(function)
    references = sorted(
        (node.start, node.end, type(node).__name__, type(node.parent) is Call, type(node) is Name and not node.variable)
        for nodes in body.references.values()
        for node in nodes
    )
    strings = [(node.start, node.value) for node in body.strings]
    return function.name, references, strings, [describe_functions(engine, nested) for nested in body.functions]


MISLEADING_SOURCE = '''
TEMPLATE = """
def not_a_function():
    pass
"""
class Client:
    def first(self): return "#"  # a "quote
    @staticmethod
    async def second(
        value,
    ) -> str:
        text = \'\'\'
def also_text():
\'\'\'
# a comment at the margin
        return text

    LIMIT = 1
def last(): ...
'''


@pytest.mark.parametrize("source", [MISLEADING_SOURCE, *OWN_SOURCES], ids=lambda source: str(len(source)))
def test_outline_parse_gives_the_same_ir_as_a_whole_parse(source):
    outlined, whole = (create_engine({"a.py": source}, prefilter=prefilter) for prefilter in (True, False))
    modules = [engine.program.load_module("a.py") for engine in (outlined, whole)]
    assert modules[0].top_level.lower_body.args[0].function_ends
    assert describe_functions(outlined, modules[0].top_level) == describe_functions(whole, modules[1].top_level)


def test_code_after_a_syntax_error_is_lowered():
    source = f'NAMES = [{"1, " * 4000}\n\n\ndef broken(:\n    call("text")\n'
    program = create_engine({"a.py": source}).program
    assert program.find_string(program.load_module("a.py"), source.index("text")).value == "text"
