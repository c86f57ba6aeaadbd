"""Keyword search for project extractors, which run apart from the per-file prefilter."""

from collections.abc import Iterable, Iterator

from auditor.extraction.extractor import FileContext
from auditor.parsers.content import Content
from auditor.prefilter import Trigger, get_prefilter
from auditor.project.project import Project

# Below this many keyword-bytes to scan, compiling a prefilter takes longer than searching without one.
_MIN_PREFILTER_WORK = 20_000_000


def search_contents(project: Project, contents: Iterable[Content], *triggers: Trigger) -> Iterator[FileContext]:
    """Yield a context for each of `contents` in which one of `triggers` hits."""
    contents = list(contents)
    work = sum(len(content.data) for content in contents) * sum(len(trigger.keywords) for trigger in triggers)
    prefilter = get_prefilter(triggers) if project.settings.prefilter and work > _MIN_PREFILTER_WORK else None
    for content in contents:
        if prefilter is not None:
            hits = prefilter.scan(content.data)
        else:
            hits = {trigger: offsets for trigger in triggers if (offsets := trigger.search(content.data))}
        if hits:
            yield FileContext(content, project, hits)
