"""Plays the steps that a script has for one call of a method."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .script import Script
from .session import Session
from .tracers import Tracers
from .turn import Abandon, Request, Turn

Answer = Callable[[dict[str, Any] | None], None]
"""Sends a response, given as `{"result": ...}` or `{"error": ...}`. With None, the mock's usual one."""


class MethodCall(Turn):
    def __init__(
        self, session: Session, method: str, request: Request, script: Script, tracers: Tracers, answer: Answer
    ) -> None:
        super().__init__(session, request, script.methods[method], script.settings, None, tracers)
        self._is_replay = script.is_replay
        self._answering: list[Answer] = [answer]
        """Empty once the call has its answer, since the first one counts."""

    def run(self) -> None:
        with contextlib.suppress(Abandon):
            self._play(self._steps)
            self._respond(None)
        if self._answering:
            self._complain(text := "The script has a session/cancel here, which the client did not send.")
            self._fail(text)

    def _respond(self, response: dict[str, Any] | None) -> None:
        if self._answering:
            self._answering.pop()(response)

    def _result(self, result: Any) -> None:
        self._respond({"result": result})

    def _finish(self, ending: dict[str, Any]) -> None:
        self._respond({"error": ending["error"]} if "error" in ending else {"result": ending})

    def _request(self, method: str, params: dict[str, Any] | None = None, id: int | str | None = None) -> None:
        path, cwd = Path(str((params or {}).get("path"))), Path(self.session.cwd)
        is_inside = cwd.is_absolute() and path.is_absolute() and path.resolve().is_relative_to(cwd.resolve())
        if self._is_replay and method.startswith("fs/") and not is_inside:
            self._complain(f"The recording's {method} is left out, since its path is outside the workspace.")
        else:
            super()._request(method, params, id)
