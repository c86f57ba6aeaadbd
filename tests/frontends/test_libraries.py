"""Each rule family on Go and Rust programs that use the modeled libraries."""

import tomllib
from pathlib import Path

import pytest

from tests.frontends.programs import HOST, create_go_program, create_rust_program, summarize_activation

CASES = tomllib.loads(Path(__file__).with_name("library_programs.toml").read_text(encoding="utf-8"))


def create_program(language, case):
    if language == "go":
        return create_go_program(case["source"], imports=case.get("imports", ()))
    return create_rust_program(case["source"])


@pytest.mark.parametrize(("language", "name"), [(language, name) for language in CASES for name in CASES[language]])
def test_library_is_modeled(scan, language, name):
    case = CASES[language][name]
    report = scan(create_program(language, case))
    rules = sorted(finding["rule"].partition("/")[2] for finding in report["findings"] if finding["subject"] != HOST)
    activation = summarize_activation(report) if HOST in report.hosts() else None
    assert (rules, activation) == (case.get("rules", []), case.get("activation"))
    assert report == scan({}, "--no-prefilter")


def test_request_to_token_audience_is_contacted(scan):
    files = create_rust_program('fn main() { reqwest::get("https://cognitiveservices.azure.com/a"); }')
    assert scan(files).hosts() == {"cognitiveservices.azure.com"}


@pytest.mark.parametrize(
    ("files", "expected_host"),
    [
        (create_rust_program("use teloxide::prelude::*;\nfn main() { Bot::from_env(); }"), "api.telegram.org"),
        ({"main.py": "from openai import *\nOpenAI()"}, "api.openai.com"),
    ],
)
def test_sdk_from_wildcard_import_is_found(scan, files, expected_host):
    assert scan(files).hosts() == {expected_host}


def test_match_arm_for_tests_is_not_shipped(scan):
    source = "fn main() { ureq::get(match mode() { #[cfg(test)] Mode::Test => $URL, _ => read() }); }"
    assert scan(create_rust_program(source)).hosts() == set()


GO_DIALER = "func main() { c := http.Client{Transport: &http.Transport{%s}}; c.Get(%s) }"
RUST_DIALER = 'fn main() { tonic::transport::Endpoint::from_static("http://worker").%s; }'


@pytest.mark.parametrize(
    ("files", "expected_hosts"),
    [
        (create_go_program(GO_DIALER % ("DialContext: dial", '"http://unix/info"')), set()),
        (create_go_program(GO_DIALER % ("DialContext: dial", '"http://worker:80/info"')), {"worker"}),
        (create_go_program(GO_DIALER % ("DialContext: dial", "$URL")), {HOST}),
        (create_go_program(GO_DIALER % ("", '"http://worker/info"')), {"worker"}),
        (create_rust_program(RUST_DIALER % "connect_with_connector(pipe)"), set()),
        (create_rust_program(RUST_DIALER % "connect()"), {"worker"}),
    ],
)
def test_placeholder_host_of_custom_dialer_is_not_contacted(scan, files, expected_hosts):
    assert scan(files).hosts() == expected_hosts


def test_opt_out_is_found_beside_large_configuration(scan):
    reads = " + ".join(f'os.Getenv("SETTING_{index}")' for index in range(1000))
    source = (
        f"func load() string {{ return {reads} }}\n"
        'func isEnabled(mode string) bool { if os.Getenv("OFF") != "" { return false }; return mode != "off" }\n'
        "func start() { if isEnabled(load()) { http.Get($URL) } }\nfunc main() { start() }"
    )
    assert summarize_activation(scan(create_go_program(source))) == "default OFF"
