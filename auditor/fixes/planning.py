"""Plans the edits that fix an audit's findings."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import unified_diff

from msgspec import structs

from auditor.analyzers.secrets.facts import DISCLOSURE_RULES, ExposedState, Secret, StoredSecret
from auditor.engine.analysis import analyze_listing
from auditor.fixes.credentials import FIXABLE_FORMATS, plan_credential_edits
from auditor.fixes.edits import Edit, Plan
from auditor.fixes.gitignore import plan_gitignore_edits
from auditor.fixes.lookups import VariableAllocator
from auditor.model.result import Result
from auditor.sources.disk import list_disk
from auditor.triage.masking import Masker


def plan_fixes(result: Result) -> tuple[Plan, Masker]:
    """Return the fixes for the unwaived findings of `result`, and the masker for any output about them."""
    # `result` is masked, so the facts are extracted again.
    config = structs.replace(result.settings.config, select=("secret",), ignore=DISCLOSURE_RULES)
    settings = structs.replace(result.settings, config=config, discovered_config_options=None)
    analysis = analyze_listing(list_disk(settings.paths, config), settings)
    fact_store, files, plan = analysis.fact_store, analysis.project.files, Plan()
    reported = {(finding.rule, finding.location) for finding in result.findings}
    values: defaultdict[str, set[str]] = defaultdict(set)
    exposed = {
        path
        for state in fact_store.get_all(ExposedState)
        if {("secret/state-tracked", state.location), ("secret/state-not-ignored", state.location)} & reported
        for path in state.files
    }
    for stored in fact_store.get_all(StoredSecret):
        file = files[stored.location.path]
        is_own_code = file.format in FIXABLE_FORMATS and not (file.package or file.real_path)
        if is_own_code and ("secret/in-source", stored.location) in reported:
            values[file.path].add(stored.secret.value)
    allocator = VariableAllocator()
    for path, file_values in values.items():
        plan_credential_edits(files[path], file_values, allocator, plan)
    plan_gitignore_edits([files[path] for path in sorted(exposed) if not files[path].real_path], analysis.listing, plan)
    unfixed_paths = {
        finding.location.path for finding in result.failing if finding.rule.startswith("secret/")
    } - values.keys()
    if unfixed_paths:
        plan.skipped.append(
            f"{len(unfixed_paths)} more file(s) have secret findings with no safe fix; see `harness-audit scan`."
        )
    return plan, Masker(value for secret in fact_store.get_all(Secret) for value in secret.representations)


def render_masked_diff(edit: Edit, masker: Masker) -> Iterator[str]:
    """Mask each side before diffing, since a single line of a private key is not detectable as a secret."""
    before, after = (
        masker.mask(data.decode("utf-8-sig", errors="replace"), is_code=True)
        .replace("\r\n", "\n")
        .removesuffix("\n")
        .split("\n")
        if data
        else []
        for data in (edit.before, edit.after)
    )
    path = masker.mask(edit.path)
    return unified_diff(before, after, f"a/{path}", f"b/{path}", lineterm="", n=1)
