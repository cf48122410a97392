"""Carries out a profile's actions: commands, keys, clicks and signals, and the waits between them."""

import contextlib
import re
import signal
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from ...errors import ConformError
from ...history.client.display import ESCAPES
from ...history.client.view import refused_set_up, turned_away
from ...profiles.client import Entry, ProfileAction
from ...trace.records import Awaited, Wait
from ..environment import Surroundings
from ..recorder import CaseStopped, Recorder
from ..target import ClientTarget
from .displays import DisplayError, needs
from .displays.opening import Displays
from .programs import Program, Programs

SHOW_WAIT = 5.0
_AWAITED = ("start", "choose_mode", "choose_model", "unfold", "switch", "reopen")
"""The actions whose last command is waited for too, since the next step builds on it."""


def waits_of(target: ClientTarget) -> tuple[float, float]:
    """The profile's `stop_wait` and `show_wait`, or their defaults."""
    profile, settings = target.profile, target.settings
    stop_wait = settings.stop_wait if profile.stop_wait is None else profile.stop_wait
    return stop_wait, profile.show_wait or min(SHOW_WAIT, settings.timeout)


class EntryFailed(Exception):
    """Its text completes a sentence about the entry."""


class User:
    def __init__(
        self, target: ClientTarget, place: Surroundings, recorder: Recorder, programs: Programs, displays: Displays
    ) -> None:
        self._profile, self._settings = target.profile, target.settings
        self._place, self._recorder, self._programs, self._displays = place, recorder, programs, displays
        self.stop_wait, self.show_wait = waits_of(target)
        self._front: list[Program] = []
        """The programs that a signal may be meant for."""
        self._prompt = ""
        self._in_doubt = not target.facts.can_prompt
        """A client that has prompted once may take its time after a refusal."""

    async def look(self) -> None:
        """Read the display afresh, and run the profile's status command, if it has one."""
        if self._displays.watcher:
            await self._displays.watcher.look()
        if self._profile.status:
            argv = [self._place.expand(word) for word in self._profile.argv(self._profile.status)]
            await self._programs.ask_status(argv, self._settings.timeout)

    async def do(self, action: ProfileAction, prompt: str | None = None) -> None:
        self._prompt = prompt or self._prompt
        entries, began = self._profile.actions[action], len(self._recorder.lines)
        logged = {program: len(program.text) for program in self._programs.started}
        seconds = self._settings.startup_timeout if action == "start" else self._settings.timeout
        for number, entry in enumerate(entries, 1):
            try:
                if entry.run:
                    await self._run(action, entry, seconds, last=number == len(entries))
                elif entry.signal:
                    if running := [program for program in self._front if program.tree.returncode is None]:
                        running[-1].tree.signal(signal.Signals[f"SIG{entry.signal}"])
                elif entry.sleep:
                    await self._recorder.until(lambda: False, entry.sleep)
                elif entry.wire:
                    await self._wire(entry.wire, began, seconds)
                elif entry.shown:
                    await self._shown(self._expand(entry.shown), logged, seconds)
                elif entry.open:
                    await self._open(self._expand(entry.open), seconds)
                elif entry.attach and self._displays.page:
                    await self._listening(url := self._expand(entry.attach), seconds)
                    await self._displays.page.attach(url, seconds)
                else:
                    await self._operate(entry, seconds)
            except (EntryFailed, DisplayError) as error:
                what = error if isinstance(error, EntryFailed) else f"failed: {error}"
                reason = f"Entry {number} of the profile's `{action}`, {entry}, {what}"
                if self._displays.watcher:
                    await self._displays.watcher.last_look()
                raise CaseStopped("inconclusive", reason.removesuffix(".") + ".") from None

    def _expand(self, text: str) -> str:
        return self._place.expand(text, prompt=self._prompt, choice=self._prompt)

    async def _run(self, action: ProfileAction, entry: Entry, seconds: float, last: bool) -> None:
        argv = [self._expand(word) for word in self._profile.argv(entry.run or ())]
        program = await self._programs.launch(argv, action, pty=bool(entry.pty), log=entry.is_log)
        if entry.pty or entry.background or (last and action not in _AWAITED):
            if action in ("start", "prompt"):
                self._front.append(program)
            return
        await self._await("its command to exit", lambda: program.over, seconds)
        if code := program.tree.returncode:
            raise EntryFailed(f"exited with code {code}")

    async def _operate(self, entry: Entry, seconds: float) -> None:
        """Use the keyboard or the mouse. The profile's own check has made sure that it has the display for this."""
        page, window = self._displays.page, self._displays.window
        keyboard = page or window
        if entry.focus and window:
            await window.focus(self._expand(entry.focus), seconds)
        elif isinstance(entry.click, tuple) and window:
            await window.click(*entry.click)
        elif isinstance(entry.click, str) and page:
            await page.click(self._expand(entry.click))
        elif entry.fill and entry.into and page:
            await page.fill(self._expand(entry.into), self._expand(entry.fill))
        elif entry.press and keyboard:
            await keyboard.press(entry.press)
        elif entry.type and keyboard:
            await keyboard.type(self._expand(entry.type))
        elif entry.type:
            terminals = [program.terminal for program in self._programs.started if program.terminal]
            if not terminals:
                raise EntryFailed("types keys before any terminal is open")
            terminals[-1].type(self._expand(entry.type))

    async def _open(self, url: str, seconds: float) -> None:
        from .displays.page import ONLY_LOOPBACK, chromium_command, debugging_url  # it needs an optional extra

        page = self._displays.page
        assert page
        if not page.is_open:
            folder, log = self._place.root / "chromium", self._place.root / "chromium.log"
            argv = chromium_command(str(needs.chromium(self._place.target.environ)), folder)
            if self._place.target.network.kind == "proxy":
                argv.append(ONLY_LOOPBACK)
            with log.open("wb") as errors:
                browser = await self._programs.launch_helper(argv, self._programs.environment, stderr=errors)
            await self._recorder.until(lambda: debugging_url(folder) or browser.exited.is_set(), seconds)
            if not (port := debugging_url(folder)):
                raise ConformError(f"{argv[0]} did not start: {log.read_text('utf-8', 'replace')[-600:].strip()}")
            await self._listening(url, seconds)
            await page.attach(port, seconds)
        await page.go_to(url, seconds)

    async def _listening(self, url: str, seconds: float) -> None:
        parts = urlsplit(url)
        try:
            address = (parts.hostname, parts.port or {"http": 80, "https": 443}[parts.scheme])
        except ValueError as error:
            raise EntryFailed(f"has a bad URL: {error}") from None

        def accepts() -> bool:
            with contextlib.suppress(OSError), socket.create_connection(address, timeout=1):
                return True
            return False

        await self._await("anything to listen there", accepts, seconds)

    async def _wire(self, method: str, began: int, seconds: float) -> None:
        def done() -> bool:
            calls = [call for call in self._recorder.history.calls(method) if call.at.line > began]
            return any(call.answer or not call.is_request for call in calls)

        await self._await(method, done, seconds)

    async def _shown(self, pattern: str, logged: dict[Program, int], seconds: float) -> None:
        watcher = self._displays.watcher

        def done() -> bool:
            texts = [p.text if p.terminal else p.text[logged.get(p, 0) :] for p in self._programs.started]
            texts += [watcher.text] if watcher and watcher.text else []
            return any(re.search(pattern, ESCAPES.sub("", text)) for text in texts)

        if not await self.expect(done, "the profile", seconds):
            if watcher:
                await watcher.look()  # it says so if the display cannot be read at all
            raise EntryFailed("waited in vain for the client to show that")

    async def _await(self, what: str, done: Callable[[], object], seconds: float) -> None:
        if not await self.expect(done, "the profile", seconds):
            raise EntryFailed(f"waited in vain for {what}")

    async def expect(self, done: Callable[[], object], awaited: Awaited, seconds: float) -> bool:
        """Wait for what a working client does. The wait is cut short if it exits or the agent turns it away."""
        recorder = self._recorder

        def over() -> object:
            return done() or self._programs.gone

        def is_refused() -> object:
            return turned_away(recorder.history) or (self._in_doubt and refused_set_up(recorder.history))

        if await recorder.until(lambda: over() or is_refused(), seconds) and not over():
            await recorder.until(over, seconds := self.show_wait)
        recorder.poll()
        if done():
            return True
        recorder.add(Wait(awaited, seconds, met=False, starved=recorder.starved))
        return False
