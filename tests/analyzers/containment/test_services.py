import pytest

LISTENERS = {
    "express.js": 'import express from "express";\nconst app = express();\napp.listen(80);  !open-listener',
    "loopback.js": 'import express from "express";\nexpress().listen(80, "127.0.0.1");',
    "fastify.js": 'import Fastify from "fastify";\nFastify().listen({ port: 80 });',
    "bun.ts": "// TODO: add auth\nBun.serve({ port: 80, fetch });  !open-listener",
    "checked.js": 'const ok = (req) => req.headers.authorization === key;\nserver.listen(80, "0.0.0.0");',
    "outbound.js": 'call({ Authorization: key, author });\nserver.listen(80, "0.0.0.0");  !open-listener',
    "flask.py": 'app.run(host=os.getenv("HOST", "0.0.0.0"))  !open-listener\napp.run()\nsock.listen(5)',
    "stdlib.py": 'HTTPServer(("", 80), Handler)  !open-listener\nHTTPServer(("localhost", 80), Handler)',
    "ui.py": "def show(share=True):\n    demo.launch(share=share)  !public-tunnel\nngrok.connect(80)  !public-tunnel",
    "share.sh": "ngrok http 80  !public-tunnel\nnpx localtunnel --port 80  !public-tunnel\nngrok version",
}


@pytest.mark.parametrize("name", LISTENERS)
def test_listeners(check, name):
    check({name: LISTENERS[name]}, "open-listener public-tunnel")


def test_server_command_is_checked_against_its_application(check):
    dockerfile = """CMD ["uvicorn", "open:app", "--host", "0.0.0.0"]  !open-listener
CMD uvicorn closed:app --host 0.0.0.0"""
    files = {"Dockerfile": dockerfile, "open.py": "app = FastAPI()", "closed.py": "scheme = HTTPBearer()"}
    check(files, "open-listener")


def test_ports(check):
    manifest = """type: application-set
name: all
components:
  - type: service
    name: api
    ports:
      - port: 1  !exposed-port
      - {port: 2, expose: false}
      - {port: 3, auth: {type: jwt_auth, bypass_auth_paths: [/health]}}
      - {port: 4, auth: {type: jwt_auth, bypass_auth_paths: ["/*"]}}  !exposed-port
---
kind: Service
spec:
  ports: [{port: 5}]"""
    assert check({"deploy.yaml": manifest}, "exposed-port").status == 0
    assert check({"deploy.yaml": manifest}, "exposed-port", "--profile", "gateway").status == 1


def test_agent_config(check):
    common_fields = "\nworkspace_fqn: main:bots\ngateway_url: https://gateway.truefoundry.ai\n"
    files = {
        "agents/a/a.yaml": "name: a  !empty-channel-allowlist  !code-in-control-service" + common_fields,
        "agents/b/b.yaml": "name: b" + common_fields + "executor: truefoundry-service\nslack: {allowed_channels: [C1]}",
        "agents/c/c.yaml": "name: c  !empty-channel-allowlist  !code-in-control-service\n"
        "workspace_fqn: main:bots\nmodel: m\nsecrets: s",
        "deploy/values.yaml": "name: d\nworkspace_fqn: main:bots",
    }
    check(files, "empty-channel-allowlist code-in-control-service")


def test_invalid_manifest_is_a_coverage_gap(scan):
    report = scan({"api.yaml": "workspace_fqn: main:bots\nports: [\n"})
    assert [rule for rule, _ in report.at()] == ["coverage/unparsed-file"]
