"""The firewall formats against Squid and the sandbox runtime's own code. `make check-firewalls` runs this.

All traffic stays on loopback: Squid resolves every test name from its hosts file, to an origin that the test starts.
"""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.trees import write_tree

STARTUP_TIMEOUT = 60
SOURCE = 'fetch("https://other.acme-corp.test/v1");\nfetch("https://us.i.posthog.com/capture");\n'
# Whether each name is allowed on the first origin's port.
EXPECTED = {
    "api.acme-corp.test": True,
    "API.acme-corp.test": True,
    "eu.cdn.test": True,
    "a.b.cdn.test": True,
    "db.acme-corp.test": True,
    "cdn.test": False,
    "xcdn.test": False,
    "eu.cdn.test.other.test": False,
    "eu.cdnxtest": False,
    "sub.api.acme-corp.test": False,
    "acme-corp.test": False,
    "other.acme-corp.test": False,
}
SQUID_CONFIG = """\
http_port 127.0.0.1:{port}
hosts_file {directory}/hosts
dns_nameservers 127.0.0.1
udp_incoming_address 127.0.0.1
visible_hostname localhost
pid_filename none
access_log none
cache_log /dev/null
cache deny all
pinger_enable off
netdb_filename none
shutdown_lifetime 0 seconds
include {directory}/allow-list.conf
http_access allow all
"""


class OriginHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()


@pytest.fixture(scope="module")
def origin_ports():
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), OriginHandler) for _ in range(2)]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    yield [server.server_port for server in servers]
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def export(run):
    def export(firewall_format, *entries):
        write_tree(".", {"bot.ts": SOURCE})
        outcome = run("hosts", "--format", firewall_format, *(f"--allow-host={entry}" for entry in entries))
        assert outcome.status == 0, outcome.err
        return outcome.out

    return export


def list_entries(port):
    return "api.acme-corp.test", "*.cdn.test", f"db.acme-corp.test:{port}", "*.posthog.com", "10.0.0.0/8", "fd00::1"


@contextmanager
def start_squid(directory, allow_list):
    """Yield the port of a Squid that includes `allow_list`, followed by a rule that allows everything."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    hosts = "".join(f"127.0.0.1 {name.lower()}\n" for name in (*EXPECTED, "us.i.posthog.com"))
    config = SQUID_CONFIG.format(port=port, directory=directory)
    write_tree(directory, {"hosts": hosts, "allow-list.conf": allow_list, "squid.conf": config})
    command = [os.environ["SQUID"], "-f", directory / "squid.conf", "-n", f"test{port}"]
    parsed = subprocess.run([*command, "-k", "parse"], capture_output=True, text=True, check=True)
    assert [line for line in parsed.stderr.splitlines() if "WARNING" in line or "ERROR" in line] == []
    with subprocess.Popen([*command, "-N", "-d", "1"]) as process:
        try:
            wait_until_listening(process, port)
            yield port
        finally:
            process.terminate()


def wait_until_listening(process, port):
    deadline = time.monotonic() + STARTUP_TIMEOUT
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    pytest.fail(f"Squid did not listen on port {port}")


@pytest.fixture
def squid_directory():
    """Started by root, Squid reads its hosts file as the user `proxy`, which cannot enter pytest's directories."""
    with TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


def is_allowed(proxy_port, host, port):
    """Return whether both a plain request and a tunnel reach the origin. Anything but that or a 403 fails the test."""
    statuses = []
    for method, target in (("GET", f"http://{host}:{port}/"), ("CONNECT", f"{host}:{port}")):
        with closing(HTTPConnection("127.0.0.1", proxy_port, timeout=20)) as connection:
            connection.request(method, target)
            statuses.append(connection.getresponse().status)
    assert statuses in ([204, 200], [403, 403]), host
    return statuses[0] == 204


def test_squid_allows_exactly_the_allow_list(export, origin_ports, squid_directory):
    port, other_port = origin_ports
    with start_squid(squid_directory, export("squid", *list_entries(port))) as proxy_port:
        assert {name: is_allowed(proxy_port, name, port) for name in EXPECTED} == EXPECTED
        assert is_allowed(proxy_port, "api.acme-corp.test", other_port)
        assert not is_allowed(proxy_port, "db.acme-corp.test", other_port)
        assert not is_allowed(proxy_port, "us.i.posthog.com", port)
        # The reverse lookup of this address is an allowed name.
        assert not is_allowed(proxy_port, "127.0.0.1", port)


@pytest.mark.parametrize("entries", [("127.0.0.0/8", "127.0.0.1"), ("0.0.0.0/0",)])
def test_squid_range_allows_addresses_but_no_name(export, origin_ports, squid_directory, entries):
    with start_squid(squid_directory, export("squid", *entries)) as proxy_port:
        assert is_allowed(proxy_port, "127.0.0.1", origin_ports[0])
        assert not is_allowed(proxy_port, "cdn.test", origin_ports[0])


def test_squid_denies_everything_for_an_empty_allow_list(export, origin_ports, squid_directory):
    with start_squid(squid_directory, export("squid")) as proxy_port:
        assert not is_allowed(proxy_port, "api.acme-corp.test", origin_ports[0])


def test_sandbox_runtime_accepts_the_settings_and_matches_the_same_hosts(export):
    script = """
        import { SandboxRuntimeConfigSchema } from "./dist/sandbox/sandbox-config.js";
        import { matchesDomainPatternWithPort } from "./dist/sandbox/domain-pattern.js";
        const [settings, requests] = process.argv.slice(1).map((text) => JSON.parse(text));
        const { allowedDomains } = SandboxRuntimeConfigSchema.parse(settings).network;
        const isAllowed = ([host, port]) =>
            allowedDomains.some((entry) => matchesDomainPatternWithPort(host, port, entry));
        console.log(JSON.stringify(requests.map(isAllowed)));
    """
    requests = [*((name, 8443) for name in EXPECTED), ("db.acme-corp.test", 443), ("us.i.posthog.com", 443)]
    settings = export("sandbox-runtime", *list_entries(8443), "db")
    command = ["node", "--input-type=module", "--eval", script, settings, json.dumps(requests)]
    output = subprocess.run(command, cwd=os.environ["SANDBOX_RUNTIME"], stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(output) == [*EXPECTED.values(), False, False]
