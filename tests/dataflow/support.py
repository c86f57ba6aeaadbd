from auditor.dataflow.engine import Engine
from auditor.dataflow.values import NULL, to_string
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Call
from auditor.model.settings import Settings
from auditor.project.project import Project
from auditor.sources.classify import describe_file


def create_engine(files, **settings):
    source_files = [
        describe_file(name, name, len(text.encode()), text.encode(), tracked=None, mode=0o644, in_state=False)
        for name, text in files.items()
    ]
    return Engine(Project(source_files, Settings(**settings)))


def find_probe(engine, path):
    """Return the only call of a function or method named `probe` in the file at `path`."""
    nodes = engine.program.find_nodes(path, "probe")
    (call,) = [node.parent for node in nodes if type(node.parent) is Call and node.parent.callee is node]
    return call


def evaluate_probe(files):
    """Return the strings that the argument of `probe(...)` in the first file can be, with `?` for unknown parts."""
    engine = create_engine(files)
    values = engine.values.evaluate(find_probe(engine, next(iter(files))).arguments[0])
    return {to_string(value).text.replace(UNKNOWN_SEGMENT, "?") for value in values if value != NULL}
