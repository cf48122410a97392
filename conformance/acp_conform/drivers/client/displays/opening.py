"""The displays that one case has, and which of them is read and takes the keys."""

import contextlib
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....profiles import ClientProfile, built_in
from ....profiles.displays import PageKeys
from ...environment import Surroundings
from ...target import ClientTarget
from ..programs import Programs
from . import Source
from .watcher import ScreenCommand, Watcher

if TYPE_CHECKING:  # each needs an optional extra
    from .page import Page
    from .window import Window


@dataclass
class Displays:
    page: "Page | None" = None
    window: "Window | None" = None
    watcher: Watcher | None = None


def placeholders(target: ClientTarget, port: int) -> dict[str, str]:
    """What `{port}`, `{nonce}`, `{profile_dir}` and `{display}` stand for in one case.

    The X display takes the port's number, which no case in parallel has, and which is far from those of a desktop.
    """
    name = target.settings.profile
    folder = (target.cwd / built_in().get(name, name)).resolve().parent if name else target.cwd
    values = {"port": str(port), "nonce": secrets.token_hex(16), "profile_dir": str(folder)}
    return values | ({"display": f":{port}"} if target.profile.window else {})


async def open_displays(
    profile: ClientProfile, place: Surroundings, programs: Programs, stack: contextlib.AsyncExitStack
) -> Displays:
    """They end when `stack` closes. A page's text is exact, so it is read rather than the window that holds it."""
    displays, timeout = Displays(), place.target.settings.timeout
    if profile.window:
        from .window import Window

        displays.window = Window(profile.window, place)
        await displays.window.start(programs)
        programs.environment |= displays.window.variables
        programs.environment.pop("WAYLAND_DISPLAY", None)  # a toolkit would prefer the user's own desktop
    if profile.has_page:
        from . import page

        displays.page = opened = await stack.enter_async_context(page.start(profile.page or PageKeys(), timeout))
        programs.page_is_open = lambda: opened.is_open
    source: Source | None = displays.page or displays.window
    if profile.screen:
        source = ScreenCommand([place.expand(word) for word in profile.argv(profile.screen)], programs, timeout)
    if source:
        displays.watcher = Watcher(source, programs)
    return displays
