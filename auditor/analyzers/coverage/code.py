"""The code that the dataflow engine could not analyze."""

from collections.abc import Iterable, Iterator

from auditor.extraction.extractor import create_limit_gap
from auditor.model.facts import CoverageGap, Fact
from auditor.project.project import ENGINE_KEY, Project


class EngineGap(Fact, frozen=True):
    """A gap that one engine met. The engines of other extractor groups may meet it too."""

    gap: CoverageGap


def extract_engine_gaps(project: Project) -> list[EngineGap]:
    return [EngineGap(gap.location, gap) for gap in _iterate_gaps(project)]


def merge_engine_gaps(facts: Iterable[Fact]) -> Iterable[CoverageGap]:
    """Return the gap of each kind that comes first in its file, among the `EngineGap` items of `facts`."""
    gaps: dict[tuple[str, str], CoverageGap] = {}
    for gap in sorted((fact.gap for fact in facts if type(fact) is EngineGap), key=lambda gap: gap.location):
        gaps.setdefault((gap.location.path, gap.kind), gap)
    return gaps.values()


def _iterate_gaps(project: Project) -> Iterator[CoverageGap]:
    # The engine is not started for an audit that did not need it.
    engine = project.cache.get(ENGINE_KEY)
    if engine is None:
        return
    program = engine.program
    for path, error in sorted(program.failures.items()):
        yield create_limit_gap(project.files[path], error)
    for path, offsets in sorted(program.hidden_offsets.items()):
        location = program.contents[path].locate(min(offsets))
        yield CoverageGap(location, "syntax-error", "a syntax error hides the use of a library that the audit models")
    for node in {node.module.path: node for node in reversed(program.exhausted_nodes)}.values():
        cause = "the search for the uses of a library exhausted its step budget"
        yield CoverageGap(node.location, "analysis-budget", cause, ("egress", "telemetry", "containment"))
