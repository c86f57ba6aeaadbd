import pytest

PREAMBLE = {"a.py": "import os, json; from os import environ\n", "a.ts": "import express from 'express';\n"}


@pytest.mark.parametrize(
    ("name", "code", "rule", "line"),
    [
        ("a.py", "print(environ)", "logged", 1),
        ("a.py", "logger.debug('env: %s', json.dumps(dict(os.environ)))", "logged", 1),
        ("a.py", "self._log.info(\n    'key (%s)',\n    self.api_key,\n)", "logged", 3),
        ("a.py", "print(f'{api_key} is the key')", "logged", 1),
        ("a.py", "print('key: ' + os.getenv('SERVICE_KEY'))", "logged", 1),
        ("a.py", "print(os.environ.get('GITHUB_TOKEN', ''))", "logged", 1),
        ("a.py", "print(config['api_key'])", "logged", 1),
        ("a.py", "key = os.environ['OPENAI_API_KEY']\nprint(key)", "logged", 2),
        ("a.py", "value = os.environ['OPENAI_API_KEY']\nprint(f'using {value}')", "logged", 2),
        ("a.py", "for name, value in os.environ.items():\n    print(name, value)", "logged", 2),
        (
            "a.py",
            "@app.get('/env')\nasync def env():\n    return {\n        'env': dict(os.environ)}",
            "in-http-response",
            4,
        ),
        ("a.py", "def view():\n    return jsonify(key=settings.api_key)", "in-http-response", 2),
        ("a.ts", "console.log(`using ${process.env.ANTHROPIC_API_KEY}`);", "logged", 1),
        ("a.ts", "logger.info({ apiKey, model });", "logged", 1),
        ("a.ts", "console.error({ ...process.env });", "logged", 1),
        ("a.ts", "res.status(200).send(process.env);", "in-http-response", 1),
        ("a.ts", "const reply = new Response(JSON.stringify(Bun.env));", "in-http-response", 1),
        ("a.ts", "app.get('/k', async () => ({ key: process.env.TFY_API_KEY }));", "in-http-response", 1),
    ],
)
def test_is_found(scan, name, code, rule, line):
    report = scan({name: PREAMBLE[name] + code}, "--select", "secret")
    assert report.at() == [(f"secret/{rule}", f"{name}:{line + 1}")]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", "print('Set OPENAI_API_KEY or pass api_key')  # print(api_key)"),
        ("a.py", "print(api_key[:4], len(api_key), bool(password), mask(api_key), api_key is None)"),
        ("a.py", "print(token, file_token, max_tokens, has_api_key, os.environ['HOME'], os.getenv('PWD'))"),
        ("a.py", "api_key = mask(raw)\nprint(api_key)"),
        ("a.py", "API_KEY = 'OPENAI_API_KEY'\nprint(f'set {API_KEY}')"),
        ("a.py", "print(api_key, file=config_file)"),
        ("a.py", "print(sorted(os.environ), list(os.environ.keys()))"),
        ("a.py", "for name, value in os.environ.items():\n    print(name)"),
        ("a.py", "@app.post('/login')\ndef login():\n    return {'access_token': access_token}"),
        ("a.ts", "console.log(apiKey ? 'set' : 'unset', !!apiKey, apiKey.slice(-4));"),
        ("a.ts", "const env = 'production'; console.log(env); socket.send(apiKey);"),
    ],
)
def test_near_miss_passes(scan, name, code):
    assert scan({name: PREAMBLE[name] + code}, "--select", "secret").at() == []


PYTHON = "import hashlib, logging, os\nlog = logging.getLogger(__name__)\n"
EXPRESS = 'import express from "express";\nconst app = express();\n'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"a.py": PYTHON + "k = os.environ['OPENAI_API_KEY']\nv = k.rstrip()\nw = [v]\nlog.info(w)"},
            ("logged", "a.py:6", "`OPENAI_API_KEY`"),
        ),
        (
            {
                "a.py": "from settings import VALUE\nfrom output import show\nshow(f'using {VALUE}')",
                "settings.py": "import os\ndef read(name):\n    return os.environ[name]\nVALUE = read('GITHUB_TOKEN')",
                "output.py": "# show\n" * 99 + "def show(text):\n    print(text)",
            },
            ("logged", "output.py:101", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.py": PYTHON + "class Client:\n    def __init__(self):\n"
                "        self.headers = {'Authorization': 'Bearer ' + os.getenv('GITHUB_TOKEN'), 'Accept': '*'}\n"
                "client = Client()\nlog.info(client.headers['Accept'])\nlog.info(client.headers)"
            },
            ("logged", "a.py:8", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.py": PYTHON + "class Client:\n    def __init__(self):\n"
                "        self.api_key = os.getenv('GITHUB_TOKEN')\n        log.info(self.api_key)"
            },
            ("logged", "a.py:6", "`api_key`"),
        ),
        (
            {"a.py": PYTHON + "def mask(text):\n    return f'<{text}>'\nlog.info(mask(os.getenv('GITHUB_TOKEN')))"},
            ("logged", "a.py:5", "`GITHUB_TOKEN`"),
        ),
        (
            {"a.py": PYTHON + "def build():\n    return {**os.environ, 'CI': '1'}\nchild = build()\nlog.debug(child)"},
            ("logged", "a.py:6", "the whole environment"),
        ),
        (
            {"a.py": PYTHON + "NAME = 'GITHUB_TOKEN'\nlog.info(NAME)\nlog.info(os.getenv(NAME))"},
            ("logged", "a.py:5", "`GITHUB_TOKEN`"),
        ),
        (
            {"a.py": PYTHON + "@dataclass\nclass C:\n    k: str\nc = C(os.getenv('GITHUB_TOKEN'))\nlog.info(f'{c}')"},
            ("logged", "a.py:7", "`GITHUB_TOKEN`"),
        ),
        ({"a.py": "def connect(password):\n    text = password\n    print(text)"}, ("logged", "a.py:3", "`password`")),
        (
            {
                "a.py": "from output import emit\ndef start(settings):\n    emit(settings.api_key)",
                "output.py": "def emit(text):\n    print(text)",
            },
            ("logged", "output.py:2", "`api_key`"),
        ),
        (
            {"a.py": "def start(api_key):\n    a = {\n        'k': api_key,\n    }\n    b = [a]\n    print(b)"},
            ("logged", "a.py:6", "`api_key`"),
        ),
        (
            {"a.py": PYTHON + "def dump():\n    for name, value in os.environ.items():\n        print(name, value)"},
            ("logged", "a.py:5", "the whole environment"),
        ),
        (
            {
                "a.py": "import os, output\noutput.log(os.getenv('GITHUB_TOKEN'))",
                "output.py": "def log(text):\n    print(text)",
            },
            ("logged", "output.py:2", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.ts": "const out = { info(text) { console.log(text); }, warn(text) { console.warn(text); } };\n"
                "out.info(process.env.GITHUB_TOKEN);"
            },
            ("logged", "a.ts:2", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.ts": 'import { settings } from "./index";\nconsole.log(settings.model);\nconsole.log(settings);',
                "index.ts": 'export * from "./settings";',
                "settings.ts": "const { GITHUB_TOKEN: value } = process.env;\n"
                'export const settings = { value, model: "m" };',
            },
            ("logged", "a.ts:3", "`GITHUB_TOKEN`"),
        ),
        (
            {"a.ts": 'import { env } from "node:process";\n[env.GITHUB_TOKEN].forEach((item) => console.log(item));'},
            ("logged", "a.ts:2", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.ts": 'import { appendFileSync } from "node:fs";\n'
                'class Log { info(text) { appendFileSync("run.log", text); } }\n'
                "new Log().info(process.env.GITHUB_TOKEN);"
            },
            ("logged", "a.ts:3", "`GITHUB_TOKEN`"),
        ),
        (
            {
                "a.ts": EXPRESS + "const reply = (out, body) => out.status(200).json(body);\n"
                'app.get("/", (_, out) => { reply(out, { value: process.env.GITHUB_TOKEN }); });'
            },
            ("in-http-response", "a.ts:3", "`GITHUB_TOKEN`"),
        ),
    ],
)
def test_flow_is_found(scan, files, expected):
    report = scan(files, "--select", "secret")
    assert report.at() == [(f"secret/{expected[0]}", expected[1])]
    assert report["findings"][0]["subject"] == expected[2]
    assert scan({}, "--select", "secret", "--no-prefilter") == report


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": PYTHON + "k = os.getenv('GITHUB_TOKEN')\nk = k[:4]\nlog.info(k)"},
        {"a.py": PYTHON + "def f(x):\n    return x if len(x) < 8 else x[:2]\nlog.info(f(os.getenv('GITHUB_TOKEN')))"},
        {
            "a.py": PYTHON
            + "api_key = hashlib.sha256(os.getenv('GITHUB_TOKEN').encode()).hexdigest()\nlog.info(api_key)"
        },
        {"a.py": PYTHON + "def f(x):\n    return x.strip()\nuse(f(os.getenv('GITHUB_TOKEN')))\nlog.info(f('ready'))"},
        {"a.py": PYTHON + "for k, v in os.environ.items():\n    if k.startswith('LC_'):\n        log.info(v)"},
        {"a.py": PYTHON + "child = os.environ.copy()\nlog.info(child['PATH'], child.get('HOME'))"},
        {"a.py": PYTHON + "def show(account_key):\n    log.info(account_key)\nshow('north/1')"},
        {"a.py": PYTHON + "def show(request):\n    client_key = request.client.host\n    log.info(client_key)"},
        {"a.ts": "function show(password) { console.log(password); }\n['north'].forEach(show);"},
        {"a.py": PYTHON + "def run(log, x):\n    log(x)\ndef keep(x):\n    pass\nrun(keep, os.getenv('GITHUB_TOKEN'))"},
        {
            "a.py": PYTHON + "def hold(x):\n    return lambda: x\n"
            "first, second = hold(os.getenv('GITHUB_TOKEN')), 0\nuse(first())\nlog.info(hold('north')())"
        },
        {"a.py": PYTHON + "class C(Base):\n    k: str = field(repr=False)\nlog.info(C(k=os.getenv('GITHUB_TOKEN')))"},
        {"a.ts": "const row = (id) => ({ accountKey: `north/${id}` });\nconsole.log(row(1).accountKey);"},
        {"a.ts": "const client = new Client({ apiKey: process.env.GITHUB_TOKEN });\nconsole.log(await client.list());"},
    ],
)
def test_flow_that_hides_or_lacks_a_credential_passes(scan, files):
    assert scan(files, "--select", "secret").at() == []
