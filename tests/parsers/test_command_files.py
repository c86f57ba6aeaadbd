import pytest

from auditor.parsers.command_files import parse_file_commands, parse_value_commands
from auditor.parsers.content import Content
from auditor.parsers.documents import read_document
from auditor.parsers.shell import parse_commands
from auditor.parsers.shell_guards import Guard
from auditor.sources.classify import describe_file

# Each file runs `curl -s https://a.test/x` exactly once, starting on the given line.
FILES = [
    ("bot.service", 3, "[Service]\nDescription=curl it's\nExecStartPre=-/usr/bin/curl \\\n# why\n -s https://a.test/x"),
    ("bot.service.j2", 2, 'Environment="BASE=https://a.test" B=1\nExecStart=/bin/sh -c "curl -s ${BASE}/x"'),
    ("supervisord.conf", 3, "[program:a]\n;command=curl b\ncommand = curl -s https://a.test/x"),
    ("crontab", 3, "BASE=https://a.test\n# 0 * * * * curl b\n*/5 0-6 * jan mon-fri curl -s $BASE/x"),
    ("cron.d/report", 1, "@daily deploy curl -s https://a.test/x >/dev/null 2>&1"),
    ("Procfile", 2, "web: node app.js\nclock: curl -s https://a.test/x"),
    ("Makefile", 4, "BASE ?= https://a.test # it's the default\n\nfetch: curl\n\t@curl -s $(BASE)/x"),
    ("rules.mk", 1, "VERSION := $(shell curl -s https://a.test/x)"),
    ("justfile", 3, 'base := "https://a.test"\nfetch:\n    curl -s {{base}}/x'),
    ("Dockerfile", 4, "FROM a\nARG BASE=https://a.test\nRUN --network=host true && \\\n  curl -s \\\n# why\n  $BASE/x"),
    ("Dockerfile", 2, 'ENV BASE https://a.test\nCMD ["sh", "-c", "curl -s $BASE/x"]'),
    ("Dockerfile", 2, "HEALTHCHECK --interval=5s \\\n  CMD curl -s https://a.test/x"),
    ("Dockerfile", 2, "RUN <<EOF\ncurl -s https://a.test/x\nEOF"),
    ("Dockerfile", 2, "RUN <<EOF\nenv A=1 curl -s https://a.test/x\nEOF"),
    ("Dockerfile", 2, "RUN echo 'a <<EOF'\nRUN curl -s https://a.test/x"),
    (
        "a.ps1",
        5,
        '<#\ncurl b\n#>\n$Base = "https://a.test"; $Dir = "C:\\tmp\\"\nif ($a) { $r = curl -s `\n "$Base/x" |\n sort }',
    ),
    ("a.psm1", 3, 'function Get-It {\n  param([string]$Base = "https://a.test")\n  & curl -s "$Base/x"\n}'),
    ("a.bat", 5, '@echo off\nREM curl b\nset "base=https://a.test"\necho it\'s (not) curl\ncurl -s ^\n %BASE%/x'),
    ("a.cmd", 2, 'if not exist "C:\\a\\" (\n  powershell -NoProfile -Command "curl -s https://a.test/x"\n)'),
    ("b.ps1", 3, "[CmdletBinding()]\nparam([int]$a = 1 <\ncurl -s https://a.test/x"),
    ("a.sh", 2, "for base in https://a.test; do\n  curl -s $base/x\ndone"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("path", "line", "text"), FILES, ids=[case[0] for case in FILES])
def test_command_is_parsed_with_variables_and_line(path, line, text, newline):
    data = text.replace("\n", newline).encode()
    content = Content(describe_file(path, path, len(data), data, tracked=None, mode=0o644, in_state=False), data)
    commands = [command for command in parse_file_commands(content) if command.program == "curl"]
    assert [(command.arguments, content.locate(command.words[0].start).line) for command in commands] == [
        (["-s", "https://a.test/x"], line)
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_literal_block_keeps_offsets_after_here_document(newline):
    data = "run: |\n  cat <<EOF\n  text\n  EOF\n  curl ${{ inputs.url }}/x\n".replace("\n", newline).encode()
    commands = parse_value_commands(data, read_document(data, "yaml").root.get("run"))
    assert [data[word.start : word.end] for word in commands[-1].words] == [b"curl", b"${{ inputs.url }}/x"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('if [ -n "$A" ]; then run; fi', (Guard("A"),)),
        ('if [[ "${A:-0}" == "1" ]]; then if test -n "${B:-}"; then run; fi; fi', (Guard("A", "1"), Guard("B"))),
        ('[ "$A" = true ] && run', (Guard("A", "true"),)),
        ('if a; then b; elif [ -n "$A" ]; then run; fi', (Guard("A"),)),
        ('if [ -n "$A" ]; then a; else run; fi', (Guard("A", is_negated=True),)),
        ('if [ -z "$A" ]; then run; fi', (Guard("A", is_negated=True),)),
        ('if [ "$A" != 1 ]; then run; fi', (Guard("A", "1", is_negated=True),)),
        ('[ -n "$A" ] || run', (Guard("A", is_negated=True),)),
        ('[ -n "$A" ] || exit 0\nrun', (Guard("A"),)),
        ('if [ "$A" = 1 ]; then\n  echo off\n  exit\nfi\nrun', (Guard("A", "1", is_negated=True),)),
        ('f() { [ -z "$A" ] && return; a; }\nrun', ()),
        ('run\n[ -n "$A" ] || exit 0', ()),
        ('if [ -n "$A" ]; then a; fi\nrun', ()),
        ('[ -n "$A" ] && a || run', ()),
        ('if [ -n "$A" ] || b; then run; fi', ()),
        ('if [ -n "$A" ]; b; then run; fi', ()),
        ('if [ "${A:-1}" = 1 ]; then run; fi', ()),
        ('if [ -n "${A:-on}" ]; then run; fi', ()),
    ],
)
def test_guards(script, expected):
    assert [command.guards for command in parse_commands(script.encode()) if command.program == "run"] == [expected]
