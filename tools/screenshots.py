"""Takes the pictures in docs/images from the site of a nightly run. Needs Chromium on PATH."""

import base64
import shutil
from pathlib import Path

import click
from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).parent.parent
_FOLDER = click.Path(file_okay=False, path_type=Path, resolve_path=True)


@click.command(help=__doc__)
@click.option("--site", type=_FOLDER, default=ROOT / "reports/out/pinned/site")
@click.option("--target", default="opencode-old", show_default=True, help="Whose report to show.")
@click.option("--rule", default="stop.cancelled", show_default=True, help="Which of its failures to open.")
@click.option("--out", type=_FOLDER, default=ROOT / "docs/images")
@click.option("--dark", is_flag=True)
def main(site: Path, target: str, rule: str, out: Path, dark: bool) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1560, "height": 1000}, color_scheme="dark" if dark else "light")
        page.goto((site / "index.html").as_uri())
        _take(page, ".matrix tbody tr:is(:nth-child(16), :last-child)", out / "matrix.png")
        page.set_viewport_size({"width": 1200, "height": 1000})
        _go_to_report(page, site, "zed")
        source = page.locator(f"{_open(page, 'client.no-stale-output')} img.screenshot").first.get_attribute("src")
        (out / "zed.png").write_bytes(base64.b64decode(str(source).partition(",")[2]))
        _go_to_report(page, site, target)
        page.get_by_role("checkbox", name="Warn").uncheck()
        _take(page, _open(page, rule), out / "report.png")


def _go_to_report(page: Page, site: Path, target: str) -> None:
    page.goto((site / "index.html").as_uri())
    page.get_by_role("link", name=target, exact=True).first.click()
    page.wait_for_url("**/runs/*")


def _open(page: Page, rule: str) -> str:
    """Open the rule's first failure, and return its selector."""
    finding = page.locator(".finding.fail").filter(has=page.locator("summary b", has_text=rule)).first
    finding.evaluate("item => item.open = true")
    return f"#{finding.get_attribute('id')}"


def _take(page: Page, last: str, path: Path) -> None:
    """The page from its top down to the first element that `last` selects."""
    bottom = page.locator(last).first.evaluate("item => item.getBoundingClientRect().bottom")
    width = page.evaluate("innerWidth")
    page.screenshot(path=path, full_page=True, clip={"x": 0, "y": 0, "width": width, "height": bottom + 6})
    click.echo(f"Wrote {path}")


if __name__ == "__main__":
    main()
