import json
import re

import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from msgspec import structs

from auditor.catalog.data import get_resource
from auditor.reports import FORMATS, host_inventory, render
from auditor.reports.display import Display
from tests.reports.results import CLEAN, EGRESS, FAULTY, HOSTILE, HOSTILE_TEXT, create_large_result, create_location
from tests.reports.snapshots import EXPECTED_DIRECTORY, SNAPSHOTS

STYLE = re.compile(r"\x1b\[[0-9;]*m")
OUTPUTS = {
    **{name: lambda result, name=name: render(result, name) for name in FORMATS},
    **{
        f"text-{width}": lambda result, width=width: render(result, "text", Display(width, verbose=True))
        for width in (40, 57, 80)
    },
    "hosts": lambda result: host_inventory.render_text(result, Display(60), mentions=True),
    "hosts-json": lambda result: host_inventory.render_json(result, mentions=True),
}


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_snapshot(name):
    assert SNAPSHOTS[name]() == (EXPECTED_DIRECTORY / name).read_text(encoding="utf-8"), (
        "if the change is intended, run `make snapshots`"
    )


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_includes_scope(name):
    text = render(FAULTY, name)
    settings = ("harness-audit.toml", "*.acme.dev", "fixtures/**", "permission", "trail/no-end", "baseline.json")
    assert [fact for fact in (*settings, "a.png", "allow-hosts gains") if fact not in text] == []


@pytest.mark.parametrize("name", OUTPUTS)
def test_output_has_no_terminal_sequence_or_ci_command(name):
    lines = OUTPUTS[name](HOSTILE).split("\n")
    assert all(line.isprintable() and "##[" not in line for line in lines)
    commands = [line for line in lines if line.lstrip().startswith("::")]
    assert len(commands) == (len(HOSTILE.findings) if name == "github" else 0)
    assert any("[bold" in line for line in lines)


def test_json_preserves_scanned_text():
    assert json.loads(render(HOSTILE, "json"))["findings"][0]["message"] == HOSTILE_TEXT.replace("\ud800", "?")


def test_markdown_keeps_scanned_text_in_code_spans():
    blocks = MarkdownIt("commonmark").enable("table").parse(render(HOSTILE, "markdown"))
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close", "html_inline"}
    assert [token.content for token in inline if token.type == "html_inline"] == ["<sub>", "</sub>"]
    outside_code = " ".join(token.content for token in (*inline, *blocks) if token.type in ("text", "html_block"))
    assert not re.search("evil|@team|#1|<script", outside_code)


def test_html_escapes_scanned_text():
    page = render(HOSTILE, "html")
    assert (page.count("<script"), page.count("<img"), page.count("&lt;script&gt;") > 20) == (1, 0, True)
    assert "write <code>${NAME}</code>" in page


def test_color_changes_only_styles():
    colored = render(HOSTILE, "text", Display(80, color=True))
    assert "\x1b[1;31mFAILED\x1b[0m" in colored
    assert [line.rstrip() for line in STYLE.sub("", colored).split("\n")] == render(HOSTILE, "text", Display(80)).split(
        "\n"
    )


@pytest.mark.parametrize("prefix", ["\t\tcall(", "設定 = call(", "x = 1; " * 30, "\x1b\u202e"])
def test_match_is_underlined_after_cropping(prefix):
    finding = structs.replace(
        EGRESS, location=create_location("a.py", 1, len(prefix) + 1, 5), snippet=f"{prefix}FAULT{', 0' * 40})"
    )
    source, underline = (
        line
        for line in render(structs.replace(CLEAN, findings=(finding,)), "text", Display(80)).split("\n")
        if "│" in line
    )
    source = source.replace("設定", "wide")
    assert (source.index("FAULT"), underline.count("^"), len(source)) == (underline.index("^"), 5, 80)


def test_long_chain_keeps_both_ends():
    finding = structs.replace(EGRESS, related=tuple(create_location("a.py", line, 1, 1) for line in range(2, 9)))
    text = render(structs.replace(CLEAN, findings=(finding,)), "text")
    assert re.findall("↳ (.*)", text) == ["a.py:2:1", "a.py:3:1", "…  4 more", "a.py:8:1"]


def test_truncated_reports_count_omitted_findings():
    result = create_large_result(300)
    text, markdown, github = (render(result, name) for name in ("text", "markdown", "github"))
    assert "Also at  src/tool19.ts:12:28" in text and text.count("\n") < 140
    assert "and 280 more" in text and "and 294 more" in text
    assert (markdown.count("Also in 1 other location"), markdown.count("and 290 more")) == (10, 2)
    assert (github.count("::error "), github.count("::notice "), "Annotated 20 of 600" in github) == (10, 10, True)
    assert render(result, "text", Display(verbose=True)).count("src/tool") == 600


@pytest.mark.parametrize("result", [CLEAN, FAULTY], ids=["clean", "faulty"])
def test_json_matches_its_schema(result):
    schema, report = (
        json.loads(get_resource("schemas", "report.schema.json").read_text()),
        json.loads(render(result, "json")),
    )
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(report)
    assert report.keys() == schema["properties"].keys()


def test_an_annotation_escapes_its_properties_and_drops_columns_across_lines():
    location = structs.replace(create_location("a,b:100%.ts", 2, 5, 1), end_line=4)
    report = render(structs.replace(CLEAN, findings=(structs.replace(EGRESS, location=location),)), "github")
    assert report.startswith("::error file=a%2Cb%3A100%25.ts,line=2,endLine=4,title=egress/unexpected (high)::")
