"""Talks raw JSON-RPC to a real process, as a user's own test would."""

import contextlib
import json
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import pytest

import support

Message = dict[str, Any]


class Peer:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.heard: list[Message] = []
        self._ids = 0

    def send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, wanted: Callable[[Message], object]) -> Message | None:
        """Read up to a message; None at the end of the output."""
        for line in self.process.stdout:
            self.heard.append(message := json.loads(line))
            if wanted(message):
                return message
        return None

    def ask(self, method: str, **params: Any) -> int:
        self._ids += 1
        self.send(id=self._ids, method=method, params=params)
        return self._ids

    def answer_to(self, id: int) -> Message | None:
        return self.until(lambda message: message.get("id") == id and "method" not in message)

    def call(self, method: str, **params: Any) -> Message:
        return self.answer_to(self.ask(method, **params))

    def session(self, version: int = 1) -> str:
        self.call("initialize", protocolVersion=version, info={"name": "test", "version": "0"})
        return self.call("session/new", cwd="/", mcpServers=[])["result"]["sessionId"]

    def prompt(self, session: str, text: str = "hello") -> int:
        return self.ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    def cancel(self, session: str) -> None:
        self.send(method="session/cancel", params={"sessionId": session})


@pytest.fixture
def start() -> Iterator[Callable[..., Peer]]:
    """`start("mock", NAME)` runs that command of acp-conform."""
    with contextlib.ExitStack() as stack:

        def launch(*arguments: object) -> Peer:
            command = [*support.COMMAND, *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            return Peer(process)

        yield launch
