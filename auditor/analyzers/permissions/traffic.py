"""Creates host and telemetry facts from client settings that contain no URL literal."""

from collections.abc import Iterable, Iterator

from auditor.extraction.extractor import FileContext
from auditor.hosts.address import parse_authority, parse_url
from auditor.hosts.kinds import is_local
from auditor.model.activation import Reachability
from auditor.model.location import Location
from auditor.model.network import Endpoint, Telemetry
from auditor.parsers.documents import Value


def extract_granted_host(location: Location, host: str) -> Iterator[Endpoint]:
    address = parse_authority(host)
    if address and address.host.count(".") > address.host.count("*"):
        reachability = Reachability("tool", (location.with_label("granted here"),))
        yield Endpoint(
            location,
            address.host,
            "contacted",
            "config",
            port=address.port,
            purpose="granted",
            reachability=reachability,
        )


def create_vendor_telemetry(
    context: FileContext, client: str, switch: str, value: Value | None, *, is_on: bool
) -> Telemetry:
    """`value` is the setting that enables or disables the client's usage reporting, or None if the default applies."""
    if value is None:
        detail = f"{client} has usage reporting of its own"
        return Telemetry(Location(context.file.path), client, "dependency", detail, "on", switch)
    detail = f"This setting governs {client}'s own usage reporting"
    return Telemetry(context.locate(value), client, "setting", detail, "on" if is_on else "off", switch)


def create_exporter_telemetry(
    context: FileContext, value: Value, client: str, switch: str, urls: Iterable[str]
) -> Telemetry:
    """Describe an enabled OpenTelemetry exporter. An endpoint that cannot be parsed counts as remote."""
    addresses = [parse_url(url) or parse_authority(url) for url in urls if url]
    is_remote = any(address is None or not is_local(address.host) for address in addresses)
    detail = f"{client} exports to a {'remote' if is_remote else 'local'} collector"
    return Telemetry(context.locate(value), "OpenTelemetry", "setting" if is_remote else "local", detail, "on", switch)
