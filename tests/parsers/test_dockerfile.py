import pytest

from auditor.parsers.dockerfile import find_instruction_headers, parse_instructions

DOCKERFILE = """\
FROM base
RUN python - <<EOF
from acme import setup
EOF
# A comment does not continue \\
RUN true \\
# comment
  env A=1
CMD bot
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_here_document_and_continuation_lines_are_not_instructions(line_end):
    data = DOCKERFILE.replace("\n", line_end).encode()
    assert [header[1] for header in find_instruction_headers(data)] == [b"FROM", b"RUN", b"RUN", b"CMD"]


def test_text_includes_here_document_and_continuation():
    texts = [instruction.text for instruction in parse_instructions(DOCKERFILE.encode())]
    assert texts == ["base", "python - <<EOF\nfrom acme import setup\nEOF", "true   env A=1", "bot"]
