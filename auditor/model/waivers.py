"""Waivers declared in the audited tree."""

from auditor.model.facts import Fact


class InlineIgnore(Fact, frozen=True):
    """A comment that waives `rules` on `line`. `expires` is unparsed text and may be an invalid date."""

    line: int
    rules: tuple[str, ...]
    reason: str
    expires: str = ""
