"""Containers that Compose files, Kubernetes manifests and workflows declare."""

import re
from collections.abc import Iterator

from auditor.analyzers.containment.containers import check_container_option
from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.analyzers.containment.files import create_unparsed_gap, is_manifest, is_true
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.model.facts import Fact
from auditor.parsers.container_commands import parse_container_command
from auditor.parsers.documents import Value
from auditor.parsers.interpolation import expand_variables
from auditor.parsers.shell import parse_commands
from auditor.prefilter import Trigger

_KEYWORDS = Trigger(
    ["privileged", "hostNetwork", "hostPID", "hostIPC", "hostPath", "services:", '"services"', "container:"], once=True
)
# The equivalent `docker run` option of each key.
_COMPOSE_KEYS = {
    "network_mode": "network", "pid": "pid", "ipc": "ipc", "uts": "uts", "userns_mode": "userns", "cgroup": "cgroupns",
    "privileged": "privileged", "use_api_socket": "use-api-socket",
}  # fmt: skip
_POD_KEYS = {"hostNetwork": "network", "hostPID": "pid", "hostIPC": "ipc"}
# Helm templates are not valid YAML, so they are matched line by line.
_TEMPLATE_LINE = rb"(?m)^[ \t]*+(privileged|hostNetwork|hostPID|hostIPC):[ \t]*+true\b"


def _extract_facts(context: FileContext) -> Iterator[Fact]:
    if not context.get_hits(_KEYWORDS):
        return
    if context.document.error and b"{{" in context.data:
        yield from _check_template(context)
    elif context.document.error and "compose" in context.file.name:
        yield create_unparsed_gap(context)
    for path, value in context.document.walk():
        parent, key = (None, None, *path)[-2:]
        if value.fields and (parent == "services" or (key == "container" and path[0] == "jobs")):
            yield from _check_service(context, value)
        elif key in _POD_KEYS and is_true(value):
            yield from check_container_option(_POD_KEYS[str(key)], "host", context.locate(value))
        elif (parent, key) == ("securityContext", "privileged") and is_true(value):
            yield from check_container_option("privileged", "true", context.locate(value))
        elif (parent, key) == ("hostPath", "path"):
            yield from check_container_option("source", value.text, context.locate(value))


def _check_service(context: FileContext, service: Value) -> Iterator[ContainmentViolation]:
    for key, value in service.fields.items():
        if key in _COMPOSE_KEYS:
            yield from check_container_option(
                _COMPOSE_KEYS[key], expand_variables(str(value.data).lower()), context.locate(value)
            )
        for volume in value.items if key == "volumes" else ():
            option, text = ("volume", volume.text) if volume.text else ("source", volume.get_text("source"))
            yield from check_container_option(option, expand_variables(text), context.locate(volume))
        for command in parse_commands(f"docker run {value.text}".encode()) if key == "options" else ():
            for container_option in run.options if (run := parse_container_command(command)) else ():
                yield from check_container_option(container_option.name, container_option.value, context.locate(value))


def _check_template(context: FileContext) -> Iterator[ContainmentViolation]:
    for line in re.finditer(_TEMPLATE_LINE, context.data):
        option = _POD_KEYS.get(line[1].decode(), "privileged")
        value = "true" if option == "privileged" else "host"
        yield from check_container_option(option, value, context.content.locate(line.start(1), line.end()))


EXTRACTOR = FileExtractor(_extract_facts, is_manifest, (_KEYWORDS,))
