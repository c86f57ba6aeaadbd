"""Produce a copy of a trail without secrets, arguments or file contents."""

import io
import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from math import ceil
from operator import itemgetter

import msgspec

from auditor.analyzers.trails.contents import CANDIDATE_KEYS, find_content_keys, find_here_document_start
from auditor.analyzers.trails.discovery import TrailFiles
from auditor.analyzers.trails.records import parse_line
from auditor.analyzers.trails.traces import compute_digest, get_hashed_fields
from auditor.analyzers.trails.violations import Record
from auditor.model.masking import MASK, Span, SpanFinder, apply_masks, merge_spans
from auditor.parsers.content import BlockMapper, Content, read_blocks
from auditor.patterns import compile_re2

_BATCH_SIZE = 500
_GROUP_COUNT = 25
# The only values that msgspec and `json` spell differently.
_EXTREME_FLOAT = r"[:,\[]-?(?:[\d.]+e-?\d+|0\.0000\d+)[,\]}]"
_SCALAR = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\[\]{}:,"]++')
_ESCAPE = re.compile(r"\\u[0-9a-f]{4}|\\.")

_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_encode_lines = msgspec.json.Encoder().encode_lines


def redact_trail(
    trail: TrailFiles, find_spans: SpanFinder, counts: Counter[str], map_blocks: BlockMapper
) -> Iterator[bytes]:
    """Yield the redacted records of `trail`, oldest first, and update the `counts` of what was changed."""
    blocks = (block for file in trail.files for block in read_blocks(file))
    for data, block_counts in map_blocks(partial(_redact_block, find_spans), blocks):
        counts.update(block_counts)
        yield data


def _redact_block(find_spans: SpanFinder, block: Content) -> tuple[bytes, Counter[str]]:
    counts = Counter[str]()
    batches = batched(io.BytesIO(block.data), _BATCH_SIZE, strict=False)
    texts = (_encode_records(_read_stripped_records(batch, counts)) for batch in batches)
    return "".join(_mask_lines(text, find_spans, counts) for text in texts).encode(), counts


def _read_stripped_records(lines: Sequence[bytes], counts: Counter[str]) -> list[Record]:
    records = [record for record in map(parse_line, lines) if type(record) is dict]
    if len(records) < len(lines):
        # The arguments cannot be located in a line that does not parse, so it is omitted.
        counts["torn"] += len(lines) - len(records) - sum(map(bytes.isspace, lines))
    has_no_contents = CANDIDATE_KEYS.isdisjoint
    for record in records:
        if not has_no_contents(record) or (type(target := record.get("target")) is str and "<<" in target):
            counts["stripped"] += _strip_contents(record)
    counts["records"] += len(records)
    return records


def _encode_records(records: list[Record]) -> str:
    """Return a line for each of `records`, as `_encode_json` writes it. msgspec is ten times as fast."""
    data = _encode_lines(records)
    if compile_re2(_EXTREME_FLOAT).search(data):
        return "".join(f"{_encode_json(record)}\n" for record in records)
    return data.decode()


def _mask_lines(text: str, find_spans: SpanFinder, counts: Counter[str]) -> str:
    """Mask each line of `text` separately. A group of lines without a span is not divided further."""
    if not (spans := find_spans(text.removesuffix("\n"))):
        return text
    lines = text.split("\n")[:-1]
    if len(lines) > 1:
        groups = batched(lines, ceil(len(lines) / _GROUP_COUNT), strict=False)
        return "".join(_mask_lines("\n".join(group) + "\n", find_spans, counts) for group in groups)
    masked_line = _mask_line(lines[0], spans)
    counts["masked"] += masked_line != lines[0]
    return f"{masked_line}\n"


def _strip_contents(record: Record) -> bool:
    """Remove arguments and file contents from `record`, and return whether it had any."""
    args = record.pop("args", None)
    if args is not None and record.get("args_digest") is None:
        record["args_digest"] = compute_digest(args)
    keys = find_content_keys(record)
    for key in keys:
        del record[key]
    target = record.get("target")
    if start := isinstance(target, str) and find_here_document_start(target):
        record["target"] = f"{record['target'][: start - 1]} [contents dropped]"
    return bool(args is not None or keys or start)


def _mask_line(line: str, spans: list[Span]) -> str:
    """Return `line` as valid JSON with `spans` masked. Spans refer to the whole line, where keys name the values."""
    record = json.loads(_SCALAR.sub(lambda scalar: _mask_scalar(scalar, spans), line))
    original = json.loads(line)
    if original.get("step_hash") == compute_digest(get_hashed_fields(original)):
        record["step_hash"] = compute_digest(get_hashed_fields(record))
    return _encode_json(record)


def _mask_scalar(scalar: re.Match[str], spans: list[Span]) -> str:
    is_string = scalar[0].startswith('"')
    start, end = scalar.start() + is_string, scalar.end() - is_string
    overlapping = spans[bisect_right(spans, start, key=itemgetter(1)) : bisect_right(spans, end - 1, key=itemgetter(0))]
    if not overlapping:
        return scalar[0]
    if not is_string:
        return f'"{MASK}"'
    content = scalar[0][1:-1]
    clipped = [(max(low, start) - start, min(high, end) - start) for low, high in overlapping]
    # An escape sequence is masked whole or not at all.
    boundaries = {offset for span in clipped for offset in span}
    clipped += [escape.span() for escape in _ESCAPE.finditer(content) if boundaries & set(range(*escape.span())[1:])]
    return f'"{apply_masks(content, merge_spans(clipped))}"'
