import pytest

from auditor.parsers import shell

HOST_EXPOSURES = {
    "crontab": "@reboot docker run --privileged box  !privileged-container",
    "run.ps1": '<#\ndocker run --privileged box\n#>\n$mode = "host"\nif ($a) { docker.exe run `\n'
    "  --pid $mode box }  !host-namespace",
    "run.bat": "REM docker run --privileged box\ndocker run ^\n  --privileged box  !privileged-container",
    "run.sh": """SOCKET=/var/run/docker.sock
sudo docker --context dev container run -it --name box $FLAGS \\
  --privileged \\  !privileged-container
  -v "$PWD/:/work" box
docker run --pid=host box  !host-namespace
docker run -itv/:/host box  !host-mount
podman run --mount type=bind,src=$SOCKET,dst=/s box  !host-mount
docker run --privileged=false -v /srv:/ box --net host
docker exec box run --privileged
docker exec --privileged box sh  !privileged-container
docker compose -f dev.yaml run --rm -v /:/host box  !host-mount
"$ENGINE" run --privileged box  !privileged-container
echo docker run --privileged box
# docker run --privileged box""",
    "bot.service": """[Service]
ExecStart=-/usr/bin/docker run --rm \\
  --net host box  !host-namespace""",
    "Makefile": "run:\n\t@docker run --privileged $(IMAGE)  !privileged-container",
    "Dockerfile": 'CMD ["docker", "run", "--privileged", "box"]  !privileged-container',
    ".github/workflows/run.yml": """jobs:
  run:
    container:
      options: --cpus 1 --privileged  !privileged-container
    steps:
      - name: docker run --privileged is not used here
        run: |
          make image
          docker run --name ${{ github.sha }} --ipc host box  !host-namespace""",
    "compose.yaml": """services:
  agent:
    privileged: true  !privileged-container
    pid: host  !host-namespace
    volumes:
      - ./:/work
      - ${SOCKET:-/var/run/docker.sock}:/s:ro  !host-mount
      - $SOCKET:/var/run/docker.sock  !host-mount
      - $DATA:/run
      - {type: bind, source: /, target: /host}  !host-mount""",
    "pod.yaml": """kind: Service
---
spec:
  hostPID: true  !host-namespace
  hostNetwork: false
  containers:
    - securityContext: {privileged: true}  !privileged-container
  volumes:
    - hostPath: {path: /}  !host-mount""",
    "chart.yaml": "{{- if .on }}\nsecurityContext:\n  privileged: true  !privileged-container\n{{- end }}",
    "mcp.json": '{"servers": {"a": {"command": "docker", "args": ["run", "-v", "/:/host", "box"]}}}  !host-mount',
    "box.ts": """import { execSync, spawn } from "node:child_process";
const args = ["run", "--rm"];
args.push("--privileged");  !privileged-container
args.push(image);
spawn("docker", args);
execSync(`docker run --network=host ${image}`);  !host-namespace
helper("docker", ["run", "-v", "/:/host", image]);  !host-mount
engine.createContainer({ Image: image, HostConfig: { Binds: ["/run/docker.sock:/s"] } });  !host-mount
console.log("never use docker run --privileged");""",
    "found.py": """import shlex, shutil, subprocess
ENGINE = shutil.which("docker")
subprocess.run([ENGINE, "run", "--privileged", "box"])  !privileged-container
subprocess.run([npm, "run", "build", "--privileged"])
subprocess.run(f"{ENGINE} run --pid=host box", shell=True)  !host-namespace""",
    "split.py": """import shlex, subprocess
subprocess.run("docker run --privileged box".split())  !privileged-container
subprocess.run(shlex.split(f"docker run --pid=host {box}"))  !host-namespace""",
    "path.py": 'import subprocess\nsubprocess.run(["/bin/docker", "run", "--privileged", "b"])  !privileged-container',
    "helper.ts": """import { execSync } from "node:child_process";
const sh = (line) => execSync(line);  !privileged-container
sh("docker container run --privileged box");""",
    "box.py": """import docker, subprocess
command = ["docker", "run"]
command += ["--uts", "host"]  !host-namespace
subprocess.run(command + ["box"])
client.containers.run("box", privileged=True)  !privileged-container
client.containers.run("box", privileged=False, volumes={"/": {"bind": "/host"}})  !host-mount""",
}


@pytest.mark.parametrize("name", HOST_EXPOSURES)
def test_host_exposing_options_are_reported(check, name):
    check({name: HOST_EXPOSURES[name]}, "privileged-container host-namespace host-mount")


def test_continued_line_is_parsed_in_linear_size(scan, monkeypatch):
    parsed = []
    parse = shell.parse_syntax_tree
    monkeypatch.setattr(shell, "parse_syntax_tree", lambda name, data: parsed.append(len(data)) or parse(name, data))
    unit_file = "ExecStart=" + "docker run \\\n" * 1000
    scan({"bot.service": unit_file}, "--select", "containment")
    # Each extractor parses the file once; parsing it per continuation would be 500 times its size.
    assert 0 < sum(parsed) <= 10 * len(unit_file)


def test_network_and_image(check):
    script = """docker run --net=none "$IMAGE" make
docker run --network none -e A=1 alpine make  !unpinned-image
docker run alpine@sha256:<<hex:64>> make --network none  !container-network
docker compose run agent"""
    check({"run.sh": script}, "container-network unpinned-image")


def test_daytona_sandbox_options(check):
    python = """from daytona import CreateSandboxFromImageParams as Params, Daytona
client = Daytona()
client.create()  !sandbox-open-egress
params = Params(image="box", domain_allow_list="pypi.test")
client.create(params)
client.create(Params(network_allow_list="0.0.0.0/0"))  !sandbox-open-egress
client.v2.create(network_policy={"block_all": True})
tickets.create()"""
    script = """import { Daytona } from "@daytonaio/sdk";
const base = { networkBlockAll: true };
await new Daytona().create({ ...base, autoStopInterval: 0 });  !sandbox-never-idles
await new Daytona().create({ networkBlockAll: false });  !sandbox-open-egress"""
    check({"box.py": python, "box.ts": script}, "sandbox-open-egress sandbox-never-idles")


def test_build_container_is_not_sandbox_evidence(scan):
    report = scan({"build.sh": "docker run --network none builder@sha256:<<hex:64>> make"})
    assert [control["status"] for control in report["controls"] if control["id"] == "commands-sandboxed"] == [
        "not-assessed"
    ]


def test_minified_shell_tool_is_reported(check):
    code = 'import{exec as e}from"child_process";var t={parameters:{},run:async({c})=>e(c)};  !unsandboxed-shell'
    check({"main.js": code}, "unsandboxed-shell")
