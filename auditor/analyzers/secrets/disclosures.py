"""Reports code that writes a credential, or the whole environment, to a log or an HTTP response."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

from auditor.analyzers.secrets.detection.names import classify_name, is_credential_variable
from auditor.analyzers.secrets.facts import DISCLOSURE_RULES, Disclosure
from auditor.analyzers.secrets.origins import Origin, find_origins
from auditor.analyzers.secrets.provenance import ProvenanceEvaluator
from auditor.analyzers.secrets.sinks import Sink, SinkAnalysis
from auditor.dataflow.engine import get_engine
from auditor.extraction.extractor import ProjectExtractor
from auditor.ir.nodes import Call, Entry, Index, Member, Name, Node, Parameter, Return, Store
from auditor.model.facts import CoverageGap, Fact, FactStore
from auditor.project.project import Project


def _extract_disclosures(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    if not any(map(project.settings.config.is_rule_selected, DISCLOSURE_RULES)):
        return
    engine = get_engine(project)
    provenance = ProvenanceEvaluator(engine.call_graph)
    candidates = defaultdict[tuple[Node, Call | None], list[tuple[int, Disclosure]]](list)
    # The reads at a sink that a flow from the environment reaches. A name adds nothing to those.
    traced_reads = set[Node]()
    for origins in _group_origins(find_origins(engine)):
        first = next(iter(origins.values()))
        is_name = first.kind == "name"
        analysis = SinkAnalysis(engine, is_confined=is_name or classify_name(first.name) == "vague")
        for origin in origins.values():
            analysis.start(origin.node, origin.kind)
        analysis.run()
        # Finding out whether a function is a handler takes a search for its uses, so the origin is tested first.
        is_returned = analysis.returns and (not is_name or _is_setting(first.node))
        sinks = [*analysis.sinks, *(analysis.find_handler_returns() if is_returned else ())]
        for sink in sinks:
            origin, read = origins[sink.flow[0]], _find_last_read(sink)
            if not is_name or (read not in traced_reads and _is_named_credential(provenance, origin, sink)):
                candidates[sink.node, sink.entry].append((read.start, _create_disclosure(origin, sink, read)))
                traced_reads.update([] if is_name else [read])
        if analysis.unfinished and not sinks and not is_name:
            cause = f"the uses of {_describe_origin(first)} were not fully traced"
            yield CoverageGap(first.node.location, "analysis-budget", cause, ("secret",), first.name)
    # Each call is reported for its first credential.
    firsts = (min(disclosures, key=itemgetter(0))[1] for disclosures in candidates.values())
    yield from {(disclosure.location, disclosure.description): disclosure for disclosure in firsts}.values()


def _group_origins(origins: Iterable[Origin]) -> list[dict[Node, Origin]]:
    """The reads of one environment variable are traced together, since their flows often merge. Names come last."""
    groups = defaultdict[object, dict[Node, Origin]](dict)
    for origin in origins:
        groups[origin if origin.kind == "name" else origin.name][origin.node] = origin
    return [groups[key] for key in sorted(groups, key=lambda key: type(key) is Origin)]


def _is_named_credential(provenance: ProvenanceEvaluator, origin: Origin, sink: Sink) -> bool:
    # A login route returns the user's own token, so in a response only the harness's settings count.
    is_relevant = sink.kind == "log" or _is_setting(origin.node) or provenance.is_from_environment(origin.node)
    return is_relevant and provenance.is_from_outside(origin.node)


def _is_setting(node: Node) -> bool:
    """Return whether `node` is a module-level variable, or a member of a global one."""
    root = node
    while type(root) is Member:
        root = root.base
    if type(root) is not Name:
        return False
    return root.variable.scope.function.kind == "module" if root.variable else root is not node


def _find_last_read(sink: Sink) -> Node:
    """Return the expression among the arguments of `sink` that holds the value."""
    inside = [
        node for node in sink.flow if node.module is sink.node.module and sink.node.start <= node.start < sink.node.end
    ]
    reads = [
        node
        for node in inside
        if type(node) in (Name, Member, Index) and node.guard.function is sink.node.guard.function
    ]
    return reads[-1] if reads else next((node for node in inside if type(node) is Call), sink.flow[-1])


def _create_disclosure(origin: Origin, sink: Sink, read: Node) -> Disclosure:
    name = read.name if type(read) is Member else read.identifier if type(read) is Name else ""
    # A value that has passed through a field or a function is known by the name that it has at the sink.
    is_renamed = origin.kind == "name" or any(type(node) in (Parameter, Return, Store) for node in sink.flow)
    is_renamed |= origin.node.module is not read.module or (type(read) is Member and Entry in map(type, sink.flow))
    is_named = origin.kind != "environment" and is_renamed and is_credential_variable(name)
    location, source = read.location, origin.node.location
    related = (source.with_label("read here"),) if (source.path, source.line) != (location.path, location.line) else ()
    return Disclosure(location, f"`{name}`" if is_named else _describe_origin(origin), sink.kind, related)


def _describe_origin(origin: Origin) -> str:
    return f"`{origin.name}`" if origin.name else "the whole environment"


EXTRACTOR = ProjectExtractor(_extract_disclosures, needs_facts=False)
