import pytest

from tests.dataflow.support import create_engine


@pytest.mark.parametrize("prefilter", [True, False])
@pytest.mark.parametrize(
    ("path", "source", "text"),
    [
        ("a.js", "f('agent-cli')", "agent-cli"),
        ("a.js", "f(`${a}--agent`)", "--agent"),
        ("a.js", r"f('agent/a\u002db')", "agent/a-b"),
        ("a.py", "f(f'{a}agent{b}')", "agent"),
        ("a.py", "f(f'agent/{{a}}')", "agent/{a}"),
        ("a.go", 'package a\nimport "fmt"\nfunc f(a string) { fmt.Sprintf("%s/agent-cli%s", a, a) }', "/agent-cli"),
    ],
)
def test_string_is_found_however_it_is_written(path, source, text, prefilter):
    program = create_engine({path: source}, prefilter=prefilter).program
    assert [string.value for string in program.find_strings(path, text)] == [text]


def test_part_of_a_longer_string_lowers_no_function():
    program = create_engine({"a.js": "function f() { g('agent-cli', 'vendor/agent') }"}).program
    assert program.find_strings("a.js", "agent") == []
    assert program.load_module("a.js").top_level.lowered.functions[0].lowered is None
