"""Carries out a profile's actions: commands, keys and signals, and the waits between them."""

import re
import signal
from collections.abc import Callable

from ...history.client.display import ESCAPES
from ...history.client.view import unsupported_version
from ..environment import Surroundings
from ..recorder import CaseStopped, Recorder
from .manual import Act, Manual
from .patience import Patience
from .programs import Program, Programs


class User:
    def __init__(self, manual: Manual, place: Surroundings, recorder: Recorder, programs: Programs) -> None:
        self.patience = Patience(recorder, programs.processes)
        self._manual, self._place, self._recorder, self._programs = manual, place, recorder, programs
        self._settings = place.target.settings
        self._front: list[Program] = []
        """The programs that a signal may be meant for."""
        self._prompt = ""

    async def look(self) -> None:
        if self._manual.status:
            argv = [self._place.expand(word) for word in self._manual.words(self._manual.status)]
            await self._programs.ask_status(argv, self._settings.timeout)

    async def do(self, action: str, prompt: str | None = None) -> None:
        self._prompt = prompt or self._prompt
        acts, began = self._manual.actions[action], len(self._recorder.lines)
        logged = {program: len(program.text) for program in self._programs.started}
        for index, act in enumerate(acts):
            if "run" in act:
                await self._run(action, act, last=index == len(acts) - 1)
            elif "type" in act:
                self._type(action, self._expand(act["type"]))
            elif "signal" in act:
                for program in [program for program in self._front if program.tree.returncode is None][-1:]:
                    program.tree.signal(signal.Signals[f"SIG{act['signal']}"])
            elif "sleep" in act:
                await self._recorder.until(lambda: False, act["sleep"])
            elif "wire" in act:
                await self._wire(action, act["wire"], began)
            else:
                await self._shown(action, self._expand(act["shown"]), logged)

    def _expand(self, text: str) -> str:
        return self._place.expand(text, prompt=self._prompt)

    async def _run(self, action: str, act: Act, last: bool) -> None:
        argv = [self._expand(word) for word in self._manual.words(act["run"])]
        program = await self._programs.launch(argv, action, pty=act.get("pty", False))
        if act.get("pty") or act.get("background") or (last and action != "start"):
            if action in ("start", "prompt"):
                self._front.append(program)
            return
        await self._await(action, f"{argv[0]} to exit", lambda: program.over)
        if code := program.tree.returncode:
            raise CaseStopped("inconclusive", f"A command of the profile's `{action}` exited with code {code}.")

    def _type(self, action: str, keys: str) -> None:
        terminals = [program.terminal for program in self._programs.started if program.terminal]
        if not terminals:
            raise CaseStopped("inconclusive", f"The profile's `{action}` types keys before any terminal is open.")
        terminals[-1].type(keys)

    async def _wire(self, action: str, method: str, began: int) -> None:
        def done() -> bool:
            calls = [call for call in self._recorder.history.calls(method) if call.at.line > began]
            return any(call.answer or not call.is_request for call in calls)

        await self._await(action, method, done)

    async def _shown(self, action: str, pattern: str, logged: dict[Program, int]) -> None:
        def done() -> bool:
            texts = (p.text if p.terminal else p.text[logged.get(p, 0) :] for p in self._programs.started)
            return any(re.search(pattern, ESCAPES.sub("", text)) for text in texts)

        await self._await(
            action, f"the client to show {pattern.replace(self._prompt or '{prompt}', '{prompt}')!r}", done
        )

    async def _await(self, action: str, what: str, done: Callable[[], object]) -> None:
        if not await self.expect(done, "the profile", self._settings.startup_timeout if action == "start" else None):
            raise CaseStopped("inconclusive", f"The profile's `{action}` waited in vain for {what}.")

    async def expect(self, done: Callable[[], object], awaited: str, seconds: float | None = None) -> bool:
        """Wait for what a working client does. One that has exited, or was offered another version, may never."""
        history, seconds = self._recorder.history, seconds or self._settings.timeout

        def refusing() -> bool:
            return any(map(unsupported_version, history.connections.values()))

        def over() -> object:
            return done() or self._programs.gone

        if await self.patience.until(lambda: over() or refusing(), seconds) and not over():
            await self.patience.until(over, seconds := self._manual.show_wait)
        self._recorder.poll()
        if done():
            return True
        self._recorder.note("wait", **{"for": awaited}, seconds=seconds, met=False, starved=self.patience.starved)
        return False
