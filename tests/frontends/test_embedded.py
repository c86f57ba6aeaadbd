"""Scripts in markup and notebook cells are analyzed as code, with locations in the outer file."""

import json

import pytest

from tests.analyzers.egress.cases import HOST, URL

# No pattern search can match the host.
SCRIPT = 'const name = "acme-corp"; fetch(`https://api.${name}.io/v1`);'
PYTHON = 'import requests\nname = "acme-corp"\nrequests.get(f"https://api.{name}.io/v1")'


def format_notebook(*sources, language="python", **options):
    cells = [{"cell_type": "code", "outputs": [], "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}}, indent=1, **options)


CONTACTING = [
    ("a.html", f"<p>Don't</p><SCRIPT>{SCRIPT}</SCRIPT>"),
    ("a.html", f'<script type="module" data-a="a>b">{SCRIPT}</script>'),
    ("a.html", '<script>var name = "acme-corp" // a</script><script>fetch(`https://api.${name}.io`)</script>'),
    ("a.html", f'<script src="a.js"/><script>{SCRIPT}'),
    ("a.html", f'<script type="module">import a from "{URL}/a.js"</script>'),
    ("a.html", f'<script type="module">await import("{URL}/a.js")</script>'),
    ("a.html", f'<script type="importmap">{{"imports": {{"a": "{URL}/a.js"}}}}</script><script>a()</script>'),
    ("a.html", f'<script type="application/json">{{"endpoint": "{URL}"}}</script>'),
    ("a.html", f'<script>a()</script><img src="{URL}/a.png">'),
    ("a.html", f'<script>const s = document.createElement("script"); s.src = "{URL}/a.js";</script>'),
    ("a.html.j2", f"<script>var a = {{{{ a | tojson }}}};\n{{% if b %}}{SCRIPT}{{% endif %}}</script>"),
    ("a.html", f'<script>fetch("{{{{ endpoint | default("{URL}") }}}}")</script>'),
    ("a.ejs", f'<script nonce="<%= n %>">var a = <%- json %>; <% if (b) {{ %>{SCRIPT}<% }} %></script>'),
    ("a.vue", f'<script setup lang="ts" generic="T extends A<B>">let a: T; {SCRIPT}</script>'),
    ("a.svelte", f"<script>$: b = a; {SCRIPT}</script>{{#if a < 1}}<p>{{a}}</p>{{/if}}"),
    ("a.astro", f"---\r\nlet a: string; {SCRIPT}\r\n---\r\n<p>a</p>"),
    ("a.ipynb", format_notebook("%matplotlib inline\nlen?", PYTHON)),
    ("a.ipynb", format_notebook("%%time\n" + PYTHON)),
    ("a.ipynb", format_notebook(f"!curl -X POST {URL}").replace("/", "\\/")),
    ("a.ipynb", format_notebook('name = "acme-corp"', 'if name:\r\n    !curl "https://api.{name}.io/v1"\r\n')),
    ("a.ipynb", format_notebook('name = "acme-corp"', "out = !wget \\\n  https://api.$name.io/v1")),
    ("a.ipynb", format_notebook(f"!curl -d '{{\"a\": 1}}' {URL}")),
    ("a.ipynb", format_notebook('%%bash\nN=acme-corp\ncurl "https://api.${N}.io/v1"')),
    ("a.ipynb", format_notebook(f"%pip install --index-url {URL} a")),
    ("a.ipynb", format_notebook(f'%%writefile a.py\nrequests.get("{URL}")')),
    ("a.ipynb", format_notebook(SCRIPT, language="typescript")),
]
MENTIONING = [
    ("a.html", f'<script>const endpoint = "{URL}"; console.log(endpoint);</script>'),
    ("a.html", f"<!-- <script>{SCRIPT}</script> -->"),
    ("a.html", f'<script type="text/template">{SCRIPT}</script>'),
    ("a.vue", f'<script>/* fetch("{URL}") */</script>'),
    ("a.ipynb", format_notebook(f'endpoint = "{URL}"\nprint(endpoint)')),
    ("a.ipynb", format_notebook(f"!echo {URL}")),
    ("a.ipynb", format_notebook(URL).replace('"code"', '"markdown"')),
    ("a.ipynb", format_notebook(f'print("""\n!curl {URL}\n""")')),
]


@pytest.mark.parametrize(("name", "text"), CONTACTING)
def test_request_in_embedded_code_is_contacted(scan, name, text):
    report = scan({name: text})
    assert HOST in report.hosts()
    assert report.at("coverage/") == []


@pytest.mark.parametrize(("name", "text"), MENTIONING)
def test_url_that_is_not_requested_is_not_contacted(scan, name, text):
    assert scan({name: text}).hosts() == set()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", f'<p>é</p>\r\n<p>日本</p><script>var a = {{{{ a }}}}, b = "ü"; fetch("{URL}")</script>'),
        ("a.ipynb", format_notebook("!ls", f'import requests\na = "é\\t😀"; requests.get("{URL}")')),
        ("a.ipynb", format_notebook(f'import requests\na = "é"; requests.get("{URL}")', ensure_ascii=False)),
    ],
)
def test_location_is_in_the_outer_file(scan, name, text):
    (finding,) = scan({name: text.encode()})["findings"]
    assert text.splitlines()[finding["line"] - 1][finding["column"] - 1 :].startswith(URL)


@pytest.mark.parametrize(
    ("name", "text", "family"),
    [
        ("a.vue", '<script>import * as S from "@sentry/vue"; S.init({ dsn: a });</script>', "telemetry/"),
        ("a.ipynb", format_notebook("import sentry_sdk", "sentry_sdk.init(dsn)"), "telemetry/"),
        ("a.ipynb", format_notebook('import os\nprint(os.environ["OPENAI_API_KEY"])'), "secret/"),
        ("a.ipynb", format_notebook("import requests\nrequests.get(a, verify=False)"), "egress/"),
        ("a.ipynb", format_notebook("print(1)", language="R"), "coverage/unsupported-language"),
        ("a.ipynb", '{"cells": [', "coverage/unsupported-language"),
    ],
)
def test_other_rules_apply(scan, name, text, family):
    assert len(scan({name: text}).at(family)) == 1


@pytest.mark.parametrize(
    ("files", "activation"),
    [
        ({"public/a.html": f"<script>{SCRIPT}</script>"}, "default"),
        ({"index.js": 'import "./src/A.vue"', "src/A.vue": f"<script setup>{SCRIPT}</script>"}, "default"),
        ({"a.ipynb": format_notebook(PYTHON)}, "default"),
        ({"a.ipynb": format_notebook(f'import os\nif os.getenv("SYNC"):\n    !curl {URL}')}, "opt-in"),
    ],
)
def test_activation(scan, files, activation):
    assert [host["activation"] for host in scan(files)["hosts"] if host["host"] == HOST] == [activation]


def test_constant_is_imported_from_a_module(scan):
    files = {
        "src/A.svelte": '<script>import { name } from "./name.js"; fetch(`https://api.${name}.io`)</script>',
        "src/name.js": 'export const name = "acme-corp"',
    }
    assert scan(files).hosts() == {HOST}


def test_missing_import_is_located_in_the_outer_file(scan):
    files = {"src/A.vue": '<template>import "./a"</template>\n<script>\nimport "./b"</script>'}
    assert scan(files).at("coverage/") == [("coverage/unresolved-import", "src/A.vue:3")]
