"""Writes the rule reference in `docs/rules/` from the entries in `rules/entries/`."""

from functools import cache
from itertools import groupby
from pathlib import Path

from auditor.catalog.rules import load_rules
from auditor.model.findings import Example, Rule, get_family

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "docs" / "rules"


@cache
def render_pages() -> dict[Path, str]:
    families = groupby(load_rules().values(), key=lambda rule: get_family(rule.id))
    return {OUTPUT_DIRECTORY / f"{family}.md": _render_page(family, list(rules)) for family, rules in families}


def _render_page(family: str, rules: list[Rule]) -> str:
    lines = [f"# `{family}` rules", "", "Generated from `rules/entries/` by `make docs`.", ""]
    lines += ["| Rule | Severity | Finds |", "|---|---|---|"]
    lines += [f"| [`{rule.id}`](#{rule.id.replace('/', '')}) | {rule.severity} | {rule.summary} |" for rule in rules]
    for rule in rules:
        profiles = f" Only under the {' or '.join(rule.profiles)} profile." if rule.profiles else ""
        lines += ["", f"## {rule.id}", "", f"{rule.summary}. Severity: {rule.severity}.{profiles}", ""]
        lines += [rule.risk.strip(), "", f"**Remedy.** {rule.remedy.strip()}"]
        lines += ["", f"Reported, at `{rule.fails[0].at}`:", *_render_example(rule.fails[0])]
        lines += ["", f"Not reported. {rule.passes[0].why}", *_render_example(rule.passes[0])]
    return "\n".join(lines) + "\n"


def _render_example(example: Example) -> list[str]:
    return ["", "````text", *example.format_transcript().splitlines(), "````"]


if __name__ == "__main__":
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")
