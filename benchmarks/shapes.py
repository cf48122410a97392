"""Measures whether `check` stays linear on long traces of many shapes. Each shape grows another part of a history."""

import itertools
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .measuring import TOOL, Figure, cost_of
from .messages import ALLOW, INITIALIZE, chunk, update

LINES = 10_000
"""Of the smaller trace. It is long enough for the start of Python not to hide a quadratic cost."""
Lines = list[tuple[str, dict[str, Any]]]
"""Each message with its sender, or else `harness` and one of its own records."""
REJECT = {"optionId": "reject", "name": "Reject", "kind": "reject_once"}
OFFER = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True}
HELLO = ("agent", chunk("Hello. "))
CANCEL = ("client", {"method": "session/cancel", "params": {"sessionId": "s"}})
PLACE = {"cwd": "/work", "mcpServers": []}


def _exchange(asker: str, id: object, method: str, result: object, *during: Lines, **params: Any) -> Lines:
    """A request about the session, what passes while it is open, and its answer."""
    request = {"id": id, "method": method, "params": {"sessionId": "s", **params}}
    answerer = "agent" if asker == "client" else "client"
    return [(asker, request), *itertools.chain(*during), (answerer, {"id": id, "result": result})]


def _turn(id: int, *work: Lines, session: str = "s", stop: str = "end_turn", tokens: int | None = None) -> Lines:
    usage = {} if tokens is None else {"usage": dict.fromkeys(("inputTokens", "outputTokens", "totalTokens"), tokens)}
    prompt = [{"type": "text", "text": f"Task {id}."}]
    return _exchange(
        "client", id, "session/prompt", {"stopReason": stop, **usage}, *work, sessionId=session, prompt=prompt
    )


def _new_session(id: str) -> Lines:
    return [
        ("client", {"id": id, "method": "session/new", "params": PLACE}),
        ("agent", {"id": id, "result": {"sessionId": id}}),
    ]


HANDSHAKE: Lines = [
    ("client", INITIALIZE | {"params": {"protocolVersion": 1, "clientCapabilities": OFFER}}),
    ("agent", {"id": 0, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}),
]


def _session(n: int) -> Lines:
    return [*_new_session(f"s{n}"), *_turn(n, [("agent", chunk("Hello. ", f"s{n}"))], session=f"s{n}")]


def _announce(n: int, **fields: Any) -> Lines:
    return [("agent", update("tool_call", toolCallId=f"call{n}", title="Build", kind="execute", **fields))]


def _tool(n: int, *during: Lines, status: str = "completed") -> Lines:
    ended = ("agent", update("tool_call_update", toolCallId=f"call{n}", status=status))
    return [*_announce(n), *itertools.chain(*during), ended]


def _permission(n: int) -> Lines:
    choice = {"outcome": {"outcome": "selected", "optionId": ("allow", "reject")[n % 2]}}
    params = {"toolCall": {"toolCallId": f"call{n}"}, "options": [ALLOW, REJECT]}
    return _tool(n, _exchange("agent", n, "session/request_permission", choice, **params), status="failed")


def _error(n: int) -> Lines:
    return [*_turn(n, _announce(n))[:-1], ("agent", {"id": n, "error": {"code": -32603, "message": "It broke."}})]


def _files(n: int) -> Lines:
    read = _exchange("agent", 2 * n, "fs/read_text_file", {"content": "old"}, path=f"/work/{n}")
    return _turn(n, read, _exchange("agent", 2 * n + 1, "fs/write_text_file", {}, path=f"/work/{n}", content="new"))


def _terminal(n: int) -> Lines:
    id = f"terminal{n}"
    return _turn(
        n,
        _exchange("agent", 3 * n, "terminal/create", {"terminalId": id}, command="make"),
        _announce(n, status="completed", content=[{"type": "terminal", "terminalId": id}]),
        _exchange("agent", 3 * n + 1, "terminal/output", {"output": "Done.", "truncated": False}, terminalId=id),
        _exchange("agent", 3 * n + 2, "terminal/release", {}, terminalId=id),
    )


def _mode(n: int) -> Lines:
    news = (
        update("current_mode_update", currentModeId="code"),
        update("plan", entries=[]),
        update("usage_update", used=n, size=1_000_000),
    )
    setting = _exchange("client", -n, "session/set_mode", {}, modeId="code")
    return [*setting, *_turn(n, [("agent", each) for each in news])]


def _scripted_turn(n: int, session: str, sent: dict[str, Any]) -> Lines:
    """The model reads a file, and replies. `sent` holds the conversation's messages by id, and gains this turn's."""
    prompt, file, reply, tracer = f"mk{3 * n:08x}", f"/work/mk{3 * n + 1:08x}", f"mk{3 * n + 2:08x}", f"tr{n:012x}"
    id, arguments = f"call_{n:08}", {"path": file}

    def model(event: str, round: int, **fields: Any) -> tuple[str, dict[str, Any]]:
        return "harness", {"kind": "provider", "event": event, "turn": prompt, "request": 2 * n + round, **fields}

    def asks(round: int, parts: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        sent.update(parts)
        stored = {"model": "m", "instructions": "i", "tools": "t", "messages": list(sent)}
        quoted = {"user": [each["text"] for each in sent.values() if each["text"].startswith("mk")], "assistant": []}
        new = {"i": "Help.", "t": ["read"], **dict(list(sent.items())[-2:])}
        return model("request", round, dialect="chat", stream=True, quoted=quoted, stored=stored | {"parts": new})

    call = {"role": "assistant", "text": "", "calls": [{"id": id, "name": "read", "arguments": json.dumps(arguments)}]}
    result = {"role": "user", "text": "", "results": [{"id": id, "text": tracer}]}
    shown = update("tool_call", toolCallId=id, title="Read", status="completed", rawInput=arguments, rawOutput=tracer)
    shown["params"]["sessionId"] = session
    work = [
        asks(0, {prompt: {"role": "user", "text": prompt}}),
        model("call", 0, id=id, name="read", file="read", path=file, arguments=arguments, returns=[tracer]),
        model("done", 0, outcome="tool_calls"),
        ("agent", shown),
        asks(1, {id: call, tracer: result}),
        model("text", 1, markers=[reply], text=f"It is {reply}. "),
        model("done", 1, outcome="stop"),
        ("agent", chunk(f"It is {reply}. ", session)),
    ]
    sent[reply] = {"role": "assistant", "text": f"It is {reply}. "}
    blocks = [{"type": "text", "text": prompt}]
    turn = _exchange("client", n, "session/prompt", {"stopReason": "end_turn"}, work, sessionId=session, prompt=blocks)
    return [("harness", {"kind": "turn", "marker": prompt}), *turn]


def _scripted(n: int, turns: int = 10) -> Lines:
    """A conversation with the scripted model, which is loaded again before its last turn."""
    session, sent = f"s{n}", dict[str, Any]()
    *earlier, last = (_scripted_turn(n * turns + each, session, sent) for each in range(turns))
    replay: Lines = []
    for turn in earlier:
        said = chunk(turn[0][1]["marker"], session)
        said["params"]["update"]["sessionUpdate"] = "user_message_chunk"
        replay += [("agent", said), *(line for line in turn if line[1].get("method") == "session/update")]
    load = _exchange("client", -n, "session/load", {}, replay, sessionId=session, **PLACE)
    return [*_new_session(session), *itertools.chain(*earlier), *load, *last]


class Shape(NamedTuple):
    part: Callable[[int], Lines]
    """What is repeated, with numbers from 1."""
    in_one_turn: bool = False
    lines: int = LINES


SHAPES = {
    "sessions": Shape(_session),
    "processes": Shape(lambda n: [*HANDSHAKE, *_session(n)]),
    "turns": Shape(lambda n: _turn(n, [HELLO], _tool(n), tokens=7)),
    "tool calls in one turn": Shape(_tool, in_one_turn=True),
    "permissions in one turn": Shape(_permission, in_one_turn=True),
    "turns with a permission": Shape(lambda n: _turn(n, _permission(n))),
    "turns with findings": Shape(lambda n: [*_turn(n, _announce(n), [CANCEL], stop="cancelled", tokens=0), HELLO]),
    "turns that fail": Shape(_error),
    "turns under one id": Shape(lambda _: _turn(1, [HELLO])),
    "unanswered turns": Shape(lambda n: _turn(n, [HELLO, CANCEL])[:-1]),
    "file requests": Shape(_files),
    "terminals": Shape(_terminal),
    "loads": Shape(lambda n: [*_turn(n, [HELLO]), *_exchange("client", -n, "session/load", {}, [HELLO], **PLACE)]),
    "mode changes": Shape(_mode),
    "scripted conversations": Shape(_scripted),
    "long chunks": Shape(lambda _: [("agent", chunk("ten bytes " * 1000))], in_one_turn=True, lines=LINES // 5),
}


def _write(path: Path, shape: Shape, parts: int) -> None:
    prompt, answer = ([line] if shape.in_one_turn else [] for line in _turn(1))
    body = itertools.chain.from_iterable(map(shape.part, range(1, parts + 1)))
    conn = 0
    with open(path, "w") as file:
        for number, (side, message) in enumerate(itertools.chain(HANDSHAKE, _new_session("s"), prompt, body, answer)):
            conn += message.get("method") == "initialize"
            record = {"t": number / 1000, "from": side, "conn": conn, "message": {"jsonrpc": "2.0", **message}}
            print(json.dumps({"t": record["t"], **message} if side == "harness" else record), file=file)


def _cpu(folder: Path, shape: Shape, parts: int) -> float:
    _write(folder / "trace.jsonl", shape, parts)
    return cost_of([*TOOL, "check", "trace.jsonl"], folder).cpu


def growth(folder: Path) -> Iterator[Figure]:
    ratios = {}
    for name, shape in SHAPES.items():
        parts = shape.lines // len(shape.part(1))
        small, large = _cpu(folder, shape, parts), _cpu(folder, shape, 10 * parts)
        ratios[name] = large / small
        print(f"{name}: {large / small:.1f} times ({large:.2f} s against {small:.2f} s)", file=sys.stderr)
    worst = max(ratios, key=ratios.__getitem__)
    yield Figure(
        f"`check` at ten times the size, on {len(SHAPES)} shapes of trace",
        "12 times the CPU",
        f"{min(ratios.values()):.1f} to {ratios[worst]:.1f} times; the most on {worst}",
        ratios[worst] <= 12,
    )
