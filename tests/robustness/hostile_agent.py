"""An agent that behaves until told not to. Usage: hostile_agent.py BEHAVIOUR start|warm-up|scenario

With `scenario`, it misbehaves on a prompt that holds the word "misbehave".
"""

import json
import os
import signal
import sys
import time

BEHAVIOUR, MOMENT = sys.argv[1:]
MEBIBYTE = 2**20


def write(data: bytes, stream: int = 1) -> None:
    while data:
        data = data[os.write(stream, data) :]


def line(**message: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n"


def chunk(text: str) -> bytes:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    return line(method="session/update", params={"sessionId": "s", "update": update})


def endlessly(data: bytes, stream: int = 1) -> None:
    while True:
        write(data, stream)


def silent() -> None:
    while sys.stdin.buffer.readline():
        pass


def deaf() -> None:
    """Ask for more answers than a pipe holds, and never read one."""
    write(b"".join(line(id=f"{n:0200}", method="_anything") for n in range(2000)))
    time.sleep(600)


def ignores_sigterm() -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    time.sleep(600)


def daemon() -> None:
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            ignores_sigterm()
        os._exit(0)
    os.wait()
    sys.exit(1)


def kills_its_parent() -> None:
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)


def locks_its_folders() -> None:
    os.makedirs(inner := os.path.expanduser("~/a/b"))
    os.chmod(os.path.dirname(inner), 0)
    sys.exit(1)


def many_values(count: int) -> bytes:
    return b'{"jsonrpc":"2.0","method":"_many","params":[' + b"{}," * count + b"{}]}\n"


BEHAVIOURS = {
    "silent": silent,
    "deaf": deaf,
    "binary": lambda: (write(bytes(range(256)) * 64 + b"\x1b[2J\n"), silent()),
    "endless-line": lambda: endlessly(b"x" * MEBIBYTE),
    "stdout-flood": lambda: endlessly(chunk("more " * 400) * 100),
    "tiny-line-flood": lambda: endlessly(b"y\n" * 4096),
    "blank-line-flood": lambda: endlessly(b"\n" * 4096),
    "wide-text-flood": lambda: endlessly(chunk("\N{PILE OF POO}" + "\N{LATIN SMALL LETTER E WITH ACUTE}" * 8_000_000)),
    "value-flood": lambda: endlessly(many_values(400_000)),
    "stderr-flood": lambda: endlessly(b"noise\n" * 100_000, 2),
    "deep-json": lambda: (write(b"[" * 1_000_000 + b"]" * 1_000_000 + b"\n"), silent()),
    "many-values": lambda: (write(many_values(5_000_000)), silent()),
    "ignores-sigterm": ignores_sigterm,
    "daemon": daemon,
    "kills-its-parent": kills_its_parent,
    "locks-its-folders": locks_its_folders,
}

if MOMENT == "start":
    BEHAVIOURS[BEHAVIOUR]()
while text := sys.stdin.buffer.readline():
    message = json.loads(text)
    if message.get("method") == "initialize":
        write(line(id=message["id"], result={"protocolVersion": 1}))
    elif message.get("method") == "session/new":
        write(line(id=message["id"], result={"sessionId": "s"}))
    elif message.get("method") == "session/prompt":
        if MOMENT == "warm-up" or b"misbehave" in text:
            BEHAVIOURS[BEHAVIOUR]()
        write(chunk("Hello.") + line(id=message["id"], result={"stopReason": "end_turn"}))
