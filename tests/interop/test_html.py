"""The HTML reports in headless Chromium, with no network."""

import shutil

import pytest

from acp_conform.report import html, matrix
from acp_conform.report.compare import compare
from tests.reports.samples import check, every_verdict, hostile, result, run

pytestmark = pytest.mark.interop

# The worst contrast between any visible text and the colour behind it, as WCAG defines it.
CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const rgba = (colour) => {
    pen.clearRect(0, 0, 1, 1); pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data];
  };
  const linear = (value) => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (item) => {
    const colour = rgba(getComputedStyle(item).backgroundColor);
    return colour[3] ? colour : behind(item.parentElement);
  };
  const speaks = (item) => [...item.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const ratios = [...document.body.querySelectorAll(":not(script)")].filter(speaks).map((item) => {
    const ratio = light(rgba(getComputedStyle(item).color)) / light(behind(item));
    return Math.max(ratio, 1 / ratio);
  });
  return [Math.min(...ratios), light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page that fails the test if it asks for anything but a file, or if the browser complains."""
    trouble = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        yield page
    assert not trouble


@pytest.fixture
def report(page, tmp_path):
    def report(*arguments):
        (tmp_path / "report.html").write_text(html.render(*arguments), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return report


@pytest.fixture
def site(page, tmp_path):
    def site(*runs):
        matrix.write(tmp_path, matrix.columns(runs))
        page.goto((tmp_path / "index.html").as_uri())
        return page

    return site


def two_nights():
    return run(result("agent/a", check(outcome="passed"))), every_verdict(day=2)


def test_a_finding_shows_its_timeline_in_lanes_with_the_offender_marked(report):
    timeline = report(every_verdict()).locator("#finding-1 .timeline").first
    assert timeline.locator("th").all_inner_texts() == ["Seconds", "Client", "Agent", "Provider"]
    assert timeline.locator(".offending .said").all_inner_texts() == ["Breaks stop.cancelled\nanswers end_turn"]
    for lane, words in (("Client", "session/cancel"), ("Agent", "answers end_turn"), ("Provider", "holds the stream")):
        head, said = (timeline.get_by_text(text).bounding_box() for text in (lane, words))
        assert head["x"] <= said["x"] < said["x"] + said["width"] <= head["x"] + head["width"]


def test_the_keyboard_alone_filters_and_opens_a_finding(report):
    page = report(every_verdict())

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    assert page.locator(".finding:visible > summary .badge").all_inner_texts() == ["Fail", "Warn", "Inconclusive"]
    tab_to("input[value=fail]")
    page.keyboard.press("Space")
    assert page.locator(".finding:visible > summary .badge").all_inner_texts() == ["Warn", "Inconclusive"]
    assert page.locator("#scenarios .name:visible").all_inner_texts() == ["agent/c"]
    tab_to("#finding-2 > summary")
    assert not page.locator("#finding-2 .timeline").is_visible()
    page.keyboard.press("Enter")
    assert page.locator("#finding-2 .offending").is_visible()


def test_a_link_opens_what_is_folded_or_filtered_away(report):
    page = report(every_verdict())
    page.locator("input[value=fail]").uncheck()
    page.get_by_text("Broken in 2 of 3 scenarios").click()
    page.locator("#finding-1").get_by_text("The whole scenario").first.click()
    page.locator("#scenario-1 .offending").wait_for()
    assert "stop.cancelled, usage.accurate" in page.locator("#scenario-1 .offending").inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_is_legible_in_light_and_dark(page, report, site, scheme):
    page.emulate_media(color_scheme=scheme)
    for opened in (lambda: report(every_verdict()), lambda: site(*two_nights())):
        contrast, background = opened().evaluate(CONTRAST)
        assert contrast >= 4.5
        assert (background > 0.5) == (scheme == "light")


def test_nothing_overflows_a_phone(page, report, site):
    page.set_viewport_size({"width": 390, "height": 800})
    for opened in (lambda: report(every_verdict()), lambda: site(*two_nights())):
        assert opened().evaluate("document.documentElement.scrollWidth") == 390


def test_hostile_text_is_shown_and_never_run(report, site):
    sample = hostile()
    for opened in (lambda: report(sample, compare(run(), sample)), lambda: site(sample)):
        page = opened()
        assert "<script>window.pwned=1</script>" in page.locator("main").inner_text()
        assert page.evaluate("[window.pwned ?? null, document.images.length, document.scripts.length]") == [None, 0, 1]


def test_a_cell_of_the_matrix_and_of_its_history_lead_to_the_evidence(site):
    page = site(*two_nights())
    assert "stop.cancelled (spec MUST) in agent/a" in page.locator("[data-change=regressed]").inner_text()
    assert "1 regression" in page.locator("#changes").inner_text()
    row = page.locator(".matrix").first.locator("tr", has_text="stop.cancelled")
    row.locator(".past a").first.click()
    page.get_by_text("Nothing failed, warned or was inconclusive.").wait_for()
    assert "2026-12-01" in page.locator(".kicker").inner_text()
    page.get_by_role("link", name="ACP conformance").click()
    page.get_by_role("link", name="mine, usage.accurate: warned").click()
    page.locator("#finding-2 .offending").wait_for()
    assert "Breaks usage.accurate" in page.locator("#finding-2 .offending").inner_text()
