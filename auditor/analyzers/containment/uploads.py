"""Code and commands that send the audit trail over the network."""

import re
from collections.abc import Iterator

from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.catalog.models import Model, load_models
from auditor.dataflow.arguments import RECEIVER, select_arguments
from auditor.dataflow.data_usage import DataAnalysis
from auditor.dataflow.engine import Engine, evaluate_argument
from auditor.dataflow.forward import State, find_operand, find_operation
from auditor.dataflow.values import get_texts
from auditor.extraction.process_calls import find_process_calls, list_variants, parse_vector
from auditor.hosts.address import parse_url
from auditor.hosts.kinds import is_local
from auditor.ir.nodes import Call, Concatenation, Mapping, Name, Node, Spread
from auditor.model.facts import ControlEvidence, CoverageGap, Fact
from auditor.parsers.shell import Command

TRAIL_NAME = "audit.jsonl"
MAX_RECORD_DEPTH = 6
_SENDERS = ("curl", "wget", "nc", "ncat", "socat", "ssh")
_COPIERS = ("scp", "rsync", "aws", "gsutil", "gcloud", "rclone")
_UPLOAD_OPTION = re.compile(r"@|^-T |--(?:upload|post)-file")
# The tags of the trail's path, of a handle or the content that is read from it, and of a record that is written to it.
_PATH, _CONTENT, _RECORD = "path", "content", "record"


def is_trail_upload(command: Command) -> bool:
    arguments = command.arguments
    trail_indexes = [index for index, text in enumerate(arguments) if TRAIL_NAME in text]
    if command.program in _COPIERS:
        return any(re.match(r"[^/\s]{2,}:", text) for index in trail_indexes[:1] for text in arguments[index + 1 :])
    if command.program not in _SENDERS or _is_local_destination(arguments):
        return False
    options = (f"{arguments[index - 1]} {arguments[index]}" for index in trail_indexes)
    is_uploaded = command.program in ("curl", "wget") and any(map(_UPLOAD_OPTION.search, options))
    return is_uploaded or TRAIL_NAME in command.input_source


def _is_local_destination(texts: list[str]) -> bool:
    addresses = [address for text in texts if (address := parse_url(text))]
    hosts = [address.host for address in addresses] or [text for text in texts if text in ("localhost", "127.0.0.1")]
    return bool(hosts) and all(map(is_local, hosts))


def extract_upload_facts(engine: Engine) -> Iterator[Fact]:
    for literal in list(engine.program.find_strings_containing(TRAIL_NAME)):
        analysis = _TrailAnalysis(engine)
        analysis.start(literal, _PATH)
        analysis.run()
        yield from analysis.facts
        if analysis.unfinished and not any(isinstance(fact, ContainmentViolation) for fact in analysis.facts):
            cause = "the uses of the audit trail were not fully traced"
            yield CoverageGap(literal.location, "analysis-budget", cause, ("containment",), TRAIL_NAME)


class _TrailAnalysis(DataAnalysis):
    step_budget = 20_000

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine.call_graph)
        self._engine = engine
        self.facts: list[Fact] = []

    def get_unresolved_tag(self, state: State) -> None:
        return None

    def on_library_argument(self, state: State, call: Call, path: str, slot: str) -> None:
        language = call.module.language
        file_model = load_models(language, "file").find(path)
        if file_model and state.tag != _RECORD and not state.fields and find_operand(file_model, slot) == 0:
            self._use_file(state, call, file_model)
        elif network_model := load_models(language, "network").find(path):
            if state.tag != _PATH and slot != RECEIVER and not self._is_local_request(call, network_model):
                self._add_violation(call, state)
        elif load_models(language, "process").find(path):
            if state.tag == _PATH and any(map(is_trail_upload, self._list_commands(call))):
                self._add_violation(call, state)
        else:
            super().on_library_argument(state, call, path, slot)
            # Compression, encoding and wrapping in a form all keep the content. A plain function may build a path.
            is_kept = state.tag != _PATH or call.receiver is None
            if is_kept and not file_model and not load_models(language, "operation").find(path):
                self.move(state, call, ())
                if call.parent is None and slot != RECEIVER and type(call.receiver) is Name:
                    self.flow_into(state, call.receiver, ("0",))

    def _use_file(self, state: State, call: Call, model: Model) -> None:
        if model.mode == "upload":
            self._add_violation(call, state)
            return
        if state.tag == _PATH:
            self.facts.append(ControlEvidence(call.location, "trail-local", "the code that opens the trail"))
        if model.mode == "read":
            self.move(state, call, (), _CONTENT)
            return
        # A record that is written to the trail is as much the trail as one that is read from it.
        for data in select_arguments(call, model.arguments[1]):
            for record in self._iterate_records(data):
                self.start(record, _RECORD)

    def _iterate_records(self, node: Node, depth: int = 0) -> Iterator[Node]:
        """Yield the line `node` and the objects that it serializes. A single field, such as the goal, is no record."""
        yield node
        parts: list[Node] = []
        if type(node) is Name:
            parts = [definition.value for definition in node.definitions or () if definition.value]
        elif type(node) is Call and (model := find_operation(self.types, node)) and model.mode == "derive":
            parts = node.arguments[:1]
        elif type(node) is Concatenation:
            parts = node.parts
        elif type(node) is Mapping:
            parts = [entry.value for entry in node.entries if type(entry) is Spread]
        for part in parts if depth < MAX_RECORD_DEPTH else ():
            yield from self._iterate_records(part, depth + 1)

    def _is_local_request(self, call: Call, model: Model) -> bool:
        values = (evaluate_argument(self._engine.values, call, selector) for selector in model.arguments)
        return all(_is_local_destination([text]) for text in get_texts(next(filter(None, values), ())) or [""])

    def _list_commands(self, call: Call) -> Iterator[Command]:
        for process in (process for process in find_process_calls(self._engine) if process.call is call):
            for vector in process.vectors:
                for strings in list_variants(vector):
                    is_script = process.uses_shell or process.is_template
                    yield from parse_vector(strings, [word.node for word in vector], is_script=is_script)

    def _add_violation(self, call: Call, state: State) -> None:
        message = f"`{call.name}` sends the audit trail over the network."
        related = (state.flow.nodes[0].location.with_label("the trail"),)
        self.facts.append(ContainmentViolation(call.location, "containment/trail-sent", message, call.name, related))
