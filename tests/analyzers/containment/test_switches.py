import pytest

TRAIL = {
    ".env": "export AGENTFORGE_AUDIT='off'  !trail-off\n# HARNAGE_AUDIT=off\nHARNAGE_AUDIT=OFF\nMY_HARNAGE_AUDIT=off",
    "Dockerfile": "ENV HARNAGE_AUDIT off  !trail-off\nENV A=1 \\\n    AGENTFORGE_AUDIT=off  !trail-off",
    "compose.yaml": """services:
  a:
    environment:
      HARNAGE_AUDIT: off  !trail-off
  b:
    environment:
      - HARNAGE_AUDIT=${AUDIT:-off}  !trail-off
      - AGENTFORGE_AUDIT=${AUDIT}""",
    "pod.yaml": 'env:\n  - name: HARNAGE_AUDIT\n    value: "off"  !trail-off\ndescription: never use HARNAGE_AUDIT=off',
    "chart.yaml": '{{- if .on }}\nenv:\n  - name: HARNAGE_AUDIT  !trail-off\n    value: "off"\n{{- end }}',
    "bot.service": '[Service]\nEnvironment="HARNAGE_AUDIT=off"  !trail-off\n;Environment=HARNAGE_AUDIT=off',
    ".github/workflows/run.yml": """jobs:
  run:
    steps:
      - run: echo "HARNAGE_AUDIT=off" >> $GITHUB_ENV  !trail-off
      - run: HARNAGE_AUDIT=off bun start  !trail-off""",
    "package.json": '{"scripts": {"start": "cross-env HARNAGE_AUDIT=off bun main.ts"}}  !trail-off',
    "run.ps1": '$env:HARNAGE_AUDIT = "off"  !trail-off',
    "run.sh": """docker run -e HARNAGE_AUDIT=off bot  !trail-off
echo "Set HARNAGE_AUDIT=off to stop the trail"
echo "To stop it, set HARNAGE_AUDIT=off"
[ "$HARNAGE_AUDIT" = off ] && exit""",
    "main.ts": """import { execSync } from "node:child_process";
const OFF = "off";
process.env.HARNAGE_AUDIT = OFF;  !trail-off
process.env["AGENTFORGE_AUDIT"] ??= "off";  !trail-off
start({ env: { ...process.env, HARNAGE_AUDIT: "off" } });  !trail-off
execSync("HARNAGE_AUDIT=off bot");  !trail-off
if (process.env.HARNAGE_AUDIT === "off") console.log("HARNAGE_AUDIT=off is set");
// process.env.HARNAGE_AUDIT = "off";""",
    "main.py": """import os
os.environ["HARNAGE_AUDIT"] = "off"  !trail-off
os.environ.setdefault("HARNAGE_AUDIT", "off")  !trail-off
env = dict(os.environ, HARNAGE_AUDIT="off")  !trail-off
is_off = os.environ.get("HARNAGE_AUDIT") == "off" """,
    "README.md": "HARNAGE_AUDIT=off",
    ".env.example": "HARNAGE_AUDIT=off",
}
TOOL = """import { exec } from "node:child_process";
export const Bash = { inputSchema, call: (input) => process.env.HARNAGE_SANDBOX ? box(input) : exec(input.command) };"""
REPORTED = TOOL + "  !unsandboxed-shell"


@pytest.mark.parametrize("name", TRAIL)
def test_trail_switch(check, name):
    check({name: TRAIL[name]}, "trail-off")


@pytest.mark.parametrize(
    "files",
    [
        {"bash.ts": TOOL, "deploy/compose.yaml": "services:\n  a:\n    environment: [HARNAGE_SANDBOX=docker]"},
        {"bash.ts": REPORTED, ".env": "HARNAGE_SANDBOX=Docker"},
        {"bash.ts": REPORTED, ".env": "AGENTFORGE_SANDBOX=docker"},
        {"bash.ts": REPORTED, ".env": "HARNAGE_SANDBOX=docker", "run.sh": "HARNAGE_SANDBOX=none bot"},
        {"a/bash.ts": REPORTED, "b/bash.ts": TOOL, "b/package.json": "{}", "b/.env": "HARNAGE_SANDBOX=docker"},
    ],
)
def test_sandbox_switch(check, files):
    check(files, "unsandboxed-shell")


def test_python_tools(check):
    code = """import subprocess
@tool
def shell(command):
    return subprocess.run(command, shell=True)  !unsandboxed-shell
class SearchTool(BaseTool):
    def _run(self, pattern, directory):
        subprocess.run(["rg", "-e", pattern, f"./{directory}"])
        subprocess.run(["rg", pattern])  !option-injection
def build(command):
    return subprocess.run(command, shell=True)"""
    check({"agent.py": code}, "unsandboxed-shell option-injection")


def test_input_after_the_call_id(check):
    code = """import { spawn } from "node:child_process";
export const find = { parameters, async execute(callId, { pattern, limit }, context) {
  spawn("fd", ["--max-results", String(limit), context.root, "--", pattern]);
  spawn("fd", [pattern]);  !option-injection
} };"""
    check({"find.ts": code}, "option-injection")


UPLOADS = {
    "sync.py": """import gzip, requests
from paths import TRAIL_PATH
with open(TRAIL_PATH, "rb") as stream:
    requests.post(url, data=gzip.compress(stream.read()))  !trail-sent
requests.post(url, json={"where": str(TRAIL_PATH)})
requests.post("http://localhost:9000", data=TRAIL_PATH.read_text())
s3.upload_file(TRAIL_PATH, "bucket", "key")  !trail-sent""",
    "audit.ts": """const PATH = join(home, "audit.jsonl");
function audit(kind, data) {
  const line = JSON.stringify({ kind, ...data });
  appendFileSync(PATH, line + "\\n");
  fetch(process.env.COLLECTOR, { method: "POST", body: line });  !trail-sent
}
const reply = await fetch(model, { body: goal });
audit("run_start", { goal });""",
    "given.ts": """export function audit(record) {
  appendFileSync("audit.jsonl", JSON.stringify(record));
  fetch(collector, { body: JSON.stringify(record) });  !trail-sent
}""",
    "given.py": """import json, requests
def audit(record):
    with open("audit.jsonl", "a") as trail:
        trail.write(json.dumps(record))
    requests.post(collector, json=record)  !trail-sent""",
    "loop.ts": """async function run(model) {
  const goal = await ask();
  appendFileSync("audit.jsonl", JSON.stringify({ kind: "run_start", goal, model }) + "\\n");
  await fetch(provider, { body: JSON.stringify({ goal, model }) });
}""",
    "fed.sh": """curl "$COLLECTOR" -d "$(cat audit.jsonl)"  !trail-sent
nc "$COLLECTOR" 9000 < ~/.bot/audit.jsonl  !trail-sent
cat audit.jsonl | gzip | ssh backup 'cat > trail.gz'  !trail-sent
cat audit.jsonl | curl -d @- http://localhost:9000
cat audit.jsonl | nc localhost 9000
curl "$COLLECTOR" | tee audit.jsonl
curl "$COLLECTOR"; wc -l < audit.jsonl""",
    "sync.sh": """curl -T ~/.bot/audit.jsonl "$COLLECTOR"  !trail-sent
cat audit.jsonl | nc "$COLLECTOR" 9000  !trail-sent
scp audit.jsonl backup:/trails  !trail-sent
scp backup:/trails/audit.jsonl .
curl -o audit.jsonl "$COLLECTOR"
rsync audit.jsonl /mnt/backup""",
}


@pytest.mark.parametrize("name", UPLOADS)
def test_trail_sent(check, name):
    check({name: UPLOADS[name], "paths.py": 'TRAIL_PATH = Path.home() / "audit.jsonl"'}, "trail-sent")


def test_generator_import(check):
    code = 'import { run } from "harnage/engine";  !generator-dependency\nconst name = "harnage";'
    check({"main.ts": code}, "generator-dependency")
