"""The output of `harness-audit rules` and `explain`."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from auditor.catalog.controls import Control
from auditor.model.findings import Example, Rule, get_family
from auditor.reports.display import Display
from auditor.reports.escaping import format_json
from auditor.reports.summary import collapse_whitespace
from auditor.reports.terminal import LOCATION_STYLE, STYLES, TextBuilder


def render_rule_list(rules: Iterable[Rule], display: Display) -> str:
    page = TextBuilder(display)
    for family, members in groupby(rules, key=lambda rule: get_family(rule.id)):
        page.add_heading(family)
        for rule in members:
            name = ((rule.severity.ljust(8), STYLES[rule.severity]), (rule.id, "bold"))
            summary = rule.summary + (f" ({' or '.join(rule.profiles)} profile)" if rule.profiles else "")
            if page.width:
                page.add_line(*name, indent=2)
                page.add_paragraph(summary, indent=12)
            else:
                page.add_line(*name, summary, indent=2)
    return page.render()


def render_rules_json(rules: Iterable[Rule]) -> str:
    entries = [
        {
            "id": rule.id,
            "severity": rule.severity,
            "precision": rule.precision,
            "summary": rule.summary,
            "risk": collapse_whitespace(rule.risk),
            "remedy": collapse_whitespace(rule.remedy),
            "profiles": rule.profiles,
            "controls": rule.controls,
        }
        for rule in rules
    ]
    return format_json(entries)


def render_rule_page(rule: Rule, controls: Mapping[str, Control], display: Display) -> str:
    page = TextBuilder(display)
    page.add_paragraph((rule.severity.upper(), STYLES[rule.severity]), (rule.id, "bold"))
    page.add_paragraph(f"{rule.summary}.")
    page.add_blank_line()
    rows = [("Risk", collapse_whitespace(rule.risk)), ("Remedy", collapse_whitespace(rule.remedy))]
    rows += [("Profile", f"only {' or '.join(rule.profiles)}")] if rule.profiles else []
    rows += [("Breaks", f"{name}: {controls[name].title}") for name in rule.controls]
    standards = sorted({standard for name in rule.controls for standard in controls[name].standards})
    page.add_rows([*rows, *([("Standards", ", ".join(standards))] if standards else [])])
    for example in rule.fails[: display.get_limit(1)]:
        page.add_heading("Reported", f"at {example.at}")
        _add_example(page, example)
    for example in rule.passes[: display.get_limit(1)]:
        page.add_heading("Not reported", example.why)
        _add_example(page, example)
    return page.render()


def _add_example(page: TextBuilder, example: Example) -> None:
    for line in example.format_transcript().split("\n"):
        page.add_line((line.expandtabs(4), LOCATION_STYLE if line.startswith(("── ", "$ ")) else ""), indent=2)


def render_control_page(name: str, control: Control, rules: Iterable[Rule], display: Display) -> str:
    page = TextBuilder(display)
    page.add_paragraph(("CONTROL", "bold green"), (name, "bold"))
    page.add_paragraph(f"{control.title}.")
    page.add_blank_line()
    needs = control.supply or f"Nothing more: every file is {control.checked}."
    broken_by = [("Rules", f"{rule.id} ({rule.severity})") for rule in rules]
    page.add_rows([("Needs", needs), ("Standards", ", ".join(control.standards)), *broken_by])
    return page.render()
