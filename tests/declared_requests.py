"""A file format that states each request's activation, for testing the stages after the analysis.

Each line of a `.requests` file is `HOST[:PORT] ACTIVATION [VARIABLE]`. VARIABLE enables an `opt-in` request and
disables a `default` one.
"""

from auditor.analyzers.registry import get_extractors
from auditor.extraction.extractor import ProjectExtractor
from auditor.hosts.address import parse_authority
from auditor.model.activation import Reachability, Switch
from auditor.model.location import Location
from auditor.model.network import Endpoint


def extract_requests(project, fact_store):
    for path, file in project.files.items():
        if not path.endswith(".requests"):
            continue
        with file.open() as stream:
            lines = stream.read().decode().splitlines()
        for number, line in enumerate(lines, 1):
            authority, activation, *variables = line.split()
            if any(name in fact_store.settings.environment for name in variables):
                activation = "default" if activation == "opt-in" else "opt-in"
            switches = tuple(Switch("env", name, "1") for name in variables)
            location, address = Location(path, number, 1, number, 2), parse_authority(authority, "https")
            enabled_by, disabled_by = ((), switches) if activation == "default" else (switches, ())
            reachability = Reachability(activation, (location,), enabled_by, disabled_by)
            yield Endpoint(
                location, address.host, "contacted", "code", "https", address.port, reachability=reachability
            )


def register_request_extractor(monkeypatch):
    extractor = ProjectExtractor(extract_requests)
    monkeypatch.setattr("auditor.engine.analysis.get_extractors", lambda config: [extractor, *get_extractors(config)])
