"""The allow-list, and the hosts and settings that have dedicated rules."""

import pytest

from tests.analyzers.egress.cases import HOST, UNEXPECTED, URL, list_rules, parametrize_files


def create_callers(url):
    return {"a.ts": f"fetch({url!r});", "a.py": f"import requests\nrequests.get({url!r})"}


def expect_in_callers(rule):
    return [(rule, "a.py:2"), (rule, "a.ts:1")]


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        (HOST, f"https://{HOST}:8443"),
        (HOST, "HTTPS://API.Acme-Corp.IO./v1"),
        ("API.ACME-CORP.IO.", URL),
        (HOST, f"https://other.io@{HOST}"),
        ("*.acme-corp.io", "https://a.b.acme-corp.io"),
        (f"{HOST}:8443", f"https://{HOST}:8443"),
        (f"{HOST}:443", URL),
        ("bücher.de", "https://xn--bcher-kva.de"),
        ("xn--bcher-kva.de", "https://bücher.de"),
        ("10.0.0.0/8", "https://10.2.3.4"),
        ("10.0.0.0/8", "https://0x0a020304"),
        ("fd12::/16", "https://[fd12::1]:8443"),
    ],
)
def test_entry_allows_host(scan, entry, url):
    report = scan(create_callers(url), "--allow-host", entry)
    assert (report.at(), [host["status"] for host in report["hosts"]]) == ([], ["allowed"])


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        (HOST, f"https://eu.{HOST}"),
        (HOST, f"https://{HOST}.other.io"),
        (HOST, f"https://{HOST}@other.io"),
        (HOST, f"https://other.io#@{HOST}"),
        (HOST, f"https://other.io\\@{HOST}"),
        (HOST, f"https://other.io/{HOST}"),
        (HOST, "https://\u0430pi.acme-corp.io"),
        ("*.acme-corp.io", "https://notacme-corp.io"),
        ("*.acme-corp.io", "https://acme-corp.io"),
        (f"{HOST}:8443", URL),
        ("10.0.0.0/8", "https://11.0.0.1"),
        ("10.0.0.0/8", "https://10.0.0.1.other.io"),
        (HOST, "https://localhost.other.io"),
        (HOST, "https://api.openai.com.other.io"),
        (HOST, "https://192.168.1.20"),
        (HOST, "https://172.16.0.1"),
        (HOST, "https://[fd12::1]"),
    ],
)
def test_entry_does_not_allow_host(scan, entry, url):
    assert scan(create_callers(url), "--allow-host", entry).at("egress") == expect_in_callers(UNEXPECTED)


@pytest.mark.parametrize("host", ["localhost:3000", "app.localhost", "127.0.0.2", "127.1", "[::1]", "0.0.0.0:80"])
def test_loopback_passes(scan, host):
    report = scan(create_callers(f"http://{host}/v1"))
    assert (report.at(), [entry["status"] for entry in report["hosts"]]) == ([], ["local"])


@pytest.mark.parametrize("host", ["api.openai.com", "api.anthropic.com", "openrouter.ai", "api.deepseek.com"])
def test_provider_passes(scan, host):
    report = scan(create_callers(f"https://{host}/v1"))
    assert (report.at(), [entry["status"] for entry in report["hosts"]]) == ([], ["provider"])


@pytest.mark.parametrize("entry", ["*", "*.com", "*.co.uk", "*.github.io", "10.0.0.0/33", "a.io:port", "a b.io"])
def test_invalid_entry_is_an_error(scan, run, entry):
    scan(create_callers(URL))
    outcome = run("scan", "--allow-host", entry)
    assert (outcome.status, outcome.err.count("\n"), entry in outcome.err) == (2, 1, True)


def test_config_and_option_entries_are_merged(scan):
    files = {"harness-audit.toml": f'allow-hosts = ["{HOST}"]', "a.ts": f'fetch("{URL}");\nfetch("https://b-corp.io");'}
    assert scan(files).at() == [(UNEXPECTED, "a.ts:2")]
    assert scan({}, "--allow-host", "b-corp.io").at() == []


def test_one_finding_for_each_host_and_file(scan):
    text = f'fetch("{URL}/a");\nfetch("https://{HOST}:8443");\nfetch("https://b-corp.io");'
    report = scan({"a.ts": text, "b.ts": text})
    assert report.at() == [(UNEXPECTED, location) for location in ("a.ts:1", "a.ts:3", "b.ts:1", "b.ts:3")]


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        ("http://169.254.169.254/latest", "cloud-metadata"),
        ("http://2852039166/latest", "cloud-metadata"),
        ("http://[::ffff:a9fe:a9fe]/latest", "cloud-metadata"),
        ("http://metadata.google.internal/v1", "cloud-metadata"),
        ("https://f00d.trycloudflare.com", "tunnel"),
        ("https://pastebin.com/api/api_post.php", "paste-or-webhook-sink"),
        ("http://api.openai.com/v1", "plain-http"),
        (f"http://{HOST}", "plain-http"),
        (f"ws://{HOST}", "plain-http"),
    ],
)
def test_listed_hosts_have_dedicated_rules(scan, url, rule):
    assert scan(create_callers(url), "--allow-host", HOST).at("egress") == expect_in_callers(f"egress/{rule}")


@parametrize_files(
    {
        "verify.py": "import requests\nrequests.get(url, verify=False)",
        "session.py": "import requests\nsession = requests.Session()\nsession.verify = False",
        "context.py": "import ssl\ncontext = ssl._create_unverified_context()",
        "mode.py": "import ssl\ncontext.verify_mode = ssl.CERT_NONE",
        "agent.ts": "new Agent({ rejectUnauthorized: false });",
        "variable.ts": 'process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";',
        "curl.sh": 'curl -sk "$1"',
        "wget.sh": 'wget --no-check-certificate "$1"',
        ".env": "NODE_TLS_REJECT_UNAUTHORIZED=0",
        "connector.py": "import aiohttp\naiohttp.TCPConnector(ssl=False)",
        "git.sh": 'git -c http.sslVerify=false clone "$1"',
    }
)
def test_tls_checks_are_off(scan, files):
    ((name, text),) = files.items()
    assert scan(files).at("egress") == [("egress/tls-check-off", f"{name}:{len(text.splitlines())}")]


@parametrize_files(
    {
        "authority.py": 'import requests\nrequests.get(url, verify="ca.pem")',
        "comment.ts": "// rejectUnauthorized: false",
        "sort.sh": 'curl -s "$1" | sort -k 2',
        "tests/test_a.py": "import requests\nrequests.get(url, verify=False)",
        "signature.py": "import jwt\njwt.decode(token, verify=False)",
    }
)
def test_tls_checks_are_on(scan, files):
    assert list_rules(scan(files), "egress") == []
