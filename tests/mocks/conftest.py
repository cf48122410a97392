"""Talks raw JSON-RPC to a mock: a real process, as a user's own test would, or a thread that tries a script."""

import contextlib
import json
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import pytest

import support
from acp_conform.mock_agents.player import script
from acp_conform.mock_agents.player.agent import MockAgent
from acp_conform.mock_agents.player.turn import Turn
from acp_conform.mock_agents.player.wire import Wire
from acp_conform.trace.io import wire_line

Message = dict[str, Any]


class Peer:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.heard: list[Message] = []
        self._ids = 0

    def send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def output(self) -> Iterator[bytes]:
        return self.process.stdout

    def until(self, wanted: Callable[[Message], object]) -> Message | None:
        """Read up to a message; None at the end of the output."""
        for line in self.output():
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

    def session(self, version: int = 1, login: bool = False) -> str:
        self.call("initialize", protocolVersion=version, info={"name": "test", "version": "0"})
        if login:
            self.call("authenticate" if version == 1 else "auth/login", methodId="mock-login")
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


class QueueWire(Wire):
    """Queues in place of the pipes. `lines` is the trace."""

    def __init__(self) -> None:
        super().__init__(None)
        self.lines: list[Message] = []
        self.inbox, self.outbox = queue.SimpleQueue(), queue.SimpleQueue()

    def incoming(self):
        for data in iter(self.inbox.get, None):
            self.lines.append(line := wire_line("client", data))
            yield line

    def write(self, *pieces):
        if not self._open:
            threading.Event().wait()  # a thread cannot be killed, so a script that never ends is parked
        with self._writing:
            for data in b"".join(pieces).splitlines():
                self.lines.append(wire_line("agent", data))
                self.outbox.put(data)

    def close(self):
        self._open = False
        self.inbox.put(None)
        self.outbox.put(None)

    def exit(self, code):
        self.close()
        self.write()


class ThreadPeer(Peer):
    def __init__(self, wire: QueueWire) -> None:
        super().__init__(None)
        self.wire = wire

    def send(self, **message: Any) -> None:
        self.wire.inbox.put(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def output(self):
        yield from iter(self.wire.outbox.get, None)
        self.wire.outbox.put(None)  # the end, for the next reader too


@pytest.fixture
def start_in_process(monkeypatch) -> Iterator[Callable[[str], ThreadPeer]]:
    """Plays a built-in mock in a thread, with its pauses cut short."""
    monkeypatch.setattr(Turn, "_sleep", lambda _, seconds: time.sleep(min(seconds, 0.01)))
    wire = QueueWire()

    def launch(name: str) -> ThreadPeer:
        threading.Thread(target=MockAgent(script.load(name, {}), wire).serve, daemon=True).start()
        return ThreadPeer(wire)

    yield launch
    wire.close()
