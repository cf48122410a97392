"""Serves the reference client as a page on a loopback port. The page posts commands, and is sent each change."""

import argparse
import asyncio
import html
import json
import os
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

import h11

from ..reference_client.__main__ import fault_list
from ..reference_client.client import Client
from ..reference_client.modes import BOLD
from ..reference_client.opening import Options
from ..reference_client.reply import UNFINISHED

PAGE = Path(__file__).with_name("page.html")


def paragraphs(client: Client, options: Options) -> Iterator[str]:
    """The conversation as HTML. A running turn or tool call has no word, only a class, as in most web clients."""

    def plain(text: str, kind: str = "") -> str:
        return f'<p class="{kind}">{html.escape(text)}</p>'

    for reply in client.replies:
        yield plain(reply.prompt, "prompt")
        text = html.escape(reply.text)
        yield "<p>" + (text if "plain-text" in options.faults else BOLD.sub(r"<b>\1</b>", text)) + "</p>"
        for call in reply.tools.calls.values():
            yield plain(call["title"], "tool running" if call["status"] in UNFINISHED else "tool")
        if client.workspace:
            yield from (plain(client.workspace.output(id)) for id in reply.tools.terminals.values())
        yield plain("", "spinner") if reply.state in ("running", "stopping") else plain(reply.state_line())
    yield from map(plain, [*client.session_state.lines(), *client.permissions.lines(), *client.forms.lines()])


class Site:
    def __init__(self, options: Options, port: int) -> None:
        self.client = Client(options, attended=True, changed=self._send_conversation)
        self.quitting = asyncio.Event()
        self._options, self._origin = options, f"http://127.0.0.1:{port}"
        self._listeners: list[asyncio.StreamWriter] = []
        self._commands: dict[str, Callable[[], object]] = {
            "/stop": self.client.stop,
            "/model": self.client.stop,  # a model belongs to a turn, so changing it stops the turn
            "/force-stop": self.client.force_stop,
            "/allow": lambda: self.client.answer("allow"),
            "/reject": lambda: self.client.answer("reject"),
            "/accept": self.client.forms.accept,
            "/delete": self.client.delete,
            "/quit": self.quitting.set,
        }

    def _send_conversation(self) -> None:
        event = f"data: {json.dumps(''.join(paragraphs(self.client, self._options)))}\n\n".encode()
        self._listeners = [listener for listener in self._listeners if not listener.is_closing()]
        for listener in self._listeners:
            listener.write(event)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not (received := await read_request(reader)):
            writer.close()
            return
        request, body = received
        path, from_page = request.target.decode(), (b"origin", self._origin.encode()) in request.headers
        if path == "/events":
            writer.write(head("200 OK", "text/event-stream"))
            self._listeners.append(writer)
        else:
            writer.write(self._answer(path, body, from_page))
            writer.close()
        self._send_conversation()

    def _answer(self, path: str, body: str, from_page: bool) -> bytes:
        if path == "/":
            return head("200 OK") + PAGE.read_bytes()
        if not from_page or path not in ("/prompt", *self._commands):
            return head("404 Not Found")
        if path == "/prompt":
            self.client.prompt(body)
        else:
            self._commands[path]()
        return head("200 OK")


def head(status: str, kind: str = "text/html") -> bytes:
    return f"HTTP/1.0 {status}\r\nContent-Type: {kind}; charset=utf-8\r\n\r\n".encode()


async def read_request(reader: asyncio.StreamReader) -> tuple[h11.Request, str] | None:
    """None for a connection that a browser opened in advance, and never used."""
    connection, request, body = h11.Connection(h11.SERVER), None, b""
    while not isinstance(event := connection.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
        if isinstance(event, h11.Request):
            request = event
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            connection.receive_data(await reader.read(1 << 16))
    return (request, body.decode(errors="replace")) if request else None


async def serve(options: Options, port: int) -> None:
    site = Site(options, port)
    await asyncio.start_server(site.serve, "127.0.0.1", port)
    print(f"Open http://127.0.0.1:{port}/", flush=True)
    await site.quitting.wait()
    await site.client.close()
    os._exit(0)  # asyncio would kill the agent on the way out, and so hide the fault that leaks it


def main() -> None:
    parser = argparse.ArgumentParser("python -m acp_conform.mock_agents.reference_web", description=__doc__)
    faults = os.environ.get("REFERENCE_FAULTS", "")
    parser.add_argument("--faults", default=faults, type=fault_list, metavar="A,B", help="the reference client's")
    parser.add_argument("--protocol", type=int, choices=(1, 2), default=1)
    parser.add_argument("--stop-wait", type=float, default=3, metavar="SECONDS", help="how long a stop waits")
    parser.add_argument("--workspace", metavar="FOLDER", help="let the agent use files and run commands here, unasked")
    parser.add_argument("--agent", required=True, type=shlex.split, metavar="COMMAND")
    parser.add_argument("--port", required=True, type=int)
    given = parser.parse_args()
    asyncio.run(serve(Options(given.agent, given.protocol, given.stop_wait, given.faults, given.workspace), given.port))


if __name__ == "__main__":
    main()
