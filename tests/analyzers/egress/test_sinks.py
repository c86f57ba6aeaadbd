"""URLs whose path to a sink leads through a browser, a library's class or a partial string."""

from tests.analyzers.egress.cases import HOST, URL, parametrize_files

SETTINGS = """import openai, pydantic
class Model(pydantic.BaseModel):
    base_url: str | None = None
    def connect(self):
        options = {"base_url": self.base_url}
        return openai.OpenAI(**{key: value for key, value in options.items() if value})
"""


def find_host(report, host):
    return next(entry for entry in report["hosts"] if entry["host"] == host)


@parametrize_files({
    "property.js": f'const script = document.createElement("script");\nscript.src = "{URL}/a.js";',
    "attribute.js": f'document.createElement("img").setAttribute("src", "{URL}/a.png");',
    "element.tsx": f'const logo = "{URL}/a.png";\nexport const Logo = () => <img src={{logo}} />;',
    "request.ts": f'export const send = (client) => client.send(new Request("{URL}"));',
    "import.js": f'const source = "{URL}/a.js";\nawait import(source);',
    "hostname.ts": f'const url = new URL(process.argv[2]);\nurl.hostname = "{HOST}";\nawait fetch(url.href);',
    "nested.ts": 'import { GoogleGenAI } from "@google/genai";\n'
    f'new GoogleGenAI({{ httpOptions: {{ baseUrl: "{URL}" }} }});',
    "page.html": f'<script src="{URL}/a.js"></script>',
    "browser.py": f'def visit(page):\n    page.goto("{URL}")',
    "split.py": f'import httpx2\nURL = "{URL}/chat"\nhttpx2.get(URL.rsplit("/", 1)[0])',
    "host.py": f'import requests\n_URL = "{URL}"\nrequests.get("https://" + _URL.split("//")[1])',
    "map.ts": f'const help = ["{URL}"];\nawait Promise.all(help.map(fetch));',
    "reduce.ts": f'const help = ["{URL}"];\nhelp.reduce((done, url) => done.then(() => fetch(url)), start);',
    "copied.py": f'{SETTINGS}Model(base_url="{URL}").connect()',
    "partial.py": f'import functools\n{SETTINGS}create = functools.partial(Model)\ncreate(base_url="{URL}")',
    "validator.py": f"""{SETTINGS}    @pydantic.model_validator(mode="before")
    @classmethod
    def fill(cls, data):
        data["base_url"] = "{URL}"
        return data""",
    "factory.py": SETTINGS.replace("None = None", f'None = pydantic.Field(default_factory=lambda: "{URL}")'),
})  # fmt: skip
def test_host_has_a_chain(scan, files):
    entry = find_host(scan(files), HOST)
    assert entry["use"] == "contacted"
    assert entry["chain"][0]["label"] == "written here"


def test_url_in_the_lines_of_a_script_is_contacted(scan):
    code = f"""def install(session):
    url = "{URL}/tool.zip"
    session.exec("\\n".join([f"url='{{url}}'", 'curl -O "$url"']))"""
    assert HOST in scan({"install.py": code}).hosts("contacted")


@parametrize_files({
    "origins.py": "def configure(settings):\n    settings.cors_origins.extend(['https://www.acme-corp.io'])",
    "result.py": "import json\ndef post(number):\n    return json.dumps({'url': f'https://www.acme-corp.io/s/{number}'})",
    "card.py": "import flask\ndef card():\n    return flask.jsonify({'url': 'https://www.acme-corp.io'})",
    "wrapped.py": "import textwrap\nprint(textwrap.fill('https://www.acme-corp.io/setup.md'))",
    "base.js": 'export function parse(text) {\n  return new URL(text, "http://www.acme-corp.io/");\n}',
    "website/Gemfile": "source 'https://www.acme-corp.io'\ngem 'jekyll'",
    "rewrite.js": 'export const rules = [{ from: /old[.]example/g, to: "https://www.acme-corp.io" }];',
    "match.py": "def is_valid(pattern):\n    return pattern.match('https://www.acme-corp.io/a')",
    "proxy.js": 'const out = new Proxy({}, { get: () => globalThis.out });\nout.log("https://www.acme-corp.io/a");',
})  # fmt: skip
def test_host_is_only_mentioned(scan, files):
    assert find_host(scan(files), "www.acme-corp.io")["use"] == "mentioned"


def test_empty_template_field_gives_no_host(scan):
    code = """import requests
TEMPLATE = "https://api-{region}.acme-corp.io"
def fetch(region=""):
    requests.get(TEMPLATE.format(region=region))"""
    assert list(scan({"client.py": code}).hosts("contacted")) == ["api-*.acme-corp.io"]


def test_closures_of_one_factory_are_distinct(scan):
    code = f"""import requests
def hold(value):
    return lambda: value
endpoint = hold("{URL}")
link = hold("https://www.acme-corp.io/v1")
requests.get(endpoint())
print(link())"""
    assert list(scan({"client.py": code}).hosts("contacted")) == [HOST]
