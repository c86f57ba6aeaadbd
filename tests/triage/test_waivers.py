import datetime

import pytest

from tests.repositories import INLINE_IGNORE, SECRET, format_secret, init_repository, list_waived

INLINE = {"harness-audit.toml": "inline-ignores = true\n"}
LINE = format_secret().rstrip()


def create_waiver(**keys):
    lines = [f"{key} = {value!r}" for key, value in {"rule": SECRET, "reason": "A decoy", **keys}.items()]
    return {"harness-audit.toml": "\n".join(["[[waivers]]", *lines])}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bot.py", f"{LINE}  # {INLINE_IGNORE}[{SECRET}] A decoy"),
        ("bot.py", f"# {INLINE_IGNORE}[secret] -- A decoy\r\n{LINE}\r\n"),
        ("bot.py", f"\ufeff# {INLINE_IGNORE}[{SECRET}] A decoy\n{LINE}"),
        ("bot.py", f"# {INLINE_IGNORE}[{SECRET}] A decoy\n{LINE}".encode("utf-16")),
        ("bot.ts", f"const {LINE}; /* {INLINE_IGNORE}[telemetry, {SECRET}]: A decoy */"),
        ("bot.ts", f"  // {INLINE_IGNORE}[{SECRET}] A decoy (expires=2999-01-31)\nconst {LINE}"),
    ],
)
def test_inline_ignore_waives_its_line(scan, name, text):
    report = scan(INLINE | {name: text})
    assert (report.at(), [(entry["by"], entry["reason"]) for entry in report["waived"]]) == (
        [],
        [("inline", "A decoy")],
    )


@pytest.mark.parametrize(
    ("comment", "rule"),
    [
        (f"{INLINE_IGNORE}[{SECRET}]", "coverage/incomplete-ignore"),
        (f"{INLINE_IGNORE}[{SECRET}] expires=2999-01-31", "coverage/incomplete-ignore"),
        (f"{INLINE_IGNORE}[{SECRET}] A decoy expires=soon", "coverage/incomplete-ignore"),
        (f"{INLINE_IGNORE}[secret/in-sorce] A decoy", "coverage/incomplete-ignore"),
        (f"{INLINE_IGNORE} A decoy", "coverage/incomplete-ignore"),
        (f"{INLINE_IGNORE}[{SECRET}] A decoy, expires 2020-01-31", "coverage/expired-waiver"),
        (f"{INLINE_IGNORE}[secret/in-state] A decoy", "coverage/unused-waiver"),
    ],
)
def test_invalid_ignore_is_reported_with_cause(scan, comment, rule):
    assert scan(INLINE | {"bot.py": f"{LINE}  # {comment}\n"}).at() == [(rule, "bot.py:1"), (SECRET, "bot.py:1")]


def test_trailing_ignore_does_not_cover_next_line(scan):
    report = scan(INLINE | {"bot.py": f"{LINE}  # {INLINE_IGNORE}[secret] A decoy\n{format_secret(number=2)}"})
    assert report.at() == [(SECRET, "bot.py:2")]


def test_ignores_apply_only_if_config_enables_them(scan):
    files = INLINE | {"bot.py": f"{LINE}  # {INLINE_IGNORE}[secret] A decoy"}
    assert scan(files, "--isolated").at() == [("coverage/unused-waiver", "bot.py:1"), (SECRET, "bot.py:1")]


def test_ignore_in_state_does_not_apply(scan):
    report = scan(INLINE | {"agents/bot/run.log": f"{LINE}  # {INLINE_IGNORE}[secret] A decoy"})
    assert ("secret/in-state", "agents/bot/run.log:1") in report.at()


def test_ignore_in_docs_is_not_reported(scan):
    assert scan(INLINE | {"README.md": f"    # {INLINE_IGNORE}[RULE] reason"}).at() == []


def test_waiver_covers_only_its_path_and_subject(scan):
    files = {"demo/a.py": format_secret() + format_secret(number=2), "b.py": format_secret()}
    assert scan(files | create_waiver(path="demo/")).at() == [(SECRET, "b.py:1")]
    subject = scan({}, "--isolated")["findings"][0]["subject"]
    assert scan(create_waiver(subject=subject)).at() == [(SECRET, "demo/a.py:2")]


def test_waiver_applies_on_its_expiry_date(scan):
    today = datetime.datetime.now(datetime.UTC).date()
    assert list_waived(scan({"bot.py": format_secret()} | create_waiver(expires=str(today)))) == [
        ("config", SECRET, "bot.py")
    ]
    report = scan(create_waiver(expires=str(today - datetime.timedelta(days=1))))
    assert report.at() == [("coverage/expired-waiver", "harness-audit.toml:2"), (SECRET, "bot.py:1")]


def test_unused_waiver_is_located_in_pyproject(scan):
    pyproject = '[project]\nname = "bot"\n\n[[tool.harness-audit.waivers]]\nreason = "Old"\nrule = "secret"\n'
    assert scan({"pyproject.toml": pyproject}).at() == [("coverage/unused-waiver", "pyproject.toml:6")]


@pytest.mark.parametrize("narrowing", [["main.py"], ["--select", "egress"], ["--staged"]])
def test_partial_audit_does_not_report_unused_waiver(scan, narrowing):
    init_repository(create_waiver(path="local/"))
    assert scan({"local/bot.py": format_secret()}, *narrowing).at() == []
