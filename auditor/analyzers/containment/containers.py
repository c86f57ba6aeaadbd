"""Check container options, from a command line, an SDK call or a manifest."""

from collections.abc import Callable, Iterable, Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.model.containment import Sandbox
from auditor.model.facts import ControlEvidence, Fact
from auditor.model.location import Location
from auditor.parsers.container_commands import ContainerCommand
from auditor.parsers.shell import Word

MOUNT_OPTIONS = ("volume", "mount")

_NAMESPACES = {
    "network": "network", "pid": "process", "ipc": "IPC", "uts": "host name", "userns": "user", "cgroupns": "cgroup",
}  # fmt: skip
_OPTIONALLY_NONE = f"none or {UNKNOWN_SEGMENT}"
_SOCKETS = ("docker.sock", "podman.sock", "containerd.sock", "crio.sock", "pipe/docker_engine")
_SOCKET_DIRECTORIES = ("/var/run", "/run")


def extract_run_facts(
    run: ContainerCommand, locate: Callable[[Word], Location], is_optional: Callable[[Word], bool] = lambda _: False
) -> Iterator[Fact]:
    """`is_optional` tells whether the command has a word only under a condition."""
    for option in run.options:
        yield from check_container_option(option.name, option.value, locate(option.word))
    # A program and a verb alone name a command, and start nothing.
    if run.starts_container and (run.options or run.image or not run.is_certain):
        network = next((option for option in reversed(run.options) if option.name == "network"), None)
        mode = "" if network is None else network.value
        mode = _OPTIONALLY_NONE if network and mode == "none" and is_optional(network.word) else mode
        image = (run.image.text, locate(run.image)) if run.image and run.is_certain else None
        yield from extract_container_facts(locate(run.verb), mode, image)


def extract_container_facts(location: Location, network: str, image: tuple[str, Location] | None) -> Iterator[Fact]:
    """Yield the facts of one container. `image` is None if the image or some options are unknown."""
    yield Sandbox(location, "docker", blocks_network=network == "none")
    if network not in ("none", "host"):
        cause = "is started without `--network none`"
        if network == _OPTIONALLY_NONE:
            cause = "gets `--network none` only under a condition"
        yield ContainmentViolation(
            location,
            "containment/container-network",
            f"The container {cause}, so what runs in it can reach the network.",
            confidence="high" if image and UNKNOWN_SEGMENT not in network else "medium",
        )
    if (
        image
        and "@sha256:" not in image[0]
        and image[0].strip(UNKNOWN_SEGMENT)
        and f"@{UNKNOWN_SEGMENT}" not in image[0]
    ):
        name = image[0].replace(UNKNOWN_SEGMENT, "*")
        yield ContainmentViolation(
            image[1], "containment/unpinned-image", f"The image {name} is not pinned by digest.", name
        )


def add_sandbox_evidence(facts: Iterable[Fact]) -> Iterator[Fact]:
    """Yield `facts`, with `commands-sandboxed` evidence for each sandbox. Not for containers of build scripts."""
    for fact in facts:
        yield fact
        if isinstance(fact, Sandbox):
            description = f"a container with {'no' if fact.blocks_network else 'a'} network"
            yield ControlEvidence(fact.location, "commands-sandboxed", description)


def check_container_option(option: str, value: str, location: Location) -> Iterator[ContainmentViolation]:
    """Yield a violation if the `docker run` option `option` with `value` exposes the host."""
    if option == "privileged" and value.lower() == "true":
        yield ContainmentViolation(
            location,
            "containment/privileged-container",
            "The container is privileged, which makes it root on the host.",
        )
    elif option in _NAMESPACES and value == "host":
        yield ContainmentViolation(
            location,
            "containment/host-namespace",
            f"The container shares the host's {_NAMESPACES[option]} namespace.",
            option,
        )
    elif option == "use-api-socket" and value == "true":
        yield from check_container_option("source", "/var/run/docker.sock", location)
    elif option == "volume" and ":" in value:
        source, target = value.split(":")[:2]
        # An unknown source that is mounted at the socket's path is the socket.
        yield from check_container_option(
            "source", target if source == UNKNOWN_SEGMENT and target.endswith(_SOCKETS) else source, location
        )
    elif option == "mount":
        fields = dict(field.partition("=")[::2] for field in value.split(","))
        yield from check_container_option("source", fields.get("source") or fields.get("src", ""), location)
    elif option == "source" and value.startswith("/") and not value.strip("/."):
        yield ContainmentViolation(
            location, "containment/host-mount", "The container mounts the host's whole file system.", "/"
        )
    elif option == "source" and (value.endswith(_SOCKETS) or value.rstrip("/") in _SOCKET_DIRECTORIES):
        message = "The container mounts the container engine's socket, through which it can start a privileged one."
        yield ContainmentViolation(location, "containment/host-mount", message, "socket")
