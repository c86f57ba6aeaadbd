"""Findings do not depend on a file's encoding or line endings."""

import codecs

import pytest

from auditor.parsers import content
from auditor.parsers.encodings import convert_to_utf8, detect_encoding
from tests.analyzers.trails.records import create_call, format_policy, format_run
from tests.repositories import format_secret

FILES = {
    "a.py": '# café ©\nimport requests\nname = "é\\""; requests.get("https://one.unlisted.io")\n' + format_secret(),
    "b.ts": '// Müller\nconst s = "é\\"";\nfetch("https://two.unlisted.io");\n// https://comment.unlisted.io\n',
    "c.sh": "# señor\necho ü\ncurl https://three.unlisted.io\n",
    "run": "#!/bin/sh\n# señor\ncurl https://four.unlisted.io\n",
    ".env": "# déjà\nAPI_URL=https://five.unlisted.io\n" + format_secret(number=2).replace(" ", ""),
    "deploy.yaml": "# é\nname: a\n---\nenv:\n  API_URL: https://six.unlisted.io\n",
    "package.json": '{\n"author": "José",\n"dependencies": {"posthog-node": "5.1.0"}\n}\n',
    "harness-audit.toml": '# é\nallow-hosts = ["allowed.unlisted.io"]\n',
    "d.js": 'fetch("https://allowed.unlisted.io")\n',
    "state/audit.jsonl": format_run(create_call("bash", "echo é")),
}
ENCODERS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-bom": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: text.encode("cp1252"),
    "blank-lines": lambda text: (text + "\n\n").encode(),
    "no-last-line-end": lambda text: text.rstrip("\n").encode(),
}
POLICY = {"state/permissions.json": format_policy("bash(git status)")}


def get_finding_positions(report):
    return sorted(
        (finding["rule"], finding["path"], finding["line"], finding["column"]) for finding in report["findings"]
    )


@pytest.mark.parametrize("encoding", ENCODERS)
def test_findings_match_those_of_utf8_files(scan, encoding):
    expected = scan(FILES | POLICY)
    assert {path for _, path, *_ in get_finding_positions(expected)} >= FILES.keys() - {"harness-audit.toml", "d.js"}
    assert get_finding_positions(
        scan({name: ENCODERS[encoding](text) for name, text in FILES.items()})
    ) == get_finding_positions(expected)


@pytest.mark.parametrize("invalid_byte", [b"\0", b"\xff", b"\xc3", b"\x1a"])
def test_invalid_byte_in_source_preserves_findings(scan, invalid_byte):
    sources = {name: FILES[name].encode() for name in ("a.py", "b.ts", "c.sh", "run")}
    expected = scan(sources)
    assert (
        scan({name: data.replace(b" ", b" " + invalid_byte, 1) for name, data in sources.items()}).at() == expected.at()
    )


@pytest.mark.parametrize(("name", "comment"), [("a.js", "//"), ("a.py", "#")])
def test_lone_carriage_return_ends_a_comment_in_code(scan, name, comment):
    report = scan({name: f"\n{comment} note\rfetch('https://one.unlisted.io')\n"})
    assert report.at() == [("egress/unexpected-host", f"{name}:3")]


def test_carriage_return_in_log_is_not_a_line_break(scan):
    assert scan({"build.log": "10%\r100%\n" + format_secret()}).at()[0][1] == "build.log:2"


@pytest.mark.parametrize("text", ['{"a": 1}', "K=1\n", "é\n"])
@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be"])
def test_short_utf16_is_read(text, codec):
    raw = text.encode(codec)
    assert convert_to_utf8(raw, detect_encoding(raw), "text") == text.encode()


@pytest.mark.parametrize("encoding", ["crlf", "cr", "bom", "utf-16", "cp1252"])
def test_streamed_file_has_correct_line_numbers(scan, monkeypatch, encoding):
    monkeypatch.setattr(content, "BLOCK_SIZE", 64)
    assert scan({"notes.log": ENCODERS[encoding]("café\n" * 99 + format_secret())}).at()[0][1] == "notes.log:100"


@pytest.mark.parametrize("encoding", ["bom", "utf-16", "utf-16-le"])
def test_policy_that_the_harness_would_drop_stays_a_finding(scan, encoding):
    report = scan({".harnage/permissions.json": ENCODERS[encoding](format_policy("!bash(rm *)"))})
    assert report.status == 1
    assert any(
        "byte-order mark" in finding["message"] or "UTF-16" in finding["message"] for finding in report["findings"]
    )
