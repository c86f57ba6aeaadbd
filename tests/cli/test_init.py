import re
from pathlib import Path

import pytest

from tests.repositories import INLINE_IGNORE
from tests.trees import write_tree

BOT = {
    "bot.ts": 'fetch("https://api.acme-corp.io");\nfetch("https://api.openai.com/v1");\n// https://docs.acme-corp.io\n'
}
CONFIG = Path("harness-audit.toml")


def test_unexpected_hosts_are_listed_but_not_approved(run, scan):
    write_tree(".", BOT)
    assert run("init").status == 0
    text = CONFIG.read_text()
    assert re.findall(r'    # (".*)', text) == ['"api.acme-corp.io",  # bot.ts:1']
    assert scan({}).at() == [("egress/unexpected-host", "bot.ts:1")]
    assert scan({CONFIG: text.replace('    # "', '    "')}).at() == []


def test_starter_config_enables_inline_ignores(run, scan):
    write_tree(".", BOT)
    run("init")
    assert scan({"bot.ts": f"// {INLINE_IGNORE}[egress] Our own API\n" + BOT["bot.ts"]}).at() == []


def test_every_commented_setting_is_valid(run, scan):
    write_tree(".", BOT)
    run("init")
    run("baseline")
    report = scan({CONFIG: re.sub(r'(?m)^# (?=\[|[\w"/-]+ = )', "", CONFIG.read_text())})
    assert [entry["by"] for entry in report["waived"]] == ["baseline"]
    assert [rule for rule, _ in report.at()] in (["coverage/unused-waiver"], ["coverage/expired-waiver"])


def test_file_name_cannot_inject_setting(run, scan):
    write_tree(".", {'a\n"api.acme-corp.io",#.ts': BOT["bot.ts"]})
    run("init")
    assert scan({}).status == 1


@pytest.mark.parametrize("existing", [{"harness-audit.toml": "broken ="}, {"pyproject.toml": "[tool.harness-audit]"}])
def test_existing_config_is_not_overwritten_or_shadowed(run, tree, existing):
    write_tree(".", BOT | existing)
    outcome = run("init")
    assert outcome.status == 2 and "already holds a config" in outcome.err
    assert {path.name: path.read_text() for path in tree.iterdir()} == BOT | existing
