"""Advice is generated from a library's switches, in the syntax of the harness's language."""

import pytest

from auditor.catalog.advice import format_switch_advice
from auditor.catalog.network import Library, LibrarySwitch

LIBRARY = Library(
    name="Acme",
    switches=(
        LibrarySwitch("env", "ACME_TELEMETRY", ("false", "0"), read="import"),
        LibrarySwitch("option", "disabled", ("true",)),
        LibrarySwitch("option", "mode", ("offline",), languages=("python",)),
        LibrarySwitch("attribute", "send", ("false",), languages=("python",)),
        LibrarySwitch("call", "optOut", languages=("javascript",)),
    ),
)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "python",
            'ACME_TELEMETRY=false before the import, or disabled=True, or mode="offline", '
            "or the attribute send = False",
        ),
        ("javascript", "ACME_TELEMETRY=false before the import, or disabled: true, or optOut()"),
        ("", "ACME_TELEMETRY=false before the import"),
    ],
)
def test_advice_uses_the_syntax_and_switches_of_the_language(language, expected):
    assert format_switch_advice(LIBRARY, language) == expected


def test_advice_names_every_requirement():
    library = Library(name="Acme", requires=(LibrarySwitch("env", "ACME_KEY"), LibrarySwitch("option", "key")))
    assert format_switch_advice(library, "python") == "leave ACME_KEY and key unset"


def test_advice_without_a_switch_is_to_remove_the_code():
    assert format_switch_advice(Library(name="Acme"), "go") == "remove the code that uses it"
