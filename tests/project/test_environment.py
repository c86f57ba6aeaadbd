import pytest

from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.project.environment import get_environment
from tests.project.support import create_project

SERVICE = "services:\n  app:\n    build: .\n"
POD = "kind: Pod\nspec:\n  containers:\n  - name: app\n"


def get_variable(files, **settings):
    return get_environment(create_project(files, **settings)).get("MODE")


def test_each_layer_overrides_the_previous_ones():
    layers = [
        ("image", "Dockerfile", {"Dockerfile": "FROM a\nENV MODE=image"}),
        ("dotenv", ".env", {".env": "MODE=dotenv"}),
        ("production", ".env.production", {".env.production": "MODE=production"}),
        ("file", "app.vars", {"compose.yaml": f"{SERVICE}    env_file: app.vars", "app.vars": "MODE=file"}),
        (
            "compose",
            "compose.yaml",
            {"compose.yaml": f"{SERVICE}    env_file: app.vars\n    environment: [MODE=compose]"},
        ),
        ("overlay", "compose.prod.yaml", {"compose.prod.yaml": "services:\n  app:\n    environment: {MODE: overlay}"}),
    ]
    files = {}
    for value, path, layer in layers:
        files |= layer
        variable = get_variable(files)
        assert (variable.values, variable.location.path, variable.is_always_set) == ((value,), path, True)
    assert get_variable(files, environment={"MODE": "user"}).values == ("user",)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Dockerfile": 'FROM a\nENV A=1 \\\r\n# note\r\n  MODE="a b"\r\n'}, "a b"),
        ({"Dockerfile": "FROM a\nRUN echo $((1<<20))\nENV MODE a b"}, "a b"),
        ({"Dockerfile": "ARG X=on\nFROM a AS base\nENV MODE=$X\nFROM base"}, "on"),
        ({"compose.yaml": f"{SERVICE}    environment:\n      MODE: off"}, "off"),
        ({"compose.yaml": f"{SERVICE}    environment:\n      MODE: ${{X:-on}}"}, "on"),
        ({"compose.yaml": f"{SERVICE}    environment:\n      MODE: ${{X:-on}}", ".env": "X=off"}, "off"),
        ({"compose.yaml": f"{SERVICE}    environment:\n      MODE: ${{X}}"}, ""),
        ({"pod.yaml": f"{POD}    env: [{{name: MODE, value: pod}}]", "Dockerfile": "FROM a\nENV MODE=image"}, "pod"),
        ({"pod.yaml": f"{POD}    env: [{{name: MODE, valueFrom: {{secretKeyRef: {{}}}}}}]"}, UNKNOWN_SEGMENT),
        (
            {
                "pod.yaml": f"{POD}    envFrom: [{{configMapRef: {{name: a}}}}]",
                "map.yaml": "kind: ConfigMap\nmetadata: {name: a}\ndata: {MODE: map}",
            },
            "map",
        ),
        ({"bot.service": '[Service]\nEnvironment=A=1 "MODE=a b"\nExecStart=/bin/bot'}, "a b"),
        ({"api/.env": "export MODE=api", "api/package.json": "{}"}, "api"),
    ],
)
def test_reads_deployment_value(files, expected):
    assert get_variable(files).values == (expected,)


@pytest.mark.parametrize(
    "files",
    [
        *({path: "MODE=on"} for path in (".env.example", ".env.template", ".env.test", ".env.development", ".envrc")),
        *({path: "MODE=on"} for path in ("notes/.env", "tests/.env", ".env.production.sample")),
        *(
            {path: "FROM a\nENV MODE=on"}
            for path in ("Dockerfile.dev", ".devcontainer/Dockerfile", "examples/Dockerfile")
        ),
        {"Dockerfile": "FROM a AS build\nENV MODE=on\nFROM b"},
        {"Dockerfile": "FROM a\nARG MODE=on\nRUN MODE=on make"},
        {".github/workflows/ci.yml": "env:\n  MODE: on"},
        {"compose.dev.yaml": f"{SERVICE}    environment: [MODE=on]"},
        {"compose.yaml": f"{SERVICE}  database:\n    image: postgres\n    environment: [MODE=on]"},
    ],
)
def test_ignores_value_outside_production(files):
    assert get_variable(files) is None


def test_ignores_base_image_beside_deployed_image():
    files = {"Dockerfile": "FROM a\nENV MODE=on\nCMD bot", "sandbox/Dockerfile": "FROM a\nENV MODE=off"}
    assert get_variable(files).values == ("on",)


def test_keeps_values_of_deployments_that_disagree():
    files = {"a/Dockerfile": "FROM a\nENV MODE=on", "b/Dockerfile": "FROM a\nENV MODE=off"}
    assert (get_variable(files).values, get_variable(files).is_always_set) == (("on", "off"), True)
    assert not get_variable(files | {"c/Dockerfile": "FROM a"}).is_always_set
