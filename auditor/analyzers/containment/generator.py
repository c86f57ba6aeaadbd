"""Runtime dependencies of a generated harness on its generator."""

from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.dataflow.engine import Engine
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.prefilter import Trigger
from auditor.project.import_graph import get_imports

_GENERATORS = ("harnage", "agentforge")
_NAMES = Trigger(_GENERATORS, once=True)
# The Python package called agentforge is another project.
_PACKAGES_BY_LANGUAGE = {"javascript": _GENERATORS}
_RUNTIME_SECTIONS = ("dependencies", "optionalDependencies", "peerDependencies")


def _extract_dependencies(context: FileContext) -> Iterator[ContainmentViolation]:
    root = context.document.root
    for section in filter(None, map(root.get, _RUNTIME_SECTIONS)):
        for name, version in section.fields.items():
            aliased_name = version.text.removeprefix("npm:").partition("@")[0]
            if name in _GENERATORS or aliased_name in _GENERATORS:
                message = f"The generator is a run-time dependency, as `{name}`."
                yield ContainmentViolation(context.locate(version), "containment/generator-dependency", message, name)


def find_generator_imports(engine: Engine) -> Iterator[ContainmentViolation]:
    program = engine.program
    for language, names in _PACKAGES_BY_LANGUAGE.items():
        for path in dict.fromkeys(path for name in names for path in program.find_paths(name, language)):
            for statement in (resolved.statement for resolved in get_imports(program.project, path)):
                if statement.specifier.partition("/")[0] in names and not statement.is_type_only:
                    location = program.contents[path].locate(statement.start, statement.end)
                    message = f"The harness imports its generator, `{statement.specifier}`."
                    yield ContainmentViolation(
                        location, "containment/generator-dependency", message, statement.specifier
                    )


EXTRACTOR = FileExtractor(
    _extract_dependencies, lambda file: file.name == "package.json" and file.role == "shipped", (_NAMES,)
)
