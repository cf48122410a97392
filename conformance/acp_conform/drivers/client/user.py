"""Carries out a profile's actions: commands, keys and signals, and the waits between them."""

import re
import signal
from collections.abc import Callable

from ...history.client.display import ESCAPES
from ...history.client.view import unsupported_version
from ...profiles.client import Entry, ProfileAction
from ...trace.records import Awaited, Wait
from ..environment import Surroundings
from ..recorder import CaseStopped, Recorder
from ..target import ClientTarget
from .programs import Program, Programs

SHOW_WAIT = 5.0


def waits_of(target: ClientTarget) -> tuple[float, float]:
    """The profile's `stop_wait` and `show_wait`, or their defaults."""
    profile, settings = target.profile, target.settings
    stop_wait = settings.stop_wait if profile.stop_wait is None else profile.stop_wait
    return stop_wait, profile.show_wait or min(SHOW_WAIT, settings.timeout)


class User:
    def __init__(self, target: ClientTarget, place: Surroundings, recorder: Recorder, programs: Programs) -> None:
        self._profile, self._settings = target.profile, target.settings
        self._place, self._recorder, self._programs = place, recorder, programs
        self.stop_wait, self.show_wait = waits_of(target)
        self._front: list[Program] = []
        """The programs that a signal may be meant for."""
        self._prompt = ""

    async def look(self) -> None:
        """Run the profile's status command, if it has one."""
        if self._profile.status:
            argv = [self._place.expand(word) for word in self._profile.argv(self._profile.status)]
            await self._programs.ask_status(argv, self._settings.timeout)

    async def do(self, action: ProfileAction, prompt: str | None = None) -> None:
        self._prompt = prompt or self._prompt
        entries, began = self._profile.actions[action], len(self._recorder.lines)
        logged = {program: len(program.text) for program in self._programs.started}
        for index, entry in enumerate(entries):
            if entry.run:
                await self._run(action, entry, last=index == len(entries) - 1)
            elif entry.type:
                self._type(action, self._expand(entry.type))
            elif entry.signal:
                if running := [program for program in self._front if program.tree.returncode is None]:
                    running[-1].tree.signal(signal.Signals[f"SIG{entry.signal}"])
            elif entry.sleep:
                await self._recorder.until(lambda: False, entry.sleep)
            elif entry.wire:
                await self._wire(action, entry.wire, began)
            elif entry.shown:
                await self._shown(action, self._expand(entry.shown), logged)

    def _expand(self, text: str) -> str:
        return self._place.expand(text, prompt=self._prompt)

    async def _run(self, action: ProfileAction, entry: Entry, last: bool) -> None:
        argv = [self._expand(word) for word in self._profile.argv(entry.run or ())]
        program = await self._programs.launch(argv, action, pty=bool(entry.pty))
        if entry.pty or entry.background or (last and action != "start"):
            if action in ("start", "prompt"):
                self._front.append(program)
            return
        await self._await(action, f"{argv[0]} to exit", lambda: program.over)
        if code := program.tree.returncode:
            raise CaseStopped("inconclusive", f"A command of the profile's `{action}` exited with code {code}.")

    def _type(self, action: ProfileAction, keys: str) -> None:
        terminals = [program.terminal for program in self._programs.started if program.terminal]
        if not terminals:
            raise CaseStopped("inconclusive", f"The profile's `{action}` types keys before any terminal is open.")
        terminals[-1].type(keys)

    async def _wire(self, action: ProfileAction, method: str, began: int) -> None:
        def done() -> bool:
            calls = [call for call in self._recorder.history.calls(method) if call.at.line > began]
            return any(call.answer or not call.is_request for call in calls)

        await self._await(action, method, done)

    async def _shown(self, action: ProfileAction, pattern: str, logged: dict[Program, int]) -> None:
        def done() -> bool:
            texts = (p.text if p.terminal else p.text[logged.get(p, 0) :] for p in self._programs.started)
            return any(re.search(pattern, ESCAPES.sub("", text)) for text in texts)

        written = pattern.replace(self._prompt or "{prompt}", "{prompt}")
        await self._await(action, f"the client to show {written!r}", done)

    async def _await(self, action: ProfileAction, what: str, done: Callable[[], object]) -> None:
        if not await self.expect(done, "the profile", self._settings.startup_timeout if action == "start" else None):
            raise CaseStopped("inconclusive", f"The profile's `{action}` waited in vain for {what}.")

    async def expect(self, done: Callable[[], object], awaited: Awaited, seconds: float | None = None) -> bool:
        """Wait for what a working client does. The wait is cut short if it exits or was offered another version."""
        recorder, seconds = self._recorder, seconds or self._settings.timeout

        def refusing() -> bool:
            return any(map(unsupported_version, recorder.history.connections.values()))

        def over() -> object:
            return done() or self._programs.gone

        if await recorder.until(lambda: over() or refusing(), seconds) and not over():
            await recorder.until(over, seconds := self.show_wait)
        recorder.poll()
        if done():
            return True
        recorder.add(Wait(awaited, seconds, met=False, starved=recorder.starved))
        return False
