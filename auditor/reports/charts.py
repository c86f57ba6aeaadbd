"""The layout of the HTML report's charts."""

from datetime import UTC, datetime

from msgspec import Struct, structs

from auditor.model.result import Host, Result
from auditor.model.text_formatting import format_count
from auditor.model.trails import Run, Trail
from auditor.reports.escaping import escape_line
from auditor.reports.host_groups import filter_hosts, group_by_activation, is_expected
from auditor.reports.summary import format_status

ROW_HEIGHT = 42
MAX_ROWS = 8
MAX_NAME_LENGTH = 25
MAX_TITLE_LENGTH = 16


class Node(Struct, frozen=True):
    name: str
    note: str
    style: str
    is_default: bool
    y: int = 0


class HostDiagram(Struct, frozen=True):
    """The harness in the center, with the expected hosts on the left and the others on the right."""

    title: str
    height: int
    expected: list[Node]
    unexpected: list[Node]


def layout_host_diagram(result: Result) -> HostDiagram:
    hosts = filter_hosts(result, "contacted")
    columns = [
        _list_nodes([host for host in hosts if is_expected(host, result) == is_left], result)
        for is_left in (True, False)
    ]
    height = ROW_HEIGHT * max(*map(len, columns), 2)
    expected, unexpected = (_center_nodes(nodes, height) for nodes in columns)
    names = result.evidence.project_names
    title = escape_line(names[0].rpartition("/")[2]) if len(names) == 1 else "The harness"
    title = title if len(title) <= MAX_TITLE_LENGTH else f"{title[: MAX_TITLE_LENGTH - 1]}…"
    return HostDiagram(title, height, expected, unexpected)


def get_host_style(host: Host, result: Result) -> str:
    """Return the CSS class for `host`. An unexpected provider is red if it is contacted by default, else amber."""
    if host.status != "provider" or is_expected(host, result):
        return host.status
    return "unexpected" if host.reachability.activation == "default" else "medium"


def _list_nodes(hosts: list[Host], result: Result) -> list[Node]:
    """Give the most active hosts a node each, and the others one node per activation, within about MAX_ROWS."""
    groups = group_by_activation(hosts)
    nodes: list[Node] = []
    for index, (activation, members) in enumerate(groups.items()):
        is_default = activation == "default"
        row_count = max(MAX_ROWS - len(nodes) - (len(groups) - index - 1), 1)
        if not is_default and len(members) > row_count:
            row_count = 1
        named = members if len(members) <= row_count else members[: row_count - 1]
        for host in named:
            note = f"{format_status(host)} · {activation}"
            nodes.append(Node(_truncate_host(host.host), note, get_host_style(host, result), is_default))
        if others := members[len(named) :]:
            name = format_count(len(others), "more host" if named else "host")
            styles = {get_host_style(host, result) for host in others}
            style = styles.pop() if len(styles) == 1 else "allowed" if is_expected(others[0], result) else "unexpected"
            nodes.append(Node(name, activation, style, is_default))
    return nodes


def _center_nodes(nodes: list[Node], height: int) -> list[Node]:
    top = (height - ROW_HEIGHT * (len(nodes) - 1)) // 2
    return [structs.replace(node, y=top + row * ROW_HEIGHT) for row, node in enumerate(nodes)]


def _truncate_host(name: str) -> str:
    """Keep the end of `name`, since a host's suffix identifies its owner."""
    name = escape_line(name)
    return name if len(name) <= MAX_NAME_LENGTH else f"…{name[1 - MAX_NAME_LENGTH :]}"


class Bar(Struct, frozen=True):
    """A run, with its start and length as percentages of the time that the runs shown span."""

    run: Run
    start: float = 0
    length: float = 0


def layout_timeline(trail: Trail) -> list[Bar]:
    """Return one bar per run. A run without a valid start has length 0, and one without an end has length 1."""
    starts = [_parse_timestamp(run.started) for run in trail.runs]
    ends = [_parse_timestamp(run.ended) for run in trail.runs]
    timestamps = [instant for instant in (*starts, *ends) if instant is not None]
    first = min(timestamps, default=0)
    scale = 99 / ((max(timestamps, default=0) - first) or 1)
    return [
        Bar(run)
        if start is None
        else Bar(run, round((start - first) * scale, 2), round(max(((end or start) - start) * scale, 1), 2))
        for run, start, end in zip(trail.runs, starts, ends, strict=True)
    ]


def _parse_timestamp(timestamp: str) -> float | None:
    try:
        instant = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    return (instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp()
