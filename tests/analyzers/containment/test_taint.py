"""Request data and tool input across files, checks and callbacks."""

import pytest

FLASK = (
    "import asyncio, enum, os, re, shlex, subprocess, threading\n"
    "from flask import Flask, abort, request\napp = Flask(__name__)\nUNITS = {'web', 'worker'}\n"
)
EXPRESS = (
    'import { exec, execFile, spawn } from "node:child_process";\nimport express from "express";\n'
    'const app = express();\nconst UNITS = ["web", "worker"];\n'
)
FLAGGED = "  !request-to-shell"


def format_flask_handler(body, helpers=""):
    lines = "".join(f"    {line}\n" for line in ("unit = request.json['unit']", *body.split("\n")))
    return f"{FLASK}{helpers}\n@app.post('/run')\ndef run():\n{lines}"


def format_express_handler(body, helpers=""):
    return f'{EXPRESS}{helpers}\napp.get("/run", async (req, res) => {{\nconst {{ unit }} = req.query;\n{body}\n}});'


PYTHON_CHECKS = {
    "true-branch": f"if unit in UNITS:\n    os.system(unit)\nelse:\n    os.system(unit){FLAGGED}",
    "after-branch": f"if unit in UNITS:\n    print(unit)\nos.system(unit){FLAGGED}",
    "check-after-sink": f"os.system(unit){FLAGGED}\nif unit not in UNITS:\n    return",
    "abort": "if unit not in UNITS:\n    abort(400)\nos.system(unit)",
    "warning-only": f"if unit not in UNITS:\n    print('unknown')\nos.system(unit){FLAGGED}",
    "assertion": "assert unit in UNITS\nos.system(unit)",
    "disjunction": f"if unit in UNITS or request.args.get('force'):\n    os.system(unit){FLAGGED}",
    "conjunction": "if not unit or unit.lower() not in UNITS:\n    return\nos.system(unit)",
    "fallback": "unit = unit if unit in UNITS else 'web'\nos.system(unit)",
    "replaced-if-invalid": "if unit not in UNITS:\n    unit = 'web'\nos.system(unit)",
    "reassigned": f"if unit not in UNITS:\n    return\nunit = request.json['other']\nos.system(unit){FLAGGED}",
    "built-before-check": "line = f'stop {unit}'\nif unit not in UNITS:\n    return\nos.system(line)",
    "other-field": f"if unit not in UNITS:\n    return\nos.system(unit + request.json['flags']){FLAGGED}",
    "same-field": "if unit not in UNITS:\n    return\nos.system(request.json.get('unit'))",
    "client-supplied-list": f"if unit in request.json['units']:\n    os.system(unit){FLAGGED}",
    "deny-list": f"if ';' in unit:\n    return\nos.system(unit){FLAGGED}",
    "full-match": "if re.fullmatch(r'[\\w.-]+', unit) is None:\n    return\nos.system(f'stop {unit}')",
    "default-operand": "if re.fullmatch(r'\\w+', unit or ''):\n    os.system(unit)",
    "prefix-match": f"if re.match(r'\\w+', unit):\n    os.system(unit){FLAGGED}",
    "permissive-pattern": f"if re.match(r'^git .*$', unit):\n    os.system(unit){FLAGGED}",
    "compiled-pattern": "match = re.compile(r'^[a-z]+$').match(unit)\nif match:\n    os.system(unit)",
    "character-filter": "os.system('stop ' + re.sub(r'[^\\w-]', '', unit))",
    "checked-program": "words = shlex.split(unit)\nif words[0] in UNITS:\n    subprocess.run(words)",
    "split-argument": "subprocess.run(shlex.split(f'systemctl stop {unit}'))",
    "quoted-script": f"os.system('sh -c ' + shlex.quote(unit)){FLAGGED}",
    "quoted-then-raw": f"os.system('ls ' + shlex.quote(unit) + unit){FLAGGED}",
    "quoted-items": "os.system('ls ' + ' '.join(map(shlex.quote, unit)) + ' ' + shlex.join(['-l', unit]))",
    "library-function": f"os.system('ls ' + os.path.basename(unit)){FLAGGED}",
    "deferred-sink": f"asyncio.to_thread(subprocess.run, unit, shell=True){FLAGGED}",
    "closure": f"def work():\n    os.system(unit){FLAGGED}\nthreading.Thread(target=work).start()",
    "thread": f"def work(line):\n    os.system(line){FLAGGED}\nthreading.Thread(target=work, args=(unit,)).start()",
    "container": f"job = {{'name': 'a'}}\njob['line'] = unit\nos.system(job['name'])\nos.system(job['line']){FLAGGED}",
}
PYTHON_VALIDATORS = {
    "predicate": ("def accepts(text):\n    return text in UNITS", "if accepts(unit):\n    os.system(unit)"),
    "name-only": (
        "def validate_name(text):\n    return len(text) < 99",
        f"if validate_name(unit):\n    os.system(unit){FLAGGED}",
    ),
    "ignored-result": ("def accepts(text):\n    return text in UNITS", f"accepts(unit)\nos.system(unit){FLAGGED}"),
    "raising": ("def require(text):\n    if text not in UNITS:\n        abort(400)", "require(unit)\nos.system(unit)"),
    "translated-error": (
        "def require(text):\n    try:\n        int(text)\n    except ValueError:\n        raise BadRequest",
        "require(unit)\nos.system(unit)",
    ),
    "ignored-error": ("", f"try:\n    int(unit)\nexcept ValueError:\n    pass\nos.system(unit){FLAGGED}"),
    "conditional-call": (
        "def require(text):\n    assert text in UNITS",
        f"if app.debug:\n    require(unit)\nos.system(unit){FLAGGED}",
    ),
    "returning": (
        "def parse(text):\n    if not text.isalnum():\n        raise ValueError\n    return text",
        "os.system(parse(unit))",
    ),
    "error-message": (
        "def find_error(body):\n    if body['unit'] not in UNITS:\n        return 'unknown unit'",
        "error = find_error(request.json)\nif error:\n    return error\nos.system(unit)",
    ),
}
JAVASCRIPT_CHECKS = {
    "after-branch": f"if (UNITS.includes(unit)) console.log(unit);\nexec(unit);{FLAGGED}",
    "missing-return": f"if (!UNITS.includes(unit)) res.sendStatus(400);\nexec(unit);{FLAGGED}",
    "index": "if (UNITS.indexOf(unit) === -1) throw new Error();\nexec(unit);",
    "switch": f'switch (unit) {{ case "a": case "b": exec(unit); break;\ndefault: exec(unit); }}{FLAGGED}',
    "closure": "if (!UNITS.includes(unit)) return;\nsetTimeout(() => exec(unit), 1);",
    "unanchored": f"if (/[a-z]+/.test(unit)) exec(unit);{FLAGGED}",
    "multiline": f"if (/^[a-z]+$/m.test(unit)) exec(unit);{FLAGGED}",
    "alternation": f"if (/^a|b$/.test(unit)) exec(unit);{FLAGGED}",
    "helper": "const accepts = (text) => /^[\\w-]+$/.test(text);\nif (accepts(unit)) exec(unit);",
    "own-quoting": "const wrap = (text) => `'${text.replace(/'/g, \"'\\\\''\")}'`;\nexec(`ls ${wrap(unit)}`);",
    "quoting-by-name": f'const shellQuote = (text) => `"${{text}}"`;\nexec(`ls ${{shellQuote(unit)}}`);{FLAGGED}',
    "first-match-only": f'exec("ls " + unit.replace(/[^\\w]/, ""));{FLAGGED}',
    "schema": f"exec(Body.parse(req.body).line);{FLAGGED}",
    "named-callback": f"function start(line) {{ exec(line); }}{FLAGGED}\nreq.body.lines.forEach(start);",
    "body-field-named-like-state": f"exec(req.user.shell);\nexec(req.body.user);{FLAGGED}",
}
PROJECTS = {
    "class-and-re-export": {
        "api.py": format_flask_handler("Job(unit).start()", "from jobs import Job"),
        "jobs/__init__.py": "from .job import Job",
        "jobs/job.py": "import os\nclass Job:\n    def __init__(self, line):\n        self.line = line\n"
        f"    def start(self):\n        os.system(self.line){FLAGGED}",
    },
    "often-mentioned-helper": {
        "api.py": format_flask_handler(
            "start(unit)", "# start\n" * 99 + f"def start(line):\n    os.system(line){FLAGGED}"
        )
    },
    "method-handler": {
        "api.py": "import os\nclass Api:\n    def mount(self, app):\n        app.router.add_post('/run', self.run)\n"
        f"    async def run(self, request):\n        os.system((await request.json())['user']){FLAGGED}"
    },
    "standard-library-server": {
        "api.py": "import json, os\nfrom http.server import BaseHTTPRequestHandler\n"
        "class Api(BaseHTTPRequestHandler):\n    def do_POST(self):\n"
        f"        os.system(json.loads(self.rfile.read(99))['line']){FLAGGED}"
    },
    "typed-fields": {
        "api.py": "import os\nfrom typing import Literal\nfrom fastapi import FastAPI\nfrom pydantic import BaseModel\n"
        "class Job(BaseModel):\n    pid: int\n    signal: Literal['HUP', 'TERM']\n    user: str\n"
        "@FastAPI().post('/kill')\ndef kill(job: Job):\n    os.system(f'kill -{job.signal} {job.pid}')\n"
        f"    os.system(f'pkill -u {{job.user}}'){FLAGGED}"
    },
    "imported-handler": {
        "server.ts": f'{EXPRESS}import {{ run }} from "./routes";\napp.get("/run", run);',
        "routes/index.ts": 'export * from "./run";',
        "routes/run.ts": 'import { Runner } from "../runner";\n'
        "export const run = (req) => new Runner().start(req.query);",
        "runner.ts": 'import { exec } from "node:child_process";\nimport { promisify } from "node:util";\n'
        f"export class Runner {{ start({{ line }}) {{ return promisify(exec)(line); }} }}{FLAGGED}",
    },
    "commonjs": {
        "server.js": format_express_handler('require("./jobs").start(unit);'),
        "jobs.js": f'exports.start = (line) => require("child_process").execSync(line);{FLAGGED}',
    },
    "own-wrapper": {
        "server.js": f"{EXPRESS}const guard = (handler) => (req, res) => handler(req, res).catch(res.end);\n"
        f'app.post("/run", guard(async (req) => exec(req.body.line)));{FLAGGED}'
    },
    "exported-route": {
        "app/run/route.ts": 'import { exec } from "node:child_process";\n'
        f"export async function POST(request) {{ exec((await request.json()).line); }}{FLAGGED}"
    },
    "default-export": {
        "worker.ts": f"export default {{ async fetch(request) {{ eval(await request.text()); }} }};{FLAGGED}"
    },
    "shared-vector-helper": {
        "api.py": format_flask_handler(
            "start(['ls', unit])\nstart(['sh', '-c', 'date'])",
            "def start(words):\n    subprocess.run(['sudo', *words])",
        )
    },
}


@pytest.mark.parametrize("name", PYTHON_CHECKS)
def test_python_check(check, name):
    check({"api.py": format_flask_handler(PYTHON_CHECKS[name])}, "request-to-shell")


@pytest.mark.parametrize("name", PYTHON_VALIDATORS)
def test_validator_is_judged_by_its_body(check, name):
    helper, body = PYTHON_VALIDATORS[name]
    check({"api.py": format_flask_handler(body, helper)}, "request-to-shell")


@pytest.mark.parametrize("name", JAVASCRIPT_CHECKS)
def test_javascript_check(check, name):
    check({"server.ts": format_express_handler(JAVASCRIPT_CHECKS[name])}, "request-to-shell")


@pytest.mark.parametrize("name", PROJECTS)
def test_request_flow_in_project(check, name):
    check(PROJECTS[name], "request-to-shell")


def test_tool_input_is_followed_across_files(check):
    files = {
        "agent.py": "from agents import function_tool\nfrom host import start\n"
        "@function_tool\ndef work(line: str):\n    return start(line)",
        "host.py": "import os\ndef start(line):\n    os.system(line)  !unsandboxed-shell",
        "tools/lint.py": "import os\ndef run_shell(line):\n    os.system(line)",
    }
    check(files, "unsandboxed-shell")


def get_control_status(report, control_id):
    return next(control["status"] for control in report["controls"] if control["id"] == control_id)


def test_exhausted_budget_is_a_coverage_gap(scan):
    helpers = "".join(f"def step{index}(line):\n    step{index + 1}(line)\n" for index in range(400))
    code = format_flask_handler("step0(unit)", f"{helpers}def step400(line):\n    os.system(line)")
    report = scan({"api.py": code})
    assert [rule for rule, _ in report.at()] == ["coverage/analysis-budget"]
    assert get_control_status(report, "no-user-commands") == "not-assessed"


SERVER = 'import express from "express";\nconst app = express();\napp.get("/", (req, res) => res.end());\n'


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ('app.listen(80, "127.0.0.1");', "pass"),
        ('app.listen(80, process.env.HOST ?? "localhost");', "pass"),
        ("app.listen(80, process.env.HOST);", "not-assessed"),
        ('app.listen(80, "10.0.0.5");', "not-assessed"),
        ("app.listen(80);", "not-assessed"),
        ("if (reply.status === 401) retry();\napp.listen(80);", "not-assessed"),
        ("app.use((req, res, next) => (accepts(req) ? next() : res.sendStatus(401)));\napp.listen(80);", "pass"),
    ],
)
def test_apis_private_needs_loopback_or_authentication(scan, code, status):
    assert get_control_status(scan({"server.js": SERVER + code}), "apis-private") == status


@pytest.mark.parametrize(("main", "status"), [("", "not-assessed"), ('import "./scripts/mock.js";', "pass")])
def test_unreached_server_is_no_evidence(scan, main, status):
    files = {"package.json": '{"bin": "main.js"}', "main.js": main}
    report = scan(files | {"scripts/mock.js": SERVER + 'app.listen(80, "127.0.0.1");'})
    assert {get_control_status(report, control) for control in ("apis-private", "no-user-commands")} == {status}


@pytest.mark.parametrize(("use", "status"), [("print(NAME)", "not-assessed"), ("open(NAME, 'a')", "pass")])
def test_trail_local_needs_code_that_opens_the_trail(scan, use, status):
    assert get_control_status(scan({"main.py": f"NAME = 'audit.jsonl'\n{use}"}), "trail-local") == status
