"""A mentioned host does not fail the gate."""

from tests.analyzers.egress.cases import HOST, UNEXPECTED, URL, parametrize_files

GET = f'import requests\nrequests.get("{URL}")'
FETCH = f'export const get = () => fetch("{URL}");'


@parametrize_files(
    {
        "comment.py": f'# requests.get("{URL}")',
        "comment.ts": f'/** @see {URL} */\n// fetch("{URL}");',
        "comment.sh": f"# curl {URL}",
        "comment.yaml": f"a: 1 # url: {URL}",
        "comment.html": f'<!-- <script src="{URL}"></script> -->',
        "comment.tf": f"// See {URL}",
        "docstring.py": f'def go():\n """{URL}"""',
        "README.md": f"```sh\ncurl {URL}\n```",
        "docs/guide.html": f'<script src="{URL}"></script>',
        "LICENSE": f"See {URL}",
        "skills/notes.md": f"The format is described at {URL}.",
        "raise.py": f'raise ValueError(f"No key for {{name}}. Get one at {URL}")',
        "throw.ts": f'throw new Error("No key. Get one at " + "{URL}");',
        "print.py": f'SITE = "{URL}"\nprint(f"Sign up at {{SITE}}")',
        "log.ts": f'console.error("Sign up:", "{URL}");',
        "help.py": f'parser.add_argument("--base", help="such as {URL}")',
        "advice.py": f'print("Install it with: curl {URL} | sh")',
        "prose.ts": f'export const HINT = "You can create a key at {URL} and paste it here.";',
        "echo.sh": f'echo "See {URL}"\ncat <<EOF\nOr read {URL}\nEOF',
        "link.html": f'<a href="{URL}">Help</a>',
        "link.tsx": f'export const Help = () => <a href="{URL}">Help</a>;',
        "namespace.py": f'root.find("{{{URL}}}entry")',
        "ids.json": f'{{"$schema": "{URL}", "$id": "{URL}"}}',
        "ids.ts": f'export const schema = {{ $schema: "{URL}", type: "object" }};',
        "scopes.py": f'SCOPES = ["https://{HOST}/auth/drive.readonly"]',
        "scopes.ts": f'new Auth({{ scopes: ["https://{HOST}/auth/drive"] }});',
        "referer.py": f'import requests\nrequests.get(url, headers={{"HTTP-Referer": "{URL}"}})',
        "referer.ts": f'headers.set("Referer", "{URL}");',
        "agent.py": f'headers["User-Agent"] = "bot/1.0 (+{URL})"',
        "agent.ts": f'fetch(url, {{ headers: {{ "User-Agent": "bot/1.0 (+{URL})" }} }});',
        "package.json": f'{{"homepage": "{URL}", "repository": {{"url": "git+{URL}"}}, "bugs": {{"url": "{URL}"}}}}',
        "pyproject.toml": f'[project.urls]\nSource = "{URL}"',
        "models.yaml": f"- description: See {URL}\n  docs_url: {URL}",
        "models.ts": f'export const models = [{{ id: "a", docsUrl: "{URL}" }}];',
        "Dockerfile": f'FROM scratch\nLABEL org.opencontainers.image.source="{URL}"',
        "equals.py": f'known = url == "{URL}" or url in ("{URL}/a", "{URL}/b")',
        "equals.ts": f'const known = url === "{URL}" || url.startsWith("{URL}");',
        "includes.ts": f'const KNOWN = ["{URL}"];\nconst known = KNOWN.includes(url);',
        "switch.ts": f'switch (url) {{ case "{URL}": break; }}',
        "match.py": f'match url:\n case "{URL}": pass',
        "strip.py": f'path = url.removeprefix("{URL}")',
        "reserved.ts": 'fetch("https://api.example.com"); fetch("https://a.test"); fetch("https://a.invalid");',
        "reserved.py": 'import requests\nrequests.get("https://example.org")\nrequests.get("https://192.0.2.1")',
        "package-lock.json": f'{{"packages": {{"a": {{"resolved": "{URL}"}}}}}}',
        "uv.lock": f'[[package]]\nsdist = {{ url = "{URL}" }}',
        "main.js.map": f'{{"sourcesContent": ["fetch(\'{URL}\')"]}}',
        "tests/test_api.py": GET,
        "examples/basic.py": GET,
        "src/api.test.ts": FETCH,
        "src/__mocks__/api.ts": FETCH,
        ".env.example": f"SEARCH_URL={URL}",
        "test imports test": {"tests/helper.py": GET, "tests/test_a.py": "from tests import helper"},
        "namespace.ts": f'document.createElementNS("{URL}", "svg");',
        "namespace.xml": f'<feed xmlns="{URL}" xmlns:a="{URL}/a"/>',
        "referer.sh": f'curl -H "Referer: {URL}" "$1"',
        "setup.py": f'from setuptools import setup\nsetup(name="bot", url="{URL}")',
    }
)
def test_mention_passes(scan, files):
    report = scan(files)
    assert (report.at(), report.hosts()) == ([], set())


def test_mention_is_listed(scan, run):
    assert scan({"a.py": f"# See {URL}"}).hosts("mentioned") == {HOST}
    assert HOST in run("hosts", "--mentions").out


@parametrize_files(
    {
        "python import": {"examples/basic.py": GET, "main.py": "from examples import basic"},
        "typescript import": {"tests/api.ts": FETCH, "main.ts": 'import { get } from "./tests/api";'},
        "side effect import": {"api.test.js": FETCH, "main.js": 'require("./api.test.js");'},
        "import of an import": {"tests/b.py": GET, "tests/a.py": "from . import b", "main.py": "import tests.a"},
        "printed_too.py": f'import requests\nSITE = "{URL}"\nprint(SITE)\nrequests.get(SITE)',
        "compared_too.ts": f'const SITE = "{URL}";\nif (url === SITE) fetch(SITE);',
        "inside_print.py": f'import requests\nprint(requests.get("{URL}").text)',
        "inside_log.ts": f'console.log(`Got ${{await fetch("{URL}")}}`);',
        "named_as_docs.ts": f'const DOCS_URL = "{URL}";\nfetch(DOCS_URL);',
        "homepage.py": f'import requests\nsite = {{"homepage": "{URL}"}}\nrequests.post(site["homepage"], data=notes)',
        "unknown_use.py": f'deliver("{URL}", notes)',
        "fetched elsewhere": {
            "a.ts": f'export const U = "{URL}";\nconsole.log(U);',
            "b.ts": 'import { U } from "./a";\nfetch(U);',
        },
    }
)
def test_contact_that_resembles_mention_fails(scan, files):
    report = scan(files)
    assert (report.status, report.hosts()) == (1, {HOST})
    assert {rule for rule, _ in report.at()} == {UNEXPECTED}
