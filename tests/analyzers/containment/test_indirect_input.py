"""Input that arrives through a framework's indirection, a computed dispatch or a shell's standard input."""

import pytest

from tests.analyzers.containment.test_taint import FLAGGED, format_express_handler, format_flask_handler

EXEC = 'import { exec, spawn } from "node:child_process";\n'
FASTAPI = """import os
from typing import Annotated
from fastapi import Depends, FastAPI, Header
app = FastAPI()
def get_repository(x_repository: str = Header()): return x_repository
def get_page(page: int = 1): return page
"""
REGISTRY = f"""ACTIONS = {{}}
def register_action(name):
    def decorate(function):
        ACTIONS[name] = function
        return function
    return decorate
@register_action("shell")
def run_line(line):
    os.system(line){FLAGGED}
"""
DISPATCHER = f"""class Dispatcher:
    def do_run(self, line):
        os.system(line){FLAGGED}
    def run_backup(self, line):
        os.system(line)
    def dispatch(self, name, line):
        getattr(self, "do_" + name)(line)
"""
TASK = f"import celery\n@celery.shared_task\ndef run_line(line):\n    os.system(line){FLAGGED}"
SCHEMA = """import { z } from "zod";
const Body = z.object({ action: z.enum(["start", "stop"]).optional(), count: z.number().int().min(1),
  note: z.string().min(1), target: z.enum(["web"]).or(z.string()) });"""

REQUESTS = {
    "storage.py": f"""import os
from flask import Flask, g, request
app = Flask(__name__)
@app.before_request
def load_unit():
    g.unit, g.action = request.args["unit"], "status"
@app.route("/")
def show_status():
    os.system(g.action)
    os.system(g.unit){FLAGGED}
""",
    "registry.py": format_flask_handler("ACTIONS[request.json['name']](unit)", REGISTRY),
    "reflection.py": format_flask_handler("Dispatcher().dispatch(request.json['name'], unit)", DISPATCHER),
    "task.py": format_flask_handler("run_line.delay(unit)", TASK),
    "lookup_default.py": format_flask_handler(
        f"os.system({{'a': 'b'}}.get(unit, unit)){FLAGGED}\nos.system({{'a': 'b'}}.get(unit, 'c'))"
    ),
    "mapping_default.py": format_flask_handler(f"os.system(request.json.get('line', {{}})){FLAGGED}"),
    "approximate_text.py": format_flask_handler(
        f"word = shlex.quote(unit)\nos.system(textwrap.shorten(f'bash -c {{word}}', 99)){FLAGGED}\n"
        "os.system(textwrap.shorten(f'stat {word}', 99))",
        "import textwrap",
    ),
    "double_quotes.py": format_flask_handler(
        f"word = shlex.quote(unit)\nos.system(f'echo \"{{word}}\"'){FLAGGED}\n"
        "os.system(f'echo \"a\" {word}')\nos.system(f'echo \"$(cat {word})\"')"
    ),
    "standard_input.py": format_flask_handler(
        f"shell = subprocess.Popen(['bash']){FLAGGED}\nshell.stdin.write(unit)\n"
        "idle = subprocess.Popen(['bash'])\nidle.stdin.write('ls')\n"
        f"subprocess.run(['sh', '-s'], input=unit){FLAGGED}\nsubprocess.run(['sh', 'filter.sh'], input=unit)"
        "\nsubprocess.run(['sh', '-n'], input=unit)"
    ),
    "templates.py": format_flask_handler(
        f"os.system('ls {{path}}'.format(**request.json)){FLAGGED}\nos.system('ls %(path)s' % request.args){FLAGGED}\n"
        "os.system('ls {path}'.format(path='.', unused=unit))"
    ),
    "ssh.py": format_flask_handler(f"paramiko.SSHClient().exec_command(unit){FLAGGED}", "import paramiko"),
    "dependencies.py": f"""{FASTAPI}@app.get("/")
def run(other: Annotated[str, Depends(get_repository)], name=Depends(get_repository), page=Depends(get_page)):
    os.system(f"git clone {{name}}"){FLAGGED}
    os.system(f"git clone {{other}}"){FLAGGED}
    os.system(f"git log -n {{page}}")""",
    "view.py": f"""import os
from aiohttp import web
class Jobs(web.View):
    async def post(self):
        os.system(await self.request.text()){FLAGGED}""",
    "view_set.py": f"""import os
from rest_framework import viewsets
class Jobs(viewsets.ViewSet):
    def create(self, request):
        os.system(request.data["line"]){FLAGGED}""",
    "schema.ts": format_express_handler(
        "const { action, count, note, target } = Body.parse(req.body);\nexec(`service ${action} ${count}`);\n"
        f"exec(`echo ${{note}}`);{FLAGGED}\nexec(`stop ${{target}}`);{FLAGGED}",
        SCHEMA,
    ),
    "override.js": format_express_handler(
        f'exec({{ line: "ls", ...req.body }}.line);{FLAGGED}\nexec({{ ...req.body, line: "ls" }}.line);'
    ),
    "reflection.js": format_express_handler(
        "new Dispatcher().dispatch(req.body);",
        f"class Dispatcher {{\nonRun(line) {{ exec(line); }}{FLAGGED}\n"
        "dispatch(message) { this[`on${message.name}`](message.line); } }",
    ),
    "socket.js": f"""{EXEC}import {{ WebSocketServer }} from "ws";
const server = new WebSocketServer({{ port: 8080 }});
server.on("connection", (socket) => socket.on("message", (data) => exec(JSON.parse(data).line)));{FLAGGED}
server.on("error", (error) => exec(`logger ${{error.code}}`));""",
    "events.js": f"""{EXEC}import {{ Server }} from "socket.io";
new Server(3000).on("connection", (socket) => socket.on("run", (line) => exec(line)));{FLAGGED}""",
    "controller.ts": f"""{EXEC}import {{ Body, Post }} from "@nestjs/common";
export class Jobs {{
  @Post()
  create(@Body() job: {{ line: string }}) {{ exec(job.line); }}{FLAGGED}
}}""",
    "procedure.ts": f"""{EXEC}import {{ initTRPC }} from "@trpc/server";
const {{ procedure }} = initTRPC.create();
export const run = procedure.mutation(({{ input }}) => exec(input.line));{FLAGGED}
export const reload = procedure.mutation(({{ ctx }}) => exec(ctx.reloadCommand));""",
}
TOOLS = {
    "listed.py": """import os, pydantic_ai
def run_line(line): os.system(line)  !unsandboxed-shell
pydantic_ai.Agent("test", tools=[run_line])""",
    "loop.py": """import json, os
def run_calls(message):
    for call in message.tool_calls:
        os.system(json.loads(call.function.arguments)["line"])  !unsandboxed-shell""",
    "loop.ts": f"""{EXEC}import Anthropic from "@anthropic-ai/sdk";
const response = await new Anthropic().messages.create({{}});
for (const block of response.content) exec(block.input.line);  !unsandboxed-shell""",
    "server.ts": f"""{EXEC}
import {{ CallToolRequestSchema, PingRequestSchema }} from "@modelcontextprotocol/sdk/types.js";
server.setRequestHandler(CallToolRequestSchema, (request) => exec(request.params.arguments.line));  !unsandboxed-shell
server.setRequestHandler(PingRequestSchema, (request) => exec(request.method));""",
}


@pytest.mark.parametrize("name", REQUESTS)
def test_request_data_reaches_shell(check, name):
    check({name: REQUESTS[name]}, "request-to-shell")


@pytest.mark.parametrize("name", TOOLS)
def test_tool_input_reaches_shell(check, name):
    check({name: TOOLS[name]}, "unsandboxed-shell")
