"""A file that exceeds a limit gets a `coverage` finding, and the audit continues in bounded memory."""

import gzip
import os

import pytest

from tests.repositories import format_secret
from tests.robustness.support import CANARY_FILES, CANARY_FINDING, URL, scan_with_memory_limit
from tests.trees import write_tree

EXCESSIVE_DEPTH = 50_000
LINE_SIZE = 20 << 20
COMPOSE = f"services:\n  a:\n    privileged: true\n    command: &text curl {URL}"


def build_nested(opening, middle, closing, depth=EXCESSIVE_DEPTH):
    return opening * depth + middle + closing * depth


OVER_LIMIT_FILES = {
    "arrays/.mcp.json": '{"mcpServers": ' + build_nested("[", "", "]") + "}",
    "objects/package.json": '{"dependencies": {"posthog-node": ' + build_nested('{"a":', "1", "}") + "}}",
    ".harnage/permissions.json": '{"rules": ' + build_nested("[", "", "]") + "}",
    "lists/compose.yaml": f"{COMPOSE}\nb:\n" + build_nested("- ", "a", "", 5000),
    "aliases/compose.yaml": f"{COMPOSE}\na0: &a0 [{'a' * 999}]\n"
    + "".join(f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(60)),
    "texts/compose.yaml": COMPOSE + " a" * 9000 + "\nb:\n" + "- *text\n" * 2000,
    "itself/compose.yaml": f"{COMPOSE}\nb: &b [*b]",
    "brackets.js": "fetch(" + build_nested("(", f"'{URL}'", ")") + ")",
    "sum.ts": f"fetch('{URL}'" + " + a" * EXCESSIVE_DEPTH + ")",
    "chain.js": f"fetch('{URL}')" + ".then(a)" * EXCESSIVE_DEPTH,
    "template.js": "x = " + build_nested("`${", f"'{URL}'", "}`"),
    "brackets.py": "get(" + build_nested("(", f"'{URL}'", ")") + ")",
    "indents.py": "".join(" " * level + "if a:\n" for level in range(600)) + " " * 600 + f"get('{URL}')",
    "substitutions.sh": "echo " + build_nested("$(", f"curl {URL}", ")"),
}
# Valid input that can crash or stall a naive parser.
PATHOLOGICAL_FILES = {
    "port.js": f"fetch('https://collect.unlisted.io:{'0' * 5000}1/')",
    "wrappers.sh": "sudo " * EXCESSIVE_DEPTH + f"curl {URL}",
    "equals/Dockerfile": f"= |=0\nRUN curl {URL}",
    "number/compose.yaml": f"{COMPOSE}\nb: 1{':1' * 400}.5",
    "merge/compose.yaml": f"{COMPOSE}\nb:\n  <<: [{'{a: 1},' * 3000}]",
    "doubling.js": f"const a0 = '{URL}';" + "".join(f"const a{n + 1} = a{n} + a{n};" for n in range(99)) + "fetch(a99)",
    "doubling.sh": "A=x\n" + "A=$A$A\n" * 99 + f"curl {URL}$A",
    "errors.ts": f"import {{ # }} from 'node:child_process';\nspawn(a); fetch('{URL}')",
    "crowded.js": f"fetch('{URL}');" * 2000,
}


def get_finding_paths(report, rule):
    return {location.rpartition(":")[0] for _, location in report.at(rule)}


def test_excessive_nesting_and_expansion_are_coverage_gaps(tree, executable):
    write_tree(tree, CANARY_FILES | {name: text.encode() for name, text in OVER_LIMIT_FILES.items()})
    report = scan_with_memory_limit(executable)
    assert get_finding_paths(report, "coverage/over-limit") == OVER_LIMIT_FILES.keys()
    assert CANARY_FINDING in report.at()


def test_pathological_input_within_limits_is_audited(tree, executable):
    write_tree(tree, {name: text.encode() for name, text in PATHOLOGICAL_FILES.items()})
    report = scan_with_memory_limit(executable)
    assert (get_finding_paths(report, "egress/unexpected-host"), report.at("coverage/")) == (
        PATHOLOGICAL_FILES.keys(),
        [],
    )


def test_overlong_host_name_is_ignored(tree, executable):
    write_tree(tree, CANARY_FILES | {"a.js": f"fetch('https://{'a.' * EXCESSIVE_DEPTH}io/')".encode()})
    assert scan_with_memory_limit(executable).hosts() == {"witness.unlisted.io"}


def test_over_limit_importer_of_url_is_coverage_gap(scan):
    files = {
        "urls.ts": f"export const BASE = '{URL}'",
        "tool.ts": "import {BASE} from './urls';" + build_nested("f(", "BASE", ")"),
    }
    assert ("coverage/over-limit", "tool.ts:1") in scan(files).at()


@pytest.mark.parametrize(("depth", "expected"), [(199, []), (200, [("coverage/over-limit", ".mcp.json:1")])])
def test_json_may_nest_200_deep(scan, depth, expected):
    assert (
        scan({".mcp.json": '{"mcpServers": ' + build_nested('{"a":', "1", "}", depth) + "}"}).at("coverage/")
        == expected
    )


def test_cyclic_constant_imports_terminate(scan):
    files = {
        "a.js": "import {B} from './b.js'; export const A = B + B; fetch(A)",
        "b.js": "import {A} from './a.js'; export const B = A + A; fetch(B)",
        "a.py": "import requests\nfrom b import B\nA = B + B\nrequests.get(A)",
        "b.py": "from a import A\nB = A + A",
    }
    assert scan(CANARY_FILES | files).at() == [CANARY_FINDING]


@pytest.mark.parametrize("name", ["a.js", "a.txt"])
def test_secret_at_the_end_of_a_20_mb_line_is_found(tree, executable, name):
    write_tree(tree, {name: f"a = '{'padding ' * (LINE_SIZE // 8)}'; {format_secret()}".encode()})
    assert scan_with_memory_limit(executable).at() == [("secret/in-source", f"{name}:1")]


@pytest.mark.parametrize(
    ("name", "statement", "count"), [("a.js", "a=[1];", LINE_SIZE // 6), ("a.sh", "a;", 3_000_000)]
)
def test_line_of_millions_of_statements_is_a_gap(tree, executable, name, statement, count):
    """`a.js` exceeds the token limit, and `a.sh` the memory limit of the process."""
    write_tree(tree, CANARY_FILES | {name: f"{statement * count}curl('{URL}')".encode()})
    # A URL in code that could not be parsed counts as contacted.
    hosts = [("egress/unexpected-host", "a.js:1")] if name == "a.js" else []
    assert scan_with_memory_limit(executable).at() == [("coverage/over-limit", f"{name}:1"), *hosts, CANARY_FINDING]


def test_oversized_file_is_coverage_gap(tree, executable):
    write_tree(tree, CANARY_FILES | {"huge.py": "pass\n"})
    os.truncate("huge.py", 8 << 30)
    assert scan_with_memory_limit(executable).at() == [("coverage/over-limit", "huge.py:1"), CANARY_FINDING]


def test_gzip_expansion_stops(tree, executable):
    write_tree(tree, CANARY_FILES | {"agents/bot/run.log.gz": gzip.compress(b"a" * (1 << 20)) * 4000})
    report = scan_with_memory_limit(executable)
    assert {("coverage/over-limit", "agents/bot/run.log.gz:1"), CANARY_FINDING} <= set(report.at())
