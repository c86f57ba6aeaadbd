"""Stream a JSON Lines file and validate each record against a schema."""

import io
import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import msgspec

from auditor.analyzers.trails.violations import Line, Record, ViolationCounter
from auditor.errors import LimitError, UndecodableError
from auditor.model.facts import CoverageGap
from auditor.model.location import Location
from auditor.parsers.content import read_blocks
from auditor.parsers.schemas import Problem, Schema, load_bundled_schema
from auditor.sources.files import SourceFile

# Explaining a rejection is a thousand times slower than finding it. After this many, records with the same keys and
# types share one explanation, and after as many again, the rest are only counted.
MAX_EXPLAINED_RECORDS = 100
_UNEXPLAINED = [Problem((), "The record does not match the schema", "")]

NOT_JSON = object()

_decode = msgspec.json.Decoder().decode


def read_lines(file: SourceFile) -> Iterator[Iterator[Line]]:
    """Yield an iterator of numbered lines for each block of `file`. Raises as `read_blocks` does."""
    for block in read_blocks(file):
        yield enumerate(io.BytesIO(block.data), block.first_line)


def create_read_gap(file: SourceFile, error: OSError | LimitError | UndecodableError) -> CoverageGap:
    """Return the same gap as the engine does for `error`, so that the two are deduplicated."""
    if isinstance(error, OSError):
        return CoverageGap(Location(file.path), "unreadable", error.strerror or str(error))
    return CoverageGap(
        Location(file.path), "over-limit" if isinstance(error, LimitError) else "undecodable", str(error)
    )


def parse_line(data: bytes) -> Any:
    """Return the JSON value in `data`, or `NOT_JSON`."""
    try:
        return _decode(data)
    except ValueError, msgspec.DecodeError, RecursionError:
        return _parse_with_lone_surrogates(data)


def _parse_with_lone_surrogates(data: bytes) -> Any:
    """Parse JSON with an escaped lone surrogate, which JavaScript writes and msgspec rejects."""
    if b"\\ud" not in data and b"\\uD" not in data:
        return NOT_JSON
    try:
        return _decode(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))
    except ValueError, msgspec.DecodeError, RecursionError:
        return NOT_JSON


@cache
def compile_kind_validators(name: str) -> dict[str, Callable[[Any], bool]]:
    """Return one validator per `if kind` branch of the schema `name`, which is three times as fast as the whole."""
    definition = load_bundled_schema(name).definition
    return {
        branch["if"]["properties"]["kind"]["const"]: Schema({**definition, "allOf": [branch["then"]]}).is_valid
        for branch in definition["allOf"]
    }


def _get_kind(record: Any) -> str:
    kind = record.get("kind") if type(record) is dict else None
    return kind if type(kind) is str else ""


class RecordReader:
    def __init__(self, violations: ViolationCounter, schema: Schema, by_kind: dict[str, Callable[[Any], bool]]) -> None:
        self._violations, self._schema, self._by_kind = violations, schema, by_kind
        self._explained_count = 0
        self._problems_by_shape: dict[tuple[object, ...], list[Problem]] = {}
        # The number of lines that contain JSON, including invalid records.
        self.records = 0

    def read(self) -> Iterator[tuple[Record, Line]]:
        """Yield each record that is an object with a `kind`, without its invalid fields."""
        by_kind, decode, not_json = self._by_kind, _decode, (ValueError, msgspec.DecodeError, RecursionError)
        for lines in read_lines(self._violations.file):
            records = 0
            for line in lines:
                try:
                    record = decode(line[1])
                except not_json:
                    if (record := self._retry_parse(line)) is NOT_JSON:
                        continue
                records += 1
                try:
                    is_valid = by_kind[kind := record["kind"]]
                except KeyError, TypeError:
                    is_valid, kind = self._schema.is_valid, _get_kind(record)
                try:
                    accepted = is_valid(record)
                except ValueError:
                    raise LimitError(f"the values on line {line[0]} are nested too deeply") from None
                if (accepted or self._reject(record, kind, line)) and kind:
                    yield record, line
            self.records += records

    def _retry_parse(self, line: Line) -> Any:
        record = _parse_with_lone_surrogates(line[1])
        if record is NOT_JSON and not line[1].isspace() and not self._violations.count_duplicate("trail/torn-line", ""):
            message = "The line is not one complete JSON value, so its record is lost."
            self._violations.add("trail/torn-line", "", message, line)
        return record

    def _reject(self, record: Any, kind: str, line: Line) -> bool:
        """Count the problems of `record` and remove its invalid fields. Return False if they are not known."""
        if type(record) is dict:
            # An unknown kind would give every record a distinct shape.
            shape = (kind if kind in self._by_kind else "", *record, *map(type, record.values()))
        else:
            shape = (type(record),)
        problems = self._problems_by_shape.get(shape) or self._explain(record, shape)
        for problem in problems:
            if not self._violations.count_duplicate("trail/invalid-record", problem.message):
                self._violations.add("trail/invalid-record", problem.message, f"{problem.message}.", line, problem.path)
            if kind and problem.path:
                record.pop(problem.path[0], None)
        return problems is not _UNEXPLAINED

    def _explain(self, record: Any, shape: tuple[object, ...]) -> list[Problem]:
        if self._explained_count >= 2 * MAX_EXPLAINED_RECORDS:
            return _UNEXPLAINED
        self._explained_count += 1
        problems = self._schema.find_problems(record)
        if self._explained_count > MAX_EXPLAINED_RECORDS:
            self._problems_by_shape[shape] = problems
        return problems
