"""A web page, or an Electron app's, which Playwright operates through Chromium's debugging port.

The harness starts Chromium itself, under a supervisor. It therefore ends with the case, and its time in the run queue
is not held against the client.
"""

import contextlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import anyio
import playwright.async_api as playwright

from ....profiles.displays import PageKeys
from . import DisplayError, Frame

_OPTIONS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run --no-proxy-server "
    "--disable-background-networking --disable-component-update --disable-sync --disable-extensions "
    "--password-store=basic --use-mock-keychain --window-size=1000,900 --remote-debugging-port=0"
)
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE ::1"
"""Chromium is kept from the refusing proxy, which would note the browser's own calls as the client's."""
_TEXTS = "all => all.filter(one => one.checkVisibility({visibilityProperty: true})).map(one => one.innerText ?? '')"


def chromium_command(program: str, folder: Path) -> list[str]:
    return [program, *_OPTIONS.split(), f"--user-data-dir={folder}", "about:blank"]


def debugging_url(folder: Path) -> str | None:
    """Where the Chromium that keeps its data in this folder listens, once it does."""
    with contextlib.suppress(FileNotFoundError):
        port, whole, _ = (folder / "DevToolsActivePort").read_text("utf-8").partition("\n")
        if whole:
            return f"http://127.0.0.1:{port}"
    return None


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except playwright.Error as error:
        raise DisplayError(error.message.partition("\n")[0]) from None


class Page:
    def __init__(self, driver: playwright.Playwright, keys: PageKeys, timeout: float) -> None:
        self._driver, self._keys, self._timeout = driver, keys, timeout
        self._page: playwright.Page | None = None

    @property
    def is_open(self) -> bool:
        return self._page is not None and not self._page.is_closed()

    @property
    def _open_page(self) -> playwright.Page:
        if not self._page:
            raise DisplayError("no page is open yet")
        return self._page

    async def attach(self, url: str, seconds: float) -> None:
        with _explained():
            context = (await self._driver.chromium.connect_over_cdp(url, timeout=seconds * 1000)).contexts[0]
            context.set_default_timeout(self._timeout * 1000)
            self._page = context.pages[0] if context.pages else await context.wait_for_event("page")

    async def go_to(self, url: str, seconds: float) -> None:
        with _explained():
            await self._open_page.goto(url, timeout=seconds * 1000, wait_until="commit")

    async def click(self, selector: str) -> None:
        with _explained():
            await self._element(selector).click()

    async def fill(self, selector: str, text: str) -> None:
        with _explained():
            await self._element(selector).fill(text)

    async def press(self, key: str) -> None:
        with _explained():
            await self._open_page.keyboard.press(key)

    async def type(self, text: str) -> None:
        with _explained():
            await self._open_page.keyboard.type(text)

    def _element(self, selector: str) -> playwright.Locator:
        """The last that matches, since a conversation's newest part is at its end."""
        return self._open_page.locator(selector).filter(visible=True).last

    async def read(self) -> Frame | None:
        if not self.is_open:
            return None
        with _explained(), anyio.move_on_after(self._timeout):
            lines = "\n".join(await self._texts(self._keys.region)).splitlines()
            for name, selector in self._keys.signs.items():
                for text in await self._texts(selector):
                    label(lines, name, text)
            return Frame("\n".join(lines))
        raise DisplayError("the page does not respond")

    async def _texts(self, selector: str) -> list[str]:
        texts: list[str] = await self._open_page.locator(selector).evaluate_all(_TEXTS)
        return texts

    async def screenshot(self) -> bytes | None:
        with contextlib.suppress(playwright.Error):  # the text is worth recording without it
            return await self._open_page.screenshot(caret="initial")
        return None


def label(lines: list[str], name: str, text: str) -> None:
    """Put a sign's name on the lines that hold its element's text, or on a line of its own if there are none."""
    own = {line.strip() for line in text.splitlines()} - {""}
    places = {index for part in own for index in [i for i, line in enumerate(lines) if part in line][-1:]}
    for index in places:
        lines[index] += f" [{name}]"
    if not places:
        lines.append(f"[{name}]")


@contextlib.asynccontextmanager
async def start(keys: PageKeys, timeout: float) -> AsyncIterator[Page]:
    driver = await playwright.async_playwright().start()
    try:
        yield Page(driver, keys, timeout)
    finally:
        with anyio.move_on_after(timeout, shield=True):
            await driver.stop()
