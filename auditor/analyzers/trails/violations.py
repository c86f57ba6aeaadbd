"""Count the violations in a file, in memory that does not grow with the number of invalid lines."""

from collections import defaultdict
from typing import Any

from msgspec import structs

from auditor.model.facts import Fact
from auditor.model.findings import Confidence
from auditor.model.location import Location
from auditor.parsers.content import Content
from auditor.parsers.documents import read_document
from auditor.parsers.documents.values import KeyPath
from auditor.sources.files import SourceFile

type Record = dict[str, Any]
# The line number and the line's bytes.
type Line = tuple[int, bytes]

# Per rule and file. Further subjects are counted together under `OTHER_SUBJECTS`.
MAX_SUBJECTS = 25
OTHER_SUBJECTS = "(others)"
MAX_PARSED_LINE_LENGTH = 1 << 20


class TrailViolation(Fact, frozen=True):
    """The first of `count` violations of `rule` in one file that have the same `subject`."""

    rule: str
    subject: str
    message: str
    count: int = 1
    confidence: Confidence = "high"


class ViolationCounter:
    """The violations in `file`. Call `count_duplicate` before `add` to avoid formatting an unused message."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self._first: dict[tuple[str, str], TrailViolation] = {}
        self._counts: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def count_duplicate(self, rule: str, subject: str) -> bool:
        """Increment the count of the entry for `rule` and `subject`, and return whether there is such an entry."""
        counts = self._counts[rule]
        if subject in counts:
            counts[subject] += 1
        elif OTHER_SUBJECTS in counts:
            counts[OTHER_SUBJECTS] += 1
        else:
            return False
        return True

    def add(
        self, rule: str, subject: str, message: str, line: Line, key: KeyPath = (), confidence: Confidence = "high"
    ) -> None:
        if self.count_duplicate(rule, subject):
            return
        if len(self._counts[rule]) >= MAX_SUBJECTS:
            subject, message = OTHER_SUBJECTS, f"{message} The count includes all further violations of this rule."
        self._first[rule, subject] = TrailViolation(self._locate(line, key), rule, subject, message, 1, confidence)
        self._counts[rule][subject] = 1

    def get_violations(self) -> list[TrailViolation]:
        return [
            structs.replace(violation, count=self._counts[rule][subject])
            for (rule, subject), violation in self._first.items()
        ]

    def _locate(self, line: Line, key: KeyPath) -> Location:
        number, data = line
        content = Content(self.file, data, first_line=number)
        value = read_document(data, "json").root.get(*key) if key and len(data) < MAX_PARSED_LINE_LENGTH else None
        return content.locate(value.start, value.end) if value else content.locate(0, len(data.rstrip()))
