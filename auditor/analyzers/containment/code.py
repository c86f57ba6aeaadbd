"""Runs the containment analyses of code on the project's dataflow engine."""

from collections.abc import Iterator

from auditor.analyzers.containment.daytona import extract_daytona_facts
from auditor.analyzers.containment.deployment import is_admissible
from auditor.analyzers.containment.execution import extract_execution_facts
from auditor.analyzers.containment.generator import find_generator_imports
from auditor.analyzers.containment.inputs import InputTracer
from auditor.analyzers.containment.launches import extract_launch_facts
from auditor.analyzers.containment.listeners import extract_listener_facts
from auditor.analyzers.containment.routes import find_route_evidence
from auditor.analyzers.containment.switches import extract_code_switches
from auditor.analyzers.containment.uploads import extract_upload_facts
from auditor.dataflow.engine import get_engine
from auditor.extraction.extractor import ProjectExtractor
from auditor.model.facts import Fact, FactStore
from auditor.project.project import Project


def _extract_facts(project: Project, _fact_store: FactStore) -> Iterator[Fact]:
    engine = get_engine(project)
    tracer = InputTracer(engine)
    facts = (
        *extract_code_switches(engine),
        *extract_launch_facts(engine, tracer),
        *extract_execution_facts(engine, tracer),
        *find_route_evidence(engine),
        *extract_upload_facts(engine),
        *find_generator_imports(engine),
        *extract_daytona_facts(engine),
        *extract_listener_facts(engine),
    )
    return (fact for fact in dict.fromkeys(facts) if is_admissible(project, fact))


EXTRACTOR = ProjectExtractor(_extract_facts, needs_facts=False)
