"""A weak password is masked wherever a command takes one, and the other arguments stay readable."""

import json
import shlex

import pytest

from auditor.triage.masking import Masker

COMMANDS = [
    "http -a bob:{} api.acme.io/users",
    "https --json -a bob:{} api.acme.io",
    "xh POST api.acme.io -a bob:{}",
    "htpasswd -b users.db bob {}",
    "htpasswd -c -b -B users.db bob {} && ls",
    "htpasswd -cbBC 10 users.db bob {}",
    "htpasswd -nb bob {} | tee users.db",
    "htpasswd -n -b bob {}",
    "htpasswd -bnBC 10 '' {}",
    "mosquitto_passwd -b users.db bob {}",
    "rabbitmqctl add_user bob {}",
    "openssl passwd -6 {}",
    "redis-cli AUTH {}",
    "mysqladmin -u root password {}",
    "twine --no-color upload -p {} dist/a.whl",
    "mysql -e \"CREATE USER bob IDENTIFIED BY '{}'\"",
    "psql -c \"ALTER USER bob WITH PASSWORD '{}'\"",
    "ssh-keygen -p -P {0} -N {0}",
    "keytool -genkey -storepass {0} -keypass {0}",
    "curl -U bob:{0} -u bob:{0} https://api.acme.io",
    "ssh-keygen -t ed25519 -N {} -f key",
    "docker login -u bob -p {} ghcr.io",
    "docker --config /tmp/x login -u bob -p {} ghcr.io",
    "sudo podman --log-level=debug login -p {} ghcr.io",
    "helm registry login -p {} ghcr.io",
]
CONTAINERS = {
    "line": str,
    "record": lambda command: json.dumps({"target": f"cd x\n{command}", "ok": True}, separators=(",", ":")),
    "argument list": lambda command: json.dumps(shlex.split(command)),
    "grant": "Bash({})".format,
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("password", ["hunter", "winter24", "admin"])
def test_only_the_password_is_masked(container, password):
    embed = CONTAINERS[container]
    masked = [Masker().mask(embed(command.format(password))) for command in COMMANDS]
    assert masked == [embed(command.format("********")) for command in COMMANDS]


@pytest.mark.parametrize(
    "text",
    [
        "docker run -p 8080:80 nginx && login -p robert",
        "htpasswd -c users.db robert",
        "htpasswd -b users.db robert | sort",
        "htpasswd -b users.db robert $PASSWORD",
        "ssh-keygen -N '' -f deploy",
        'ssh-keygen -q -N "" -t ed25519',
        "auth: Google Compute Engine credential",
        "curl http://acme.io -a first:second",
    ],
)
def test_text_without_a_password_is_unchanged(text):
    assert Masker().mask(text) == text
