"""Three faces for the one client: a one-shot command, a terminal program and a server."""

import asyncio
import json
import os
import re
import signal
import sys
import termios
import tty

from .client import Client
from .opening import Options

KEYS = "Esc stops, Ctrl-K forces a stop, Ctrl-T changes model, Ctrl-W closes, Ctrl-X deletes the session, Ctrl-D quits"
BOLD = re.compile(r"\*\*(.+?)\*\*")


async def one_shot(options: Options, prompt: str) -> int:
    """Print a log of one turn. SIGINT stops it."""
    printed = 0
    lines: list[str] = []

    def show() -> None:
        nonlocal printed, lines
        print(reply.text[printed:], end="", flush=True)
        now = [*reply.lines(), reply.state_line()]
        for line in now:
            if line not in lines:
                print(f"\n{line}", flush=True)
        printed, lines = len(reply.text), now

    client = Client(options, attended=False, changed=show)
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, client.stop)
    reply = client.prompt(prompt)
    await reply.over.wait()
    await client.close()
    return 0 if reply.state == "done" else 1


async def terminal(options: Options) -> int:
    """Redraw the whole conversation at every change."""
    typed = bytearray()
    quitting = asyncio.Event()

    def draw() -> None:
        lines = [KEYS]
        for reply in client.replies:
            text = reply.text if "plain-text" in options.faults else BOLD.sub("\x1b[1m\\1\x1b[0m", reply.text)
            outputs = map(client.workspace.output, reply.tools.terminals.values()) if client.workspace else ()
            lines += [f"> {reply.prompt}", text, *reply.lines(), *outputs, reply.state_line()]
        lines += [*client.session_state.lines(), *client.permissions.lines(), *client.forms.lines()]
        lines += [f"prompt: {typed.decode(errors='replace')}"]
        print("\x1b[H\x1b[2J" + "\n".join(lines), end="", flush=True)

    def submit() -> None:
        if typed:
            client.prompt(typed.decode(errors="replace"))
        typed.clear()

    def read_keys() -> None:
        for key in os.read(0, 1024) or b"\x04":
            if action := actions.get(bytes([key])):
                action()
            else:
                typed.append(key)
        draw()

    client = Client(options, attended=True, changed=draw)
    actions = {
        b"\n": submit,
        b"\r": submit,
        b"\x7f": typed.clear,
        b"\x1b": client.stop,
        b"\x0b": client.force_stop,
        b"\x14": client.stop,  # a model belongs to a turn, so changing it stops the turn
        b"\x19": lambda: client.answer("allow"),
        b"\x0e": lambda: client.answer("reject"),
        b"\x01": client.forms.accept,
        b"\x17": client.close_session,
        b"\x18": client.delete,
        b"\x04": quitting.set,
    }
    modes = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        asyncio.get_running_loop().add_reader(0, read_keys)
        draw()
        await quitting.wait()
        await client.close()
    finally:
        termios.tcsetattr(0, termios.TCSANOW, modes)
    return 0


async def server(options: Options, socket: str) -> int:
    """Take one command from each connection to a Unix socket, and answer it in JSON."""
    client = Client(options, attended=True)
    quitting = asyncio.Event()

    def obey(command: str, *words: str) -> object:
        match command:
            case "status":
                turn = client.replies[-1].status() if client.replies else {"state": "idle"}
                return turn | client.session_state.status()
            case "prompt":
                client.prompt(" ".join(words))
            case "stop" | "model":
                client.stop()
                return {"stop": "cancelled" if "stop-says-cancelled" in options.faults else "requested"}
            case "force-stop":
                client.force_stop()
            case "allow" | "reject":
                client.answer(command)
            case "quit":
                quitting.set()
        return {"ok": True}

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(json.dumps(obey(*json.loads(await reader.readline()))).encode() + b"\n")
        await writer.drain()
        writer.close()

    folder, name = os.path.split(os.path.abspath(socket))
    os.chdir(folder)  # a socket's path is limited to about 100 bytes
    async with await asyncio.start_unix_server(serve, name):
        print("listening", file=sys.stderr, flush=True)
        await quitting.wait()
    await client.close()
    return 0
