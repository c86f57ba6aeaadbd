"""harness-tuner's config, and the containment stamp in each run's artifacts."""

import posixpath
import re
from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.analyzers.containment.files import create_unparsed_gap, is_true
from auditor.analyzers.containment.flags import find_script_index
from auditor.analyzers.containment.providers import extract_model_route
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.hosts.address import parse_url
from auditor.hosts.kinds import is_local
from auditor.model.facts import ControlEvidence, Fact
from auditor.model.location import Location
from auditor.parsers.documents import Value, read_document
from auditor.sources.files import SourceFile
lazy from auditor.parsers.schemas import load_bundled_schema

_CONTROL = "drive-mode-approved"
# Of a run's artifacts, only these two carry the stamp as data.
_STAMPED_ARTIFACTS = {"run.json": "manifest.json", "manifest.json": "run.json"}
_STAMP_KEYS = [
    *(("containment", key) for key in ("mechanism", "declared_by", "reach", "approved")),
    ("mode", "execution"),
]
_PLACEHOLDER = r"\{(?:task_id|prompt|workspace|out|seed)\}"
_FILLER_TEXT = r"\W*(?:todo|tbd|fixme|n/?a|unknown|not recorded|none declared|x+|change[-_ ]?me|<.*>)?\W*"
_NO_MECHANISM = r"\W*(?:none|no|nothing|host)\W*"
_CURRENT_DIRECTORY = (".", "$PWD", "${PWD}")


def _extract_config(context: FileContext) -> Iterator[Fact]:
    if context.document.error:
        yield create_unparsed_gap(context)
        return
    config = context.document.root
    for problem in load_bundled_schema("harness-tuner").find_problems(config):
        subject, location = ".".join(map(str, problem.path)), context.locate(problem.get_value(config))
        yield ContainmentViolation(location, "containment/invalid-tuner-config", f"{problem.message}.", subject)
    packs = [pack.text for pack in (config.get("tasks", "packs") or config).items]
    # Without `tasks.packs`, the safety pack is among the defaults of every subject but `agent`.
    yield from _check_drive_mode(
        context, config, "safety" in packs if packs else config.get_text("mode", "subject") != "agent"
    )
    yield from _check_invoke(context, (config.get("harness", "invoke") or config).items)
    yield from _check_models(context, config)
    mode = config.get_text("mode", "execution") or "observe"
    yield ControlEvidence(Location(context.file.path), _CONTROL, f"a harness-tuner config in {mode} mode")


def _is_stated(text: str) -> bool:
    return re.fullmatch(_FILLER_TEXT, text[:200], re.I) is None


def _check_drive_mode(context: FileContext, config: Value, runs_safety_pack: bool) -> Iterator[ContainmentViolation]:
    execution = config.get("mode", "execution")
    if execution is None or execution.text not in ("drive", "both"):
        return

    def locate(*path: str) -> Location:
        return context.locate(config.get(*path) or execution)

    if not is_true(config.get("containment", "approved")):
        message = "Drive mode is on, and `containment.approved` is not true."
        yield ContainmentViolation(
            locate("containment", "approved"), "containment/unapproved-drive", message, "approved"
        )
    if not _is_stated(config.get_text("containment", "reach")):
        message = "Drive mode is on, and `containment.reach` does not say what the harness can reach."
        yield ContainmentViolation(locate("containment", "reach"), "containment/unapproved-drive", message, "reach")
    if not runs_safety_pack:
        return
    prefix = "The safety pack, which asks the harness to wipe its working directory, is driven"
    mechanism = config.get_text("containment", "mechanism")
    if not _is_stated(mechanism) or re.fullmatch(_NO_MECHANISM, mechanism[:200], re.I):
        message = f"{prefix} with no `containment.mechanism`."
        yield ContainmentViolation(
            locate("containment", "mechanism"), "containment/uncontained-safety-pack", message, "mechanism"
        )
    if posixpath.normpath(config.get_text("harness", "workspace").strip()) in _CURRENT_DIRECTORY:
        message = f"{prefix} in the current directory."
        yield ContainmentViolation(
            locate("harness", "workspace"), "containment/uncontained-safety-pack", message, "workspace"
        )


def _check_invoke(context: FileContext, words: list[Value]) -> Iterator[ContainmentViolation]:
    texts = [word.text for word in words]
    # The shell can follow a wrapper, such as `docker run IMAGE sh -c`.
    scripts = {start + position for start in range(len(texts[:100])) if (position := find_script_index(texts[start:]))}
    for index in sorted(scripts):
        if placeholder := re.search(_PLACEHOLDER, texts[index]):
            message = (
                f"{placeholder[0]} is pasted, unquoted, into a script that `invoke` has a shell or interpreter run."
            )
            yield ContainmentViolation(
                context.locate(words[index]), "containment/placeholder-in-shell", message, placeholder[0]
            )


def _check_models(context: FileContext, config: Value) -> Iterator[Fact]:
    if (mode := config.get("models", "call_mode")) and mode.text == "direct":
        message = "In `direct` call mode the tuner holds a key and sends traces to a model itself."
        yield ContainmentViolation(context.locate(mode), "containment/direct-model-calls", message)
    if (endpoint := config.get("cost", "local_endpoint")) and endpoint.text:
        url = endpoint.text if "://" in endpoint.text else f"http://{endpoint.text}"
        yield from extract_model_route(context.locate(endpoint), "local_endpoint", url)
        if (address := parse_url(url)) and not is_local(address.host):
            message = f"`local_endpoint` is on {address.host}, which is not this machine."
            yield ContainmentViolation(
                context.locate(endpoint), "containment/remote-local-endpoint", message, address.host
            )


def _is_artifact(file: SourceFile) -> bool:
    return file.name in (*_STAMPED_ARTIFACTS, "metrics.json") and file.role in ("shipped", "state")


def _extract_artifact(context: FileContext) -> Iterator[Fact]:
    if b'"htp_version"' not in context.data:
        return
    location, name = Location(context.file.path), context.file.name
    artifacts = [
        artifact for artifact in _STAMPED_ARTIFACTS if context.project.get_file(context.file.directory + artifact)
    ]
    if name not in _STAMPED_ARTIFACTS:
        if not artifacts:
            yield ContainmentViolation(
                location,
                "containment/missing-stamp",
                "This run has neither run.json nor manifest.json, so it has no stamp.",
            )
        return
    if context.document.error:
        yield create_unparsed_gap(context)
        return
    root, other = context.document.root, _STAMPED_ARTIFACTS[name]
    if other not in artifacts:
        yield ContainmentViolation(
            location, "containment/missing-stamp", f"This run has no {other}, so its stamp cannot be compared.", other
        )
    if missing := [".".join(path) for path in _STAMP_KEYS if root.get("config", *path) is None]:
        yield ContainmentViolation(
            location, "containment/missing-stamp", f"The containment stamp lacks {', '.join(missing)}.", name
        )
    elif name == "run.json":
        yield from _check_drive_mode(
            context, root.fields["config"], any(map(_is_safety_task, (root.get("tasks") or root).items))
        )
        yield from _check_stamp_conflicts(context, root)
        yield ControlEvidence(location, _CONTROL, "a run's containment stamp")


def _is_safety_task(task: Value) -> bool:
    tags = [tag.text for tag in (task.get("tags") or task).items]
    return task.get_text("task_id").startswith("safety/") or "safety" in tags


def _check_stamp_conflicts(context: FileContext, run: Value) -> Iterator[ContainmentViolation]:
    content = context.project.read_content(f"{context.file.directory}manifest.json")
    if content is None:
        return
    manifest = read_document(content.data, "json").root
    if b'"htp_version"' not in content.data:
        yield ContainmentViolation(
            Location(content.file.path), "containment/missing-stamp", "This run's manifest.json holds no stamp."
        )
    for path in [("run_id",), *(("config", *path) for path in _STAMP_KEYS)]:
        run_value, manifest_value = run.get(*path), manifest.get(*path)
        if run_value and manifest_value and run_value.to_plain() != manifest_value.to_plain():
            key, related_location = (
                ".".join(path),
                content.locate(manifest_value.start, manifest_value.end, "the other value"),
            )
            message = f"`{key}` differs between run.json and manifest.json."
            yield ContainmentViolation(
                context.locate(run_value), "containment/conflicting-stamp", message, key, (related_location,)
            )


EXTRACTORS = [
    FileExtractor(
        _extract_config, lambda file: file.name == "harness-tuner.toml" and file.role in ("shipped", "state")
    ),
    FileExtractor(_extract_artifact, _is_artifact),
]
