"""Properties of the Go and Rust frontends, over all of their test programs."""

import random
import re

import pytest

from tests.frontends import test_go, test_rust
from tests.frontends.programs import HOST, create_go_program, create_rust_program
from tests.frontends.support import create_module, lower_functions

PROGRAMS = {
    "go": [
        *(create_go_program(*sources) for sources in test_go.REQUESTS.values()),
        *(create_go_program(source) for source, _ in (*test_go.ACTIVATIONS.values(), *test_go.CONTAINMENT.values())),
    ],
    "rs": [
        *(create_rust_program(**modules) for modules in test_rust.REQUESTS.values()),
        *(create_rust_program(source) for source, _ in test_rust.ACTIVATIONS.values()),
        *(create_rust_program(source) for source, _ in test_rust.CONTAINMENT.values()),
    ],
}


@pytest.mark.parametrize("extension", PROGRAMS)
def test_prefilter_changes_no_result(scan, extension):
    programs = enumerate(PROGRAMS[extension])
    files = {f"program{index}/{path}": text for index, program in programs for path, text in program.items()}
    report = scan(files)
    assert report["findings"]
    assert report == scan({}, "--no-prefilter")


@pytest.mark.parametrize("extension", PROGRAMS)
def test_mutated_source_is_lowered(extension):
    generator, error_count = random.Random(0), 0
    sources = [text for program in PROGRAMS[extension] for path, text in program.items() if path.endswith(extension)]
    for source in sources * 20:
        tokens = re.findall(r"\w+\s*|\S\s*", source)
        for _ in range(generator.randint(1, 3)):
            tokens[generator.randrange(len(tokens))] = generator.choice(["", generator.choice(tokens)])
        functions = lower_functions(create_module(f"a.{extension}", "".join(tokens).encode()))
        error_count += any(function.lowered.error_spans for function in functions)
    assert error_count > len(sources)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.go", 'package main\nimport "net/http"\nfunc main() { ) ] http.Get("https://feed.corrowby.io/v1" ( ,, }'),
        ("main.rs", 'fn main() { ) ] reqwest::get("https://feed.corrowby.io/v1" ( ,, }'),
    ],
)
def test_request_in_syntax_error_fails(scan, path, source):
    assert scan({path: source}).status == 1


GO_CLIENT = "type Client struct{ Base string }\nfunc (c *Client) Pull() { http.Get(c.Base) }"
RUST_CLIENT = "pub struct Client { pub base: String }\nimpl Client { pub fn pull(&self) { ureq::get(&self.base); } }"


@pytest.mark.parametrize(
    "declarations",
    [
        'func create() *Client { return &Client{Base: "https://" + host} }',
        'func create() *Client { return []*Client{{Base: "https://" + host}}[0] }',
        'type Feed = Client\nfunc create() *Client { return &Feed{Base: "https://" + host} }',
    ],
)
def test_go_struct_literal_in_another_file_is_found(scan, declarations):
    main = f'const host = "{HOST}"\n{declarations}\nfunc main() {{ load().(*Client).Pull() }}'
    assert scan(create_go_program(GO_CLIENT, main)).hosts() == {HOST}


@pytest.mark.parametrize(
    "items",
    [
        "use client::Client;\nfn create() -> Client { Client { base: $BASE } }",
        "fn create() { crate::client::Client { base: $BASE }; }",
        "use client::Client as Feed;\nfn create() { Feed { base: $BASE }; }",
        "type Feed = client::Client;\nfn create() { Feed { base: $BASE }; }",
        "impl Default for client::Client { fn default() -> Self { Self { base: $BASE } } }",
    ],
)
def test_rust_struct_literal_in_another_file_is_found(scan, items):
    items = items.replace("$BASE", 'format!("https://{HOST}")')
    main = f'mod client;\nconst HOST: &str = "{HOST}";\n{items}\nfn main() {{}}'
    assert scan(create_rust_program(main, client=RUST_CLIENT)).hosts() == {HOST}
