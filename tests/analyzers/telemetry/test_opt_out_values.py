"""An opt-out counts only while it has a value that the library accepts."""

import pytest


def list_defaults(report):
    return [vendor["default"] for vendor in report["telemetry"]]


@pytest.mark.parametrize(
    ("lines", "expected_default"),
    [
        ("export NAME=false", "off"),
        ("export NAME='0' # quiet", "off"),
        ("NAME=false python main.py", "off"),
        ("NAME=false\nexport NAME", "off"),
        ("set -a\nNAME=false", "off"),
        ("export NAME=true\nexport NAME=false", "off"),
        ('export NAME=false\necho "Set NAME=true to help us"', "off"),
        ("export NAME=true", "on"),
        ("export NAME=0$SUFFIX", "on"),
        ('export NAME="no way"', "on"),
        ("NAME=false", "on"),
        ("NAME=false pip install -r requirements.txt", "on"),
        ("NAME=false echo starting && python main.py", "on"),
        ("export NAME=false\nexport NAME=true", "on"),
        ("export NAME=false\nunset NAME", "on"),
    ],
)
def test_variable_in_start_script(scan, lines, expected_default):
    script = f"#!/bin/sh\n{lines}\npython main.py\n".replace("NAME", "ANONYMIZED_TELEMETRY")
    report = scan({"main.py": "from browser_use import Agent\nAgent()\n", "start.sh": script})
    assert list_defaults(report) == [expected_default]


@pytest.mark.parametrize("lines", ['NAME=false exec "$@" # start', "NAME=false \\\n  python main.py &\nwait"])
def test_variable_before_the_command_that_starts_the_harness(scan, lines):
    script = f"#!/bin/sh\n{lines}\n".replace("NAME", "ANONYMIZED_TELEMETRY")
    report = scan({"main.py": "from browser_use import Agent\nAgent()\n", "start.sh": script})
    assert list_defaults(report) == ["off"]


@pytest.mark.parametrize(
    ("arguments", "expected_default"),
    [
        (["disabled=True"], "off"),
        (["disabled=False"], "on"),
        (["False", "True"], "off"),
        (["True", "False"], "on"),
    ],
)
def test_last_call_decides(scan, arguments, expected_default):
    calls = "".join(f"agents.set_tracing_disabled({argument})\n" for argument in arguments)
    report = scan({"main.py": f"import agents\n{calls}agents.Runner.run_sync(agents.Agent(), task)\n"})
    assert list_defaults(report) == [expected_default]


def test_attribute_that_is_reset_does_not_count(scan):
    source = "import posthog\nposthog.disabled = True\nposthog.disabled = False\nposthog.capture(event)\n"
    assert list_defaults(scan({"main.py": source})) == ["on"]


@pytest.mark.parametrize(("call", "expected_defaults"), [("run.main()", ["on"]), ("helpers.page_info()", [])])
def test_browser_harness_reports_only_from_its_command(scan, call, expected_defaults):
    report = scan({"main.py": f"from browser_harness import helpers, run\n{call}\n"})
    assert list_defaults(report) == expected_defaults


@pytest.mark.parametrize(("value", "expected_default"), [("false", "off"), ("true", "on")])
def test_setting_in_argument_list(scan, value, expected_default):
    source = f'import streamlit\nARGUMENTS = [\n    "--browser.gatherUsageStats={value}",\n]\nstreamlit.write(1)\n'
    assert list_defaults(scan({"main.py": source})) == [expected_default]


@pytest.mark.parametrize("path", ["release.sh", ".github/run.sh", ".gitlab/run.sh", ".devcontainer/run.sh"])
def test_variable_in_build_script_is_no_opt_out(scan, path):
    script = "#!/bin/sh\nexport ANONYMIZED_TELEMETRY=false\npytest\n"
    assert list_defaults(scan({"main.py": "from browser_use import Agent\nAgent()\n", path: script})) == ["on"]
