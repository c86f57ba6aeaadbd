"""Settings that disable the verification of TLS certificates."""

from collections.abc import Iterator

from auditor.dataflow.engine import get_engine
from auditor.extraction.extractor import FileContext, FileExtractor
from auditor.extraction.search import search_contents
from auditor.ir.nodes import Call, Entry, Member, Module, Node, Operation, Store, iterate_guards
from auditor.model.network import TlsCheckOff
from auditor.parsers.comments import is_in_line_comment
from auditor.patterns import compile_re2
from auditor.prefilter import Trigger
from auditor.project.project import Project
from auditor.sources.files import CODE_FORMATS, DOCUMENT_FORMATS

# Each keyword, with what must follow it.
_SETTINGS = {
    "verify=False": "",
    "verify = False": "",
    "TCPConnector(": r"[^()]*\bssl=False",
    "sslVerify": r"[= ]+false",
    "verify_ssl=False": "",
    "ssl_verify=False": "",
    "_create_unverified_context": "",
    "ssl.CERT_NONE": "",
    "rejectUnauthorized": r"""["']? ?: ?(?:false|!1)""",
    "NODE_TLS_REJECT_UNAUTHORIZED": r"""["']?\]? ?[:=] ?["']?0""",
    "PYTHONHTTPSVERIFY": r"""["']?\]? ?[:=] ?["']?0""",
    "GIT_SSL_NO_VERIFY": r"""["']?\]? ?[:=] ?["']?(?:1|true)""",
    "InsecureSkipVerify": r" *[:=] *true",
    "danger_accept_invalid_certs": r"\(\s*true",
    "danger_accept_invalid_hostnames": r"\(\s*true",
    "tls_danger_accept_invalid_certs": r"\(\s*true",
    "tls_danger_accept_invalid_hostnames": r"\(\s*true",
    "disable_verification": r"\(\s*true",
    "SslVerifyMode::NONE": "",
    "--no-check-certificate": "",
    "curl ": r"(?:[^\n|;&]{0,200} )?(?:-[a-zA-Z]*k[a-zA-Z]*|--insecure)\s",
}
_TRIGGER = Trigger(_SETTINGS)


def _find_settings(context: FileContext) -> Iterator[tuple[int, int, str]]:
    """Yield the span and the keyword of each setting outside a line comment."""
    for start, keyword in context.get_hits(_TRIGGER):
        rest = compile_re2(_SETTINGS[keyword]).match(context.data[start + len(keyword) : start + 300])
        if rest and not is_in_line_comment(context.content.decode(context.content.get_line_span(start)[0], start)):
            yield start, start + len(keyword) + rest.end(), keyword


def _create_fact(context: FileContext, start: int, end: int, *, is_optional: bool = False) -> TlsCheckOff:
    return TlsCheckOff(context.content.locate(start, end), context.content.decode(start, end).strip(), is_optional)


def _extract_text_settings(context: FileContext) -> Iterator[TlsCheckOff]:
    for start, end, keyword in _find_settings(context):
        if context.file.format not in DOCUMENT_FORMATS or not keyword.startswith(("verify", "ssl", "_create")):
            yield _create_fact(context, start, end)


def extract_code_settings(project: Project) -> Iterator[TlsCheckOff]:
    program = get_engine(project).program
    for context in search_contents(project, program.contents.values(), _TRIGGER):
        for start, end, keyword in _find_settings(context):
            module = program.load_module(context.file.path)
            if module is not None and (node := _find_setting_node(project, module, start, keyword)):
                yield _create_fact(context, start, end, is_optional=_is_conditional(node))


def _find_setting_node(project: Project, module: Module, start: int, keyword: str) -> Node | None:
    """Return the node that applies the setting at `start`. Advice in a string and a comparison apply nothing."""
    program = get_engine(project).program
    if literal := program.find_string(module, start):
        return literal if start - literal.start <= 2 else None
    name = compile_re2(r"(?:ssl\.)?(\w*)").search(keyword.encode())
    assert name is not None
    offset = start + name.start(1)
    for node in program.lower(program.find_function(module, start)).references.get(name[1].decode(), ()):
        is_test = type(node.parent) is Operation and node.parent.operator in ("==", "!=", "in")
        if not node.start <= offset < node.end or is_test:
            continue
        # `verify` means TLS as a session's field, or as a keyword of any call that does not decode.
        is_keyword = (
            type(node) is Entry and type(node.parent) is Call and node.parent.name not in ("decode", "load", "loads")
        )
        if not keyword.startswith("verify") or is_keyword or type(node) in (Store, Member):
            return node
    return None


def _is_conditional(node: Node) -> bool:
    """Return whether `node` is inside a branch. Code after an early return is not."""
    return any(guard.is_branch and guard.parent for guard in iterate_guards(node.guard))


EXTRACTOR = FileExtractor(
    _extract_text_settings, lambda file: file.role == "shipped" and file.format not in CODE_FORMATS, (_TRIGGER,)
)
