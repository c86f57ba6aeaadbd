"""Runs the pipeline on one file listing, up to the masked result."""

import hashlib
import os
from collections import Counter, defaultdict
from itertools import chain, zip_longest

from msgspec import Struct, structs

from auditor.analyzers.coverage.code import EngineGap, extract_engine_gaps, merge_engine_gaps
from auditor.analyzers.registry import get_checks, get_extractors
from auditor.engine.discovered_config import remove_discovered_selection, replace_selection
from auditor.engine.files import FileReader, FileReport
from auditor.engine.tasks import (
    create_file_tasks,
    create_group_tasks,
    estimate_code_cost,
    get_code_size,
    load_shared_inputs,
)
from auditor.engine.workers import Progress, Task, choose_worker_count, run_tasks, run_tasks_during
from auditor.extraction.extractor import Check, FileExtractor, ProjectExtractor
from auditor.model.facts import CoverageGap, FactStore, UnmodeledPackage
from auditor.model.findings import Rule, get_family
from auditor.model.result import Coverage, Evidence, Result, Skipped
from auditor.model.settings import Settings
from auditor.project.entry_points.configured import remove_unresolved_entries
from auditor.project.names import get_project_name
from auditor.project.project import ALL_FILES, Project
from auditor.project.roles import assign_roles
from auditor.sources.files import Listing, SourceFile, format_path
from auditor.sources.git import find_repository_root, get_head_commit
from auditor.triage.assemble import assemble_result
from auditor.triage.scope import AuditScope
from auditor.triage.severity import get_enabled_rules
from auditor.triage.waivers import Approvals, apply_waivers, waive_deselected_findings
from auditor.version import __version__


class Analysis(Struct):
    """`fact_store` and `reports` hold unmasked facts, so only `result` may leave the engine."""

    result: Result
    fact_store: FactStore
    project: Project
    reports: dict[str, FileReport]
    listing: Listing

    def apply_waivers(self, approvals: Approvals) -> Result:
        return apply_waivers(self.result, self.fact_store, self.project, self.create_scope(), approvals)

    def create_scope(self) -> AuditScope:
        return AuditScope(self.result, self.listing, self.fact_store)


def analyze_listing(listing: Listing, settings: Settings, progress: Progress | None = None) -> Analysis:
    analysis = _Pipeline(listing, remove_discovered_selection(settings)).run(progress)
    return _apply_selection(analysis, listing, settings)


def analyze_change(
    listing: Listing, settings: Settings, base_listing: Listing, base_settings: Settings, progress: Progress | None
) -> tuple[Analysis, Analysis]:
    """Return the analyses of a change and of its base. The code of both is analyzed in one pool of workers."""
    head = _Pipeline(listing, remove_discovered_selection(settings))
    base = _Pipeline(base_listing, remove_discovered_selection(base_settings), is_base=True)
    head_analysis = head.run(progress, other=base)
    base_analysis = base.run(None, head_analysis if base_settings.environment == settings.environment else None)
    return (
        _apply_selection(head_analysis, listing, settings),
        _apply_selection(base_analysis, base_listing, base_settings, is_base=True),
    )


def _apply_selection(analysis: Analysis, listing: Listing, settings: Settings, *, is_base: bool = False) -> Analysis:
    """Waive the findings of `analysis` that a discovered config in `settings` deselects."""
    if remove_discovered_selection(settings) == settings:
        return analysis
    result = structs.replace(analysis.result, settings=replace_selection(analysis.result.settings, settings.config))
    # An extractor that ran only for a deselected family can add a gap, which must not change the exit status.
    extra_gaps = {finding.fingerprint for finding in result.failing if get_family(finding.rule) == "coverage"}
    if extra_gaps:
        filtered_analysis = _Pipeline(listing, settings, is_base=is_base).run(None)
        extra_gaps -= {finding.fingerprint for finding in filtered_analysis.result.findings}
    return structs.replace(analysis, result=waive_deselected_findings(result, extra_gaps))


class _Pipeline:
    def __init__(self, listing: Listing, settings: Settings, *, is_base: bool = False) -> None:
        self._settings, self._project = settings, _build_project(listing, settings, is_base=is_base)
        extractors = get_extractors(settings.config)
        self._reader = FileReader(self._project, [item for item in extractors if isinstance(item, FileExtractor)])
        # Roles are assigned while the prefilter compiles on another thread.
        assign_roles(self._project)
        self._listing = structs.replace(listing, files=sorted(self._project.files.values(), key=lambda file: file.path))
        project_extractors = [item for item in extractors if isinstance(item, ProjectExtractor)]
        self._late_extractors = [item for item in project_extractors if item.needs_facts]
        early_extractors = [item for item in project_extractors if not item.needs_facts]
        self._group_tasks = create_group_tasks(self._project, early_extractors)

    def run(
        self,
        progress: Progress | None,
        previous_analysis: Analysis | None = None,
        other: _Pipeline | None = None,
    ) -> Analysis:
        """Reuse the reports of `previous_analysis` that are still valid. The code of `other` is analyzed as well."""
        project, listing = self._project, self._listing
        reports = _find_reusable_reports(previous_analysis, project) if previous_analysis else {}
        reports |= self._run_tasks([file for file in listing.files if file.path not in reports], other, progress)
        reports = {file.path: reports[file.path] for file in listing.files}
        fact_store = self._collect_facts(reports)
        coverage = _compute_coverage(listing, reports, fact_store)
        evidence = _compute_evidence(project, listing, reports, self._settings)
        checks, rules = self._load_checks()
        findings = [finding for check in checks for finding in check(fact_store)]
        result = assemble_result(findings, rules, fact_store, project, coverage, evidence)
        return Analysis(result, fact_store, project, reports, listing)

    def _load_checks(self) -> tuple[list[Check], dict[str, Rule]]:
        return get_checks(self._settings.config), get_enabled_rules(self._settings.config)

    def _run_tasks(
        self, files: list[SourceFile], other: _Pipeline | None, progress: Progress | None
    ) -> dict[str, FileReport]:
        pipelines = [self, other] if other else [self]
        # The longest groups of both revisions start first.
        ordered_tasks = chain.from_iterable(zip_longest(*(pipeline._group_tasks for pipeline in pipelines)))
        group_tasks = [task for task in ordered_tasks if task and task.results is None]
        file_tasks = create_file_tasks(self._reader, files)
        if group_tasks and len(self._group_tasks) > 1:
            _load_inputs_beside_file_tasks([pipeline._project for pipeline in pipelines], file_tasks)
        cost = sum(file.size for file in files) + len(group_tasks[1:]) * estimate_code_cost(self._project)
        worker_count = choose_worker_count(self._settings.workers, cost)
        run_tasks([*group_tasks, *file_tasks], worker_count, progress, preload=self._load_checks)
        return dict(item for task in file_tasks for item in task.get_results())

    def _collect_facts(self, reports: dict[str, FileReport]) -> FactStore:
        fact_store = FactStore(self._settings)
        fact_store.add(self._listing.gaps)
        for report in reports.values():
            fact_store.add(report.facts)
        group_facts = [fact for task in self._group_tasks for fact in task.get_results()]
        fact_store.add(fact for fact in group_facts if type(fact) is not EngineGap)
        for extractor in self._late_extractors:
            fact_store.add(list(extractor.read(self._project, fact_store)))
        fact_store.add(merge_engine_gaps([*group_facts, *extract_engine_gaps(self._project)]))
        return fact_store


def _load_inputs_beside_file_tasks(projects: list[Project], file_tasks: list[Task[tuple[str, FileReport]]]) -> None:
    """Load the shared inputs of `projects`. That takes one core about as long as a file task with all their code."""
    code_size = get_code_size(projects[0])
    short_tasks = [task for task in file_tasks if task.size <= code_size]
    worker_count = choose_worker_count(projects[0].settings.workers, code_size)
    run_tasks_during(lambda: list(map(load_shared_inputs, projects)), short_tasks, worker_count)


def _build_project(listing: Listing, settings: Settings, *, is_base: bool) -> Project:
    omitted_paths = [gap.location.path for gap in listing.gaps]
    omitted_paths += [path for paths in listing.skipped.values() for path in paths]
    project = Project(listing.files, settings, listing.external_files, omitted_paths)
    if is_base:
        remove_unresolved_entries(project)
    return project


def _find_reusable_reports(previous_analysis: Analysis, project: Project) -> dict[str, FileReport]:
    """Return the reports of `previous_analysis` whose file and consulted files are unchanged in `project`."""
    paths = previous_analysis.project.files.keys() | project.files.keys()
    changed_paths = {path for path in paths if previous_analysis.project.files.get(path) != project.files.get(path)}
    changed_paths |= {ALL_FILES} if changed_paths else set()
    return {
        path: report
        for path, report in previous_analysis.reports.items()
        if path not in changed_paths and changed_paths.isdisjoint(report.consulted)
    }


def _compute_coverage(listing: Listing, reports: dict[str, FileReport], fact_store: FactStore) -> Coverage:
    skipped = defaultdict(list, {reason: list(paths) for reason, paths in listing.skipped.items()})
    for path, report in reports.items():
        if report.skipped:
            skipped[report.skipped].append(path)
    gaps = fact_store.get_all(CoverageGap)
    unread_paths = {gap.location.path for gap in gaps if not gap.is_analysis_gap}
    analyzed_files = [file for file in listing.files if not (reports[file.path].skipped or file.path in unread_paths)]
    packages: dict[str, UnmodeledPackage] = {}
    for package in sorted(fact_store.get_all(UnmodeledPackage), key=lambda package: (package.name, package.location)):
        packages.setdefault(package.name, package)
    return Coverage(
        files=len(analyzed_files),
        bytes=sum(file.size for file in analyzed_files),
        formats=dict(sorted(Counter(file.format for file in analyzed_files).items())),
        skipped=tuple(
            Skipped(reason, len(paths), tuple(sorted(paths)[:5])) for reason, paths in sorted(skipped.items())
        ),
        gaps=len({gap.location.path for gap in gaps}),
        examples=sum(file.role == "test" for file in analyzed_files),
        unmodeled_packages=tuple(packages.values()),
    )


def _compute_evidence(
    project: Project, listing: Listing, reports: dict[str, FileReport], settings: Settings
) -> Evidence:
    digest = hashlib.sha256()
    for file in listing.files:
        digest.update(f"{file.relative}\0{file.size}\0".encode() + reports[file.path].digest)
    scanned_root, working_root = find_repository_root(settings.paths[0]), find_repository_root(".")
    prefix = os.path.relpath(".", working_root).replace(os.sep, "/") + "/" if working_root else ""
    first_path = os.path.realpath(settings.paths[0])
    if working_root and os.path.join(first_path, "").startswith(os.path.join(working_root, "")):
        root = format_path(working_root)
    elif scanned_root or os.path.isabs(format_path(first_path)):
        root = format_path(
            find_repository_root(first_path)
            or (first_path if os.path.isdir(first_path) else os.path.dirname(first_path))
        )
    else:
        root = "."
    repository_files = [
        file for file in listing.files if not os.path.isabs(file.path) or file.path.startswith(f"{root}/")
    ]
    anchor = min(repository_files, key=lambda file: (not file.tracked, file.path.count("/"), file.path), default=None)
    return Evidence(
        version=__version__,
        tree_digest=f"sha256:{digest.hexdigest()}",
        commit=get_head_commit(scanned_root) if scanned_root else "",
        repository_prefix=prefix.removeprefix("./"),
        anchor=anchor.path if anchor else "",
        root=root,
        project_names=tuple(get_project_name(project, path) for path in settings.paths),
    )
