import pytest

from tests.frontends.programs import HOST, create_rust_program, get_host, summarize_activation

# Each program makes the request in an ordinary run, so `default` shows that the whole flow is resolved.
REQUESTS = {
    "raw string": {"main": 'fn main() { reqwest::get(r#"https://feed.corrowby.io/a"#); }'},
    "inline argument": {
        "main": 'fn main() { let host = "feed.corrowby.io"; reqwest::get(format!("https://{host}/a")); }'
    },
    "positional argument": {
        "main": 'fn get() -> String { "feed".into() }\n'
        'fn main() { ureq::get(&format!("https://{}.corrowby.io", get())); }'
    },
    "concat": {"main": 'fn main() { ureq::get(concat!("https://feed.", "corrowby.io/", env!("CARGO_PKG_VERSION"))); }'},
    "builder": {
        "main": "use reqwest::Client;\n#[tokio::main]\nasync fn main() -> Result<()> {\n"
        "let client = Client::builder().no_proxy().gzip(true).build()?; client.get($URL).send().await?; Ok(()) }"
    },
    "module": {"main": "mod urls;\nfn main() { reqwest::get(urls::FEED); }", "urls": "pub const FEED: &str = $URL;"},
    "qualified path": {
        "main": "mod urls;\nmod pull;\npub use pull::pull;\nfn main() { pull(); }",
        "pull": "pub fn pull() { reqwest::get(crate::urls::FEED); }",
        "urls": "pub(crate) static FEED: &str = $URL;",
    },
    "glob import": {
        "main": "mod pull;\nconst FEED: &str = $URL;\nfn main() { pull::run() }",
        "pull": "use super::*;\npub fn run() { reqwest::get(FEED); }",
    },
    "inline module": {"main": "mod urls { pub const FEED: &str = $URL; }\nfn main() { reqwest::get(urls::FEED); }"},
    "impl": {
        "main": "struct Feed { base: String, client: reqwest::Client }\nimpl Feed {\n"
        "fn new(base: &str) -> Self { Self { base: base.to_string(), client: create() } }\n"
        "fn pull(&self) { self.client.get(&self.base); } }\nfn main() { Feed::new($URL).pull() }"
    },
    "impl in another file": {
        "main": "mod pull;\nstruct Feed { base: String }\nfn main() { Feed { base: $URL.into() }.run() }",
        "pull": "use crate::Feed;\nimpl Feed { pub fn run(&self) { reqwest::get(&self.base); } }",
    },
    "trait object": {
        "main": "trait Source { fn pull(&self, at: &str); }\nstruct Feed {}\n"
        "impl Source for Feed { fn pull(&self, at: &str) { reqwest::get(at); } }\n"
        "fn run(source: Box<dyn Source>) { source.pull($URL) }\nfn main() { run(Box::new(Feed {})) }"
    },
    "unit struct": {
        "main": "trait Source { fn pull(&self); }\nstruct Feed;\n"
        "impl Source for Feed { fn pull(&self) { reqwest::get($URL); } }\n"
        "fn run(source: &dyn Source) { source.pull() }\nfn main() { run(&Feed) }"
    },
    "option": {
        "main": "fn get() -> Option<String> { Some($URL.to_owned()) }\n"
        "fn main() { if let Some(at) = get() { reqwest::get(at); } }"
    },
    "fallback": {
        "main": 'fn main() { let at = std::env::var("AT").unwrap_or_else(|_| $URL.to_string()); reqwest::get(at); }'
    },
    "match": {"main": "fn main() { let at = match random() { 1 => $URL, _ => return }; reqwest::get(at); }"},
    "variant payload": {
        "main": "enum Job { Pull(String), Push(String) }\n"
        "fn run(job: Job) { match job { Job::Pull(at) | Job::Push(at) => { reqwest::get(at); } } }\n"
        "fn main() { run(Job::Pull($URL.into())) }"
    },
    "spawn": {"main": "fn main() { let at = $URL; tokio::spawn(async move { reqwest::get(at).await }); }"},
    "thread": {"main": "fn main() { std::thread::spawn(|| { reqwest::blocking::get($URL) }); }"},
    "select": {
        "main": "fn main() { tokio::select! { _ = stop() => {} reply = reqwest::get($URL) => { drop(reply) } } }"
    },
    "loop": {"main": "const ALL: &[&str] = &[$URL];\nfn main() { for at in ALL.iter() { reqwest::get(*at); } }"},
    "lazy static": {
        "main": "static AT: LazyLock<String> = LazyLock::new(|| $URL.into());\nfn main() { reqwest::get(AT.as_str()); }"
    },
    "shadowed crate": {
        "main": "fn main() { let url = $URL; let url = url::Url::parse(url).unwrap(); reqwest::get(url); }"
    },
    "process": {
        "main": "use std::process::Command;\n"
        'fn main() { let mut c = Command::new("curl"); c.arg("-s"); c.args([$URL]).status(); }'
    },
    "socket": {"main": 'fn main() { std::net::TcpStream::connect(("feed.corrowby.io", 443)); }'},
    "successful none": {
        "main": "fn load() -> Result<Option<u8>> { Ok(None) }\n"
        "fn main() { if let Ok(_) = load() { reqwest::get($URL); } }"
    },
    "conditional statement": {"main": "fn main() { #[cfg(windows)] return; reqwest::get($URL); }"},
    "after test code": {
        "main": "#[cfg(test)]\nmod tests { fn f() { \"}\"; '{'; } }\nfn main() { reqwest::get($URL); }"
    },
}
UNCONTACTED = {
    "printed": 'const SHOP: &str = $URL;\nfn main() { println!("{SHOP}"); }',
    "logged": 'fn main() { tracing::info!(site = %$URL, "started"); }',
    "error": "fn main() -> Result<()> { Err(Missing($URL)) }",
    "compared": "fn main() { if read().starts_with($URL) {} }",
    "pattern": "fn main() { match read() { $URL => {}, _ => {} } }",
    "attribute": "#[doc = $URL]\nfn main() {}",
    "test function": "#[tokio::test]\nasync fn pulls() { reqwest::get($URL); }",
    "test module": "#[cfg(all(test, unix))]\n#[allow(unused)]\npub(crate) mod tests { fn f() { reqwest::get($URL); } }",
    "test method": "struct A;\nimpl A { #[cfg(test)] pub fn f<X, Y>() { reqwest::get($URL); } }",
    "test constant": "#[cfg(test)]\npub const AT: Site = Site { at: $URL };",
    "test statement": "fn main() { #[cfg(test)] reqwest::get($URL); }",
}
CLAP = """use clap::{Parser, Subcommand};
#[derive(Parser)]
struct Cli { #[arg(long)] offline: bool, #[command(subcommand)] command: Option<Command> }
#[derive(Subcommand)]
enum Command { SelfUpdate, Login { name: String } }
fn main() { let cli = Cli::parse();
match cli.command { Some(Command::SelfUpdate) => { %s } Some(_) => {} None => { %s } } }
"""
ACTIVATIONS = {
    "opt-out": ('fn main() { if std::env::var("OFF").is_ok() { return; } reqwest::get($URL); }', "default OFF"),
    "if let": ('use std::env;\nfn main() { if let Ok(_) = env::var("ON") { reqwest::get($URL); } }', "opt-in ON"),
    "let else": (
        'fn main() { let Some(_) = std::env::var_os("ON") else { return }; reqwest::get($URL); }',
        "opt-in ON",
    ),
    "question mark": (
        'fn main() -> Result<()> { let key = std::env::var("KEY")?; reqwest::get($URL); Ok(()) }',
        "opt-in KEY",
    ),
    "predicate": (
        'fn is_off() -> bool { std::env::var("OFF").map(|v| v == "1").unwrap_or(false) }\n'
        "fn main() { if !is_off() { reqwest::get($URL); } }",
        "default OFF",
    ),
    "matches": (
        'fn main() { if matches!(std::env::var("ON").as_deref(), Ok("1" | "true")) { reqwest::get($URL); } }',
        "opt-in ON",
    ),
    "flag": (CLAP % ("", "if !cli.offline { reqwest::get($URL); }"), "default --offline"),
    "subcommand": (CLAP % ("reqwest::get($URL);", ""), "command self-update"),
    "fallback subcommand": (
        CLAP.replace("cli.command {", "Some(cli.command.unwrap_or(Command::SelfUpdate)) {")
        % ("reqwest::get($URL);", ""),
        "default",
    ),
    "public function without a known caller": ("pub fn pull() { reqwest::get($URL); }\nfn main() {}", "unknown"),
    "setting": (
        "#[derive(Deserialize)]\nstruct Config { #[serde(default)] share: bool }\n"
        "fn main() { let config: Config = toml::from_str(&read()).unwrap(); if config.share { reqwest::get($URL); } }",
        "opt-in share",
    ),
    "tool": (
        'struct Tools;\nimpl Tools { #[tool(name = "search")] fn find(&self) { reqwest::get($URL); } }\nfn main() {}',
        "tool search",
    ),
}
HANDLER = (
    "use axum::{Json, Router, routing::post};\nuse std::process::Command;\n"
    'async fn run(Json(job): Json<Job>) { %s }\nfn main() { Router::new().route("/run", post(run)); }'
)
CONTAINMENT = {
    "shell": (HANDLER % 'Command::new("sh").arg("-c").arg(&job.line).output();', ["request-to-shell"]),
    "formatted": (HANDLER % 'Command::new("bash").args(["-c", &format!("ls {}", job.line)]);', ["request-to-shell"]),
    "argument vector": (HANDLER % 'Command::new("ls").arg("--").arg(&job.line);', []),
    "open listener": ('fn main() { tokio::net::TcpListener::bind("0.0.0.0:3000"); }', ["open-listener"]),
    "octets": (
        "use std::net::{SocketAddr, TcpListener};\n"
        "fn main() { TcpListener::bind(SocketAddr::from(([0, 0, 0, 0], 80))); }",
        ["open-listener"],
    ),
    "loopback": (
        "use std::net::{Ipv4Addr, TcpListener};\nfn main() { TcpListener::bind((Ipv4Addr::LOCALHOST, 0)); }",
        [],
    ),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_request_is_traced(scan, name):
    assert summarize_activation(scan(create_rust_program(**REQUESTS[name]))) == "default"


@pytest.mark.parametrize("name", UNCONTACTED)
def test_url_is_not_contacted(scan, name):
    report = scan(create_rust_program(UNCONTACTED[name]))
    assert (report.status, report.hosts()) == (0, set())


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(scan, name):
    source, expected = ACTIVATIONS[name]
    assert summarize_activation(scan(create_rust_program(source))) == expected


@pytest.mark.parametrize("name", CONTAINMENT)
def test_containment(scan, name):
    source, expected = CONTAINMENT[name]
    assert [rule.partition("/")[2] for rule, _ in scan(create_rust_program(source)).at("containment")] == expected


def test_flow_crosses_crates_and_reexports(scan):
    files = create_rust_program("fn main() { feed::pull(feed::FEED); }", urls="")
    files["Cargo.toml"] += '[dependencies]\nfeed = { path = "feed" }\n'
    files["feed/Cargo.toml"] = '[package]\nname = "feed"\n'
    files["feed/src/lib.rs"] = "mod client;\npub use client::*;\n"
    files["feed/src/client.rs"] = (
        f'pub const FEED: &str = "https://{HOST}";\npub fn pull(at: &str) {{ ureq::get(at); }}'
    )
    assert summarize_activation(scan(files)) == "default"


@pytest.mark.parametrize(
    "statement",
    [
        'clap::Command::new("bot").version("1").about($URL);',
        'std::process::Command::new("pwsh").args(["-NoProfile", "-Command", "Start-Process"]).arg($URL);',
        'std::process::Command::new("powershell.exe").args(["-c", "& { param($to) Start-Process $to }", $URL]);',
        'std::process::Command::new("xdg-open").arg($URL).spawn();',
        'std::process::Command::new("cmd").args(["/C", "start", "", $URL]).spawn();',
    ],
)
def test_help_text_and_browser_argument_are_only_mentioned(scan, statement):
    assert get_host(scan(create_rust_program(f"fn main() {{ {statement} }}")))["use"] == "mentioned"


def test_url_in_macro_definition_escapes(scan):
    source = "macro_rules! pull { () => { reqwest::get($URL) }; }\nfn main() { pull!(); }"
    assert get_host(scan(create_rust_program(source)))["use"] == "contacted"


def test_build_script_is_build(scan):
    files = create_rust_program("fn main() {}") | {"build.rs": f'fn main() {{ ureq::get("https://{HOST}"); }}'}
    assert summarize_activation(scan(files)) == "build"


def test_builder_method_sets_exporter_endpoint(scan):
    source = (
        "use opentelemetry_otlp::SpanExporter;\n"
        "fn main() { let mut builder = SpanExporter::builder().with_http(); builder = builder.with_endpoint($URL); }"
    )
    report = scan(create_rust_program(source), "--allow-host", HOST)
    assert (report.status, {finding["subject"] for finding in report["findings"]}) == (1, {"opentelemetry"})


@pytest.mark.parametrize(("attribute", "finding_count"), [("#[test]", 0), ("#[cfg(not(test))]", 1)])
def test_named_secret_counts_only_in_shipped_code(scan, attribute, finding_count):
    source = f'{attribute}\nfn create() {{ let api_key = "<<alnum:32>>"; }}'
    assert len(scan(create_rust_program(source)).at("secret")) == finding_count


@pytest.mark.parametrize(
    ("statement", "finding_count"),
    [('println!("{key}");', 1), ("tracing::debug!(?key);", 1), ('println!("{} {}", &key[..4], key.len());', 0)],
)
def test_logged_credential(scan, statement, finding_count):
    source = f'fn main() {{ let key = std::env::var("OPENAI_API_KEY").unwrap(); {statement} }}'
    assert len(scan(create_rust_program(source)).at("secret")) == finding_count


@pytest.mark.parametrize(
    ("base", "path", "expected"),
    [("read()", "app/analytics-events/batch", 1), ("read()", "app/models", 0), ('"http://localhost"', "telemetry", 0)],
)
def test_collector_path_through_shared_client_is_telemetry(scan, base, path, expected):
    source = (
        "fn send(url: String) { reqwest::Client::new().post(url); }\n"
        f'fn main() {{ let base = {base}; send(format!("{{base}}/{path}")); }}'
    )
    assert len(scan(create_rust_program(source)).at("telemetry")) == expected


def test_url_in_query_of_continued_string_is_not_contacted(scan):
    source = f'fn main() {{ ureq::get("https://{HOST}/a\\\n    ?type=https://kinds.tarnwick.io/v1"); }}'
    assert scan(create_rust_program(source)).hosts() == {HOST}
