import pytest

from auditor.reports.escaping import escape_line, escape_markdown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("naïve 設定 [bold] std::vector ::1", "naïve 設定 [bold] std::vector ::1"),
        ("a\r\nb\tc", r"a\r\nb c"),
        ("\x1b[2J\x9b\x00\x7f", r"\x1b[2J\x9b\x00\x7f"),
        ("\u202egpj.exe\u200b\u2028\U000e0041", r"\u202egpj.exe\u200b\u2028\U000e0041"),
        ("caf\udce9", r"caf\udce9"),
        ("::error::x", r":\:error::x"),
        ("see\t::add-mask::x", r"see :\:add-mask::x"),
        ("a##[error]b ###vso[task.complete]", r"a#\#[error]b ##\#vso[task.complete]"),
    ],
)
def test_escape_line(text, expected):
    assert escape_line(text) == expected
    assert escape_line(expected) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use bash(*), or don't (see a.py).", "Use `bash(*)`, or don't (see `a.py`)."),
        ("Witness: `sh -c id` and 1,200 more", "Witness: `sh -c id` and 1,200 more"),
        ("`a``b` @team :smile:", "``` `a``b` ``` `@team` `:smile`:"),
    ],
)
def test_escape_markdown(text, expected):
    assert escape_markdown(text) == expected
