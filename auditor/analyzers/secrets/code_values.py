"""Correct and complete the text matches in source code with its syntax tree."""

import re
from collections.abc import Iterator

from auditor.analyzers.secrets.conversion import ParsedValue, is_credential_item
from auditor.analyzers.secrets.detection.assignments import find_credential_names
from auditor.analyzers.secrets.detection.matches import Match, Strength, compile_bounded
from auditor.analyzers.secrets.detection.names import classify_assigned_name
from auditor.analyzers.secrets.detection.randomness import is_generated, is_identifier, score_randomness
from auditor.analyzers.secrets.detection.values import rate_value
from auditor.prefilter import Hit
lazy from auditor.frontends.literal_readers import create_literal_reader
lazy from auditor.frontends.named_literals import LiteralReader

# How far after a name its literal can start.
_MAX_LITERAL_DISTANCE = 400
# Text up to the first line break that no operator, bracket or literal continues.
_STATEMENT = r"""(?:[^\r\n]++|(?<=[(\[{=,+|?:\\"'`])\r?\n|\r?\n(?=\s*+[|?:+.]))*+"""
# Text without spaces after a quote, with the literals that are concatenated to it.
_QUOTED_RUN = r"""["'`]\s?([^\s"'`]++(?:["'`][\s+\\]*+["'`][^\s"'`]++)*+)"""
# Quoted text with a digit or two inner capitals, as nearly every token has.
_QUOTED_TOKEN = r"""["'`]\s?(?:[^\s"'`\d]*+\d|[^\s"'`A-Z]*+[A-Z][^\s"'`a-z]*+[a-z][^\s"'`A-Z]*+[A-Z])"""
# An address in a domain that RFC 2606 reserves for documentation.
_SAMPLE_USER = r"\w@example\.(?:com|net|org)\b"
_MIN_GENERATED_SCORE = 0.3


def read_code_values(
    data: bytes, file_format: str, hits: list[Hit], matches: list[Match]
) -> tuple[list[Match], list[ParsedValue]]:
    """Return the `matches` that the syntax does not refute, and the literals that are assigned to credential names.

    Only the regions around a match, or around a plausible literal after a credential name, are parsed.
    """
    named = {match.start: match for match in matches if match.name and not match.encodings}
    unshaped = [match.start for match in matches if match.strength < Strength.SHAPE]
    offsets = sorted({*unshaped, *_find_plausible_literals(data, hits)})
    if not offsets:
        return matches, []
    reader, values = create_literal_reader(data, file_format), []
    refuted = {match.start for match in matches if match.strength < Strength.SHAPE and _is_example(data, match, reader)}
    for offset in offsets:
        if (
            offset in refuted
            or reader.is_in_test(offset)
            or (offset in named and _is_refuted(data, named[offset], reader))
        ):
            refuted.add(offset)
        elif (literal := reader.find_literal(offset)) and not literal.is_interpolated:
            name = next(filter(classify_assigned_name, literal.names), "")
            is_eligible = not literal.is_item or is_credential_item(name, literal.value)
            if name and is_eligible and (not literal.is_symbol or is_generated(literal.value)):
                source = data[literal.content_start : literal.content_end]
                start = literal.content_end - len(source.lstrip())
                values.append(ParsedValue(start, start + len(source.strip()), literal.value.strip(), name))
    return [match for match in matches if match.start not in refuted or match.strength == Strength.SHAPE], values


def _find_plausible_literals(data: bytes, hits: list[Hit]) -> Iterator[int]:
    for name, _, end in find_credential_names(data, hits):
        is_password = "pass" in name.lower()
        if not (is_password or compile_bounded(_QUOTED_TOKEN).search(data, end, end + _MAX_LITERAL_DISTANCE)):
            continue
        statement = compile_bounded(_STATEMENT).match(data, end, end + _MAX_LITERAL_DISTANCE)
        for run in compile_bounded(_QUOTED_RUN).finditer(data, end, statement.end() if statement else end):
            text = re.sub(r"""["'`][\s+\\]*["'`]""", "", run[1].decode(errors="replace"))
            strength = rate_value(text, classify_assigned_name(name), is_literal=True) if len(text) >= 6 else None
            if strength == Strength.LITERAL or (is_password and strength == Strength.WORDS):
                yield run.start(1)


def _is_example(data: bytes, match: Match, reader: LiteralReader) -> bool:
    """Return whether `match` is a value that is not generated, in documentation or in the login of a sample user."""
    if score_randomness(match.value) > _MIN_GENERATED_SCORE and not is_identifier(match.value):
        return False
    has_sample_user = compile_bounded(_SAMPLE_USER).search(data, max(match.start - 120, 0), match.end + 120)
    return bool(has_sample_user and "password" in match.value.lower()) or reader.is_in_documentation(match.start)


def _is_refuted(data: bytes, match: Match, reader: LiteralReader) -> bool:
    """Return whether the value of `match` is an identifier, an enum member, a key, or assigned to another name."""
    if match.is_bare:
        return reader.is_identifier_at(match.start)
    literal = reader.find_literal(match.start)
    if literal is None or literal.content_start != match.start:
        return False
    if literal.is_symbol:
        return not is_generated(literal.value)
    # An operand or a list item can be named by its neighbor, and a `value` by an adjacent `name`.
    has_adjacent_name = literal.is_operand or data[max(literal.start - 80, 0) : literal.start].rstrip().endswith(b",")
    is_named = any(name == "value" or classify_assigned_name(name) for name in literal.names)
    return bool(literal.names) and not (is_named or has_adjacent_name)
