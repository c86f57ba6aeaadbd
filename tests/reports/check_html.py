"""The HTML report in headless Chromium. `make check-html` installs what it needs and runs this."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from auditor.reports import render
from tests.reports.results import CLEAN, FAULTY, HOSTILE, create_large_result

CHROMIUM_ARGUMENTS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(os.environ["CHROMIUM"]), args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a result's report. Any request beyond the file itself, and any error on the page, fails the test."""
    file, requests, errors = tmp_path / "report.html", set(), []

    def open_report(result, **options):
        file.write_text(render(result, "html"), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: requests.add(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(file.as_uri())
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert (requests, errors) == ({file.as_uri()}, [])


def get_style(page, selector, name):
    return page.locator(selector).first.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_clean_report_lists_unassessed_input(open_report):
    page = open_report(CLEAN)
    expect(page.get_by_role("heading", level=1)).to_have_text("Passed")
    expect(page.locator("#trail")).to_contain_text("No trail was examined")
    expect(page.get_by_role("row", name="approved one")).to_contain_text("not assessed")


def test_copy_button_copies_the_exports(open_report):
    page = open_report(FAULTY, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "export NO_STATS=1\n"


def test_controls_of_absent_products_are_collapsed(open_report):
    page = open_report(FAULTY)
    expect(page.get_by_text("Traces are safe to share")).to_be_hidden()
    page.get_by_text("not present: harness-tuner").click()
    expect(page.get_by_text("Traces are safe to share")).to_be_visible()


def test_filters_work_by_keyboard(open_report):
    page = open_report(FAULTY)
    page.keyboard.press("/")
    page.keyboard.type("NEVER ended")
    expect(page.get_by_role("status")).to_have_text("1 of 4 findings")
    expect(page.locator(".finding-group li:visible")).to_contain_text(["agents/audit.jsonl:9"])
    for key in ("ControlOrMeta+a", "Backspace", "Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_label("critical")).not_to_be_checked()
    expect(page.get_by_role("status")).to_have_text("3 of 4 findings")
    for key in ("Shift+Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator(".finding-group:visible")).to_contain_text(["containment/no-sandbox"])
    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Set a sandbox image.")).to_be_visible()


def test_control_link_resets_filters(open_report):
    page = open_report(FAULTY)
    page.get_by_role("searchbox").fill("serpapi")
    page.get_by_role("link", name="A run has no end").press("Enter")
    expect(page.get_by_text("This run never ended.").first).to_be_in_viewport()


def test_scanned_text_stays_text(open_report):
    page = open_report(HOSTILE)
    assert page.title().startswith("Failed")
    assert (page.locator("script").count(), page.locator("img, [onerror], a[href^=http]").count()) == (1, 0)
    expect(page.locator("pre").first).to_contain_text("<script>document.title='broken'</script>")


def test_dark_mode_does_not_apply_to_print(open_report):
    light, dark = open_report(FAULTY), open_report(FAULTY, color_scheme="dark")
    assert get_style(dark, "body", "backgroundColor") != get_style(light, "body", "backgroundColor")
    dark.emulate_media(media="print")
    assert get_style(dark, "body", "color") == get_style(light, "body", "color")
    expect(dark.get_by_text("Signature")).to_be_visible()


def test_printing_expands_collapsed_sections(open_report):
    page = open_report(FAULTY)
    page.evaluate(
        "addEventListener('beforeprint', () => "
        "{ window.opened = document.querySelectorAll('.finding-group[open]').length })"
    )
    assert page.pdf().startswith(b"%PDF")
    assert (page.evaluate("window.opened"), page.locator(".finding-group[open]").count()) == (4, 2)


def test_page_works_without_javascript(open_report):
    page = open_report(FAULTY, java_script_enabled=False)
    expect(page.locator("#filters")).to_be_hidden()
    expect(page.get_by_text("A GitHub token is stored here.")).to_be_visible()


@pytest.mark.parametrize("result", [FAULTY, HOSTILE], ids=["faulty", "hostile"])
def test_page_fits_narrow_viewport(open_report, result):
    assert (
        open_report(result, viewport={"width": 390, "height": 800}).evaluate("document.documentElement.scrollWidth")
        == 390
    )


def test_five_thousand_findings(open_report):
    page = open_report(create_large_result(2500))
    expect(page.get_by_role("status")).to_have_text("5,000 findings")
    page.get_by_role("searchbox").fill("egress tool2499.ts")
    expect(page.get_by_role("status")).to_have_text("1 of 5,000 findings")
    expect(page.locator(".finding-group li:not([hidden])")).to_be_visible()
