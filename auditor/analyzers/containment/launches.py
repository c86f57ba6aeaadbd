"""Containers that code starts, by command or through an SDK."""

from collections.abc import Iterable, Iterator
from functools import partial

from auditor.analyzers.containment.containers import (
    MOUNT_OPTIONS,
    add_sandbox_evidence,
    check_container_option,
    extract_container_facts,
    extract_run_facts,
)
from auditor.analyzers.containment.execution import list_word_texts
from auditor.analyzers.containment.facts import ContainmentViolation
from auditor.analyzers.containment.inputs import InputTracer, locate_source
from auditor.analyzers.containment.options import Options
from auditor.dataflow.arguments import get_positional, select_arguments
from auditor.dataflow.engine import Engine, ModeledCall
from auditor.dataflow.values import Container, get_texts, to_string
from auditor.extraction.process_calls import Argument, create_argument, find_process_calls, list_variants, list_vectors
from auditor.hosts.address import UNKNOWN_SEGMENT
from auditor.ir.nodes import Assign, Call, Constant, Entry, Guard, Mapping, Member, Node, Sequence, iterate_guards
from auditor.model.facts import Fact
from auditor.parsers.container_commands import ENGINES, parse_container_command
from auditor.parsers.shell import Command, Word, build_commands, parse_commands

MAX_VERB_INDEX = 4
# A vector with none of these words starts no container.
_LAUNCH_WORDS = frozenset({"run", "create", "exec", "-c"})
# The SDKs' options, as `Options` names them, and the corresponding option of `docker run`.
_SDK_OPTIONS = {
    "privileged": "privileged", "networkmode": "network", "network": "network", "pidmode": "pid", "ipcmode": "ipc",
    "utsmode": "uts", "usernsmode": "userns", "cgroupns": "cgroupns",
}  # fmt: skip


def extract_launch_facts(engine: Engine, tracer: InputTracer) -> Iterator[Fact]:
    yield from _extract_commands(engine, tracer)
    for modeled in engine.find_calls("sandbox"):
        receiver, expected = modeled.call.receiver, modeled.model.options.get("receiver")
        if modeled.model.mode == "docker" and (
            not expected or (type(receiver) is Member and receiver.name == expected)
        ):
            yield from _check_sdk_call(engine, tracer, modeled)


def _extract_commands(engine: Engine, tracer: InputTracer) -> Iterator[Fact]:
    engine_paths = {path: None for name in ENGINES for path in engine.program.index.find_spans(name)}
    executed = set[Node]()
    for process in find_process_calls(engine) if engine_paths else ():
        for vector in process.vectors:
            is_script = process.uses_shell or process.is_template
            if not is_script and _LAUNCH_WORDS.isdisjoint(list_word_texts(engine, vector)):
                continue
            strings = (to_string(value) for word in vector[:MAX_VERB_INDEX] for value in word.values)
            origins = {part.flow.nodes[0] for string in strings for part in string.fragments if part.flow}
            # A program that is determined at runtime counts only in code that names an engine.
            if any(node.module.path in engine_paths for node in origins):
                executed |= origins
                yield from _check_script(process.call, vector) if is_script else _check_vector(tracer, vector)
    # A vector that is passed to unknown code, or returned for another program to run.
    for path in engine_paths:
        for literal in (string for name in ENGINES for string in engine.program.find_strings(path, name)):
            for vector in list_vectors(
                engine.values, _list_vector_nodes(engine, literal) if literal not in executed else []
            ):
                yield from _check_vector(tracer, vector)


def _list_vector_nodes(engine: Engine, program: Constant) -> list[Node]:
    """Return the expressions that form the vector whose first word is `program`."""
    parent = program.parent
    if type(parent) is Entry and type(parent.parent) in (Mapping, Call):
        siblings = parent.parent.entries if type(parent.parent) is Mapping else getattr(parent.parent, "arguments", [])
        return [program, *(entry.value for entry in siblings if type(entry) is Entry and entry.key == "args")]
    if type(parent) is Call:
        return get_positional(parent) if parent.arguments[:1] == [program] else []
    if type(parent) is not Sequence or parent.items[0] is not program:
        return []
    # The last read of a variable has all the words that are added to it.
    reads = engine.program.find_references(parent.parent.variable) if type(parent.parent) is Assign else []
    return [reads[-1] if reads else parent]


def _check_script(call: Call, vector: list[Argument]) -> Iterator[Fact]:
    scripts = (" ".join(string.text for string in strings) for strings in list_variants(vector))
    for script in (script for script in scripts if any(name in script for name in (*ENGINES, " run "))):
        for command in parse_commands(script.encode(errors="replace")):
            if run := parse_container_command(command):
                yield from add_sandbox_evidence(extract_run_facts(run, lambda _: call.location))


def _check_vector(tracer: InputTracer, vector: list[Argument]) -> Iterator[Fact]:
    for run in filter(None, map(parse_container_command, _build_commands(vector))):
        is_optional = partial(_is_optional, vector, run.verb)
        facts = extract_run_facts(run, lambda word: vector[word.start].node.location, is_optional)
        yield from add_sandbox_evidence(facts)
        for option in run.options:
            if option.name in MOUNT_OPTIONS and UNKNOWN_SEGMENT in option.value.partition(":")[0]:
                yield from _check_mount_source(tracer, vector[option.word.start])


def _is_optional(vector: list[Argument], verb: Word, word: Word) -> bool:
    """Return whether `word` is written in a branch that does not also hold `verb`."""
    return not _list_branches(vector[word.start].node) <= _list_branches(vector[verb.start].node)


def _list_branches(node: Node) -> set[Guard]:
    return {guard for guard in iterate_guards(node.guard) if guard.is_branch and guard.parent}


def _build_commands(vector: list[Argument]) -> Iterable[Command]:
    """Each word has its index in `vector` as its offsets."""
    for strings in list_variants(vector):
        yield from build_commands([Word(string.text, index, index) for index, string in enumerate(strings)])


def _check_mount_source(tracer: InputTracer, mount: Argument) -> Iterator[ContainmentViolation]:
    for string in map(to_string, tracer.evaluate_data(mount, mount.node)):
        for fragment in string.fragments:
            if fragment.source == "tool":
                message = "A tool's input chooses which host directory the container mounts."
                related = locate_source(fragment, "the input")
                yield ContainmentViolation(
                    mount.node.location, "containment/input-chosen-mount", message, related=related
                )
            if ":" in fragment.text:
                break


def _check_sdk_call(engine: Engine, tracer: InputTracer, modeled: ModeledCall) -> Iterator[Fact]:
    call, selector, evaluator = modeled.call, modeled.model.arguments[0], engine.values
    options, image = Options(evaluator).add_keywords(call), next(iter(select_arguments(call, selector)), None)
    if objects := modeled.model.options.get("objects"):
        options.add_arguments(call, objects).add_fields(options.evaluate("config"))
    for argument in () if objects else get_positional(call):
        values = evaluator.evaluate(argument) if argument is not image else ()
        options.add_fields(tuple(value for value in values if image is None or type(value) is Container))
    options.add_fields(options.evaluate("hostconfig"))
    for key, option in _SDK_OPTIONS.items():
        if node := options.get_node(key):
            for text in options.get_texts(key):
                yield from check_container_option(option, text, node.location)
    for mounts in (*options.evaluate("volumes"), *options.evaluate("binds")):
        for item in evaluator.list_items(mounts) if type(mounts) is Container else ():
            key_node = item.entry.key if item.entry else item.node
            sources = [key_node] if isinstance(key_node, str) else get_texts(evaluator.evaluate(key_node, item.frame))
            for source in sources:
                yield from check_container_option(
                    "source", source.partition(":")[0], (item.entry or item.node).location
                )
            if isinstance(key_node, Node):
                yield from _check_mount_source(tracer, create_argument(evaluator, key_node, item.frame))
    for mount in evaluator.get_elements(options.evaluate("mounts"), call):
        fields = Options(evaluator).add_fields((mount,))
        if node := fields.get_node("source"):
            for source in fields.get_texts("source"):
                yield from check_container_option("source", source, node.location)
    networks = options.get_texts("networkmode") or options.get_texts("network")
    network = "none" if options.is_true("networkdisabled") else next(iter(networks), "")
    image, named_image = image or options.get_node("image"), None
    if image and options.is_complete:
        names = (to_string(value).text for value in evaluator.evaluate(image))
        named_image = min(names, key=UNKNOWN_SEGMENT.__eq__), image.location
    yield from add_sandbox_evidence(extract_container_facts(call.location, network, named_image))
