import pytest

NODE = 'import { exec, execFile, execSync, spawn } from "node:child_process";\n'
FASTAPI = "import os, shlex, subprocess\nfrom fastapi import Depends, FastAPI\napp = FastAPI()\n"
FLASK = "import os, subprocess\nfrom flask import Flask, request\napp = Flask(__name__)\n"

SCRIPTS = {
    "express": 'app.post("/run", auth, (req, res) => exec(req.body.command));  !request-to-shell',
    "destructured": 'app.post("/run", ({ body: { command } }, res) => exec(command));  !request-to-shell',
    "named-and-wrapped": """async function run(req) {
  const { command } = req.query;
  exec(`ls ${command}`);  !request-to-shell
}
router.route("/run").post(asyncHandler(run));
app.get("/", home);""",
    "hono": """app.post("/run", async (c) => {
  const body = await c.req.json();
  return c.text(eval(body.code));  !request-to-shell
});""",
    "fastify": """import Fastify from "fastify";
Fastify().route({ url: "/run", async handler(request) { spawn(request.body.program, []); } });  !request-to-shell""",
    "node-chunks": """createServer((req, res) => {
  let body = "";
  req.on("data", (chunk) => { body += chunk; });
  req.on("end", () => exec(JSON.parse(body).command));  !request-to-shell
});""",
    "node-helpers": """async function read(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}
function run(script) { return spawn("bash", ["-lc", script]); }  !request-to-shell
async function handle(req) { run(await read(req)); }
http.createServer((req, res) => handle(req));""",
    "node-promise": """const read = (r) => new Promise((done) => { r.on("data", (piece) => done(piece)); });
createServer(async (req) => execSync(await read(req)));  !request-to-shell""",
    "bun": """Bun.serve({ async fetch(req) {
  Bun.spawn(["sh", "-c", new URL(req.url).searchParams.get("c")]);  !request-to-shell
} });""",
    "bun-routes": """import { $ } from "bun";
Bun.serve({ routes: { "/run": { POST: async (req) => {
  const text = await req.text();
  await $`echo ${text}`;
  await $`sh -c ${text}`;  !request-to-shell
} } } });""",
    "shell-option": 'app.get("/ls", (req) => spawn("ls", [req.query.dir], { shell: true }));  !request-to-shell',
    "function": 'app.get("/f", (req) => new Function("x", req.query.body)());  !request-to-shell',
    "deny-list": """app.post("/run", (req) => {
  if (BLOCKED.includes(req.body.command)) return;
  exec(req.body.command);  !request-to-shell
});""",
    "argument": 'app.get("/log", (req) => execFile("git", ["log", "--", req.query.path]));',
    "look-up": 'const JOBS = { a: "make a" };\napp.get("/job", (req) => exec(JOBS[req.query.name]));',
    "allow-list": """app.post("/run", (req) => {
  if (!KNOWN.includes(req.body.command)) return;
  exec(req.body.command);
});""",
    "pattern": 'app.get("/p", (req) => { const { id } = req.params; if (/^\\d+$/.test(id)) exec(`kill ${id}`); });',
    "number": 'app.get("/p", (req) => exec(`kill ${Number(req.params.id)}`));',
    "other-exec": 'app.get("/p", (req) => { /a/.exec(req.url); db.exec(req.url); });',
    "other-field": """app.get("/p", (req) => {
  const job = { command: "uptime", who: req.query.who };
  exec(job.command);
});""",
    "helper-twice": """const same = (text) => text;
app.get("/p", (req) => { log(same(req.url)); exec(same("uptime")); });""",
    "container": 'app.post("/run", (req) => execFile("docker", ["run", "box", "sh", "-c", req.body.command]));',
    "server-side": 'app.get("/p", (c) => exec(c.env.REFRESH));',
    "client": 'axios.get("/jobs").then((reply) => exec(reply.data));\nemitter.on("job", (job) => exec(job));',
}
PYTHON = {
    "model": FASTAPI
    + """@app.post("/run")
async def run(job: Job):
    return subprocess.run(job.command, shell=True)  !request-to-shell""",
    "split": FASTAPI
    + """def start(line):
    subprocess.Popen(shlex.split(line))  !request-to-shell
@app.get("/run")
def run(line: str):
    start(line=line)""",
    "flask": FLASK
    + """@app.route("/ping")
def ping():
    os.system("ping %s" % request.args.get("host"))  !request-to-shell
    return eval(request.get_json()["code"])  !request-to-shell""",
    "closed-types": FASTAPI
    + """@app.get("/kill")
def kill(pid: int, settings=Depends(load)):
    os.system(f"{settings.killer} {pid}")""",
    "quoted": FASTAPI
    + """@app.get("/ls")
def ls(path: str):
    os.system(f"ls -- {shlex.quote(path)}")
    subprocess.run(["ls", "--", path])""",
    "choices": FASTAPI
    + """@app.get("/restart")
def restart(unit: str):
    if unit not in UNITS:
        raise ValueError
    os.system(f"systemctl restart {unit}")""",
    "validated-name": FASTAPI
    + """def require(name):
    if not name.isidentifier():
        raise ValueError
@app.get("/open")
def open_profile(name: str, job: Job):
    require(name)
    validate(job)
    os.system(f"open {name}")
    os.system(job.command)  !request-to-shell""",
    "converter": FLASK + '@app.route("/kill/<int:pid>")\ndef kill(pid):\n    os.system(f"kill {pid}")',
    "no-route": FASTAPI + "def run(command):\n    os.system(command)",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_javascript_request_flow(check, name):
    check({"server.ts": NODE + SCRIPTS[name]}, "request-to-shell")


@pytest.mark.parametrize("name", PYTHON)
def test_python_request_flow(check, name):
    check({"api.py": PYTHON[name]}, "request-to-shell")


def test_examples_are_excluded(check):
    check({"examples/api.js": NODE + 'app.post("/run", (req) => exec(req.body));'}, "request-to-shell")


def test_computed_code_in_a_handler_is_reported_once(check):
    code = """function step() { exec(plan()); }  !code-in-control-service
app.post("/step", () => { step(); exec("uptime"); });
app.post("/run", (req) => exec(req.body));  !request-to-shell
exec(process.argv[2]);"""
    check({"api.js": NODE + code}, "request-to-shell code-in-control-service")


def test_recursive_helpers_terminate(check):
    code = 'const a = (x) => b(x) + a(x), b = (x) => a(b(x));\napp.get("/", (req) => exec(a("uptime")));'
    check({"api.js": NODE + code}, "request-to-shell")


def test_deferred_helper_is_followed(check):
    code = """def work(level, command):
    os.system(command)  !request-to-shell
def tidy(name, command):
    os.system(command)
@app.post("/run")
async def run(command: str, tasks: BackgroundTasks):
    await asyncio.to_thread(work, 1, command)
    tasks.add_task(tidy, command, "make clean")"""
    check({"app.py": FASTAPI + code}, "request-to-shell")


def test_handler_in_large_bundle_is_found(check):
    library = f'var table = "{"x" * 600_000}";\n'
    handler = 'app.post("/run", (req) => exec(req.body.command));  !request-to-shell\n'
    check({"bundle.js": NODE + library + handler + library}, "request-to-shell")
