"""Measures of the parts that handle messages one by one: `check`, `mock` and `record`."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .measuring import TOOL, Cost, Figure, cost_of
from .messages import ALLOW, INITIALIZE, chunk, update

MESSAGES = 300_000
ROUNDS = 3
STARTS = 9
CHUNKS = 5_000
SDK_AGENT = """
import asyncio, acp
class Agent:
    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=1)
asyncio.run(acp.run_agent(Agent()))
"""
LOADS = """
import json, sys, time
lines = open(sys.argv[1]).readlines()
began = time.process_time()
for line in lines:
    json.loads(line)
print(time.process_time() - began)
"""


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def _conversation() -> Iterator[tuple[str, dict[str, Any]]]:
    """One endless session. A turn is 100 chunks, two tool calls and a permission, and every fifth is cancelled."""
    yield "client", INITIALIZE
    yield "agent", {"id": 0, "result": {"protocolVersion": 1}}
    for turn in itertools.count(1):
        prompt = {"sessionId": "s", "prompt": [{"type": "text", "text": "Go on."}]}
        yield "client", {"id": turn, "method": "session/prompt", "params": prompt}
        for id in (f"{turn}a", f"{turn}b"):
            yield from (("agent", chunk(f"word {number} ")) for number in range(50))
            yield "agent", update("tool_call", toolCallId=id, title="Run the tests", rawInput={"command": "make"})
            if id.endswith("b"):
                asking = {"sessionId": "s", "toolCall": {"toolCallId": id}, "options": [ALLOW]}
                yield "agent", {"id": turn, "method": "session/request_permission", "params": asking}
                yield "client", {"id": turn, "result": {"outcome": {"outcome": "selected", "optionId": "allow"}}}
            for status in ("in_progress", "completed"):
                yield "agent", update("tool_call_update", toolCallId=id, status=status)
        if turn % 5 == 0:
            yield "client", {"method": "session/cancel", "params": {"sessionId": "s"}}
        yield "agent", {"id": turn, "result": {"stopReason": "end_turn" if turn % 5 else "cancelled"}}


def _check(folder: Path, count: int) -> tuple[Cost, float]:
    """The best of a few rounds, and the best time of `json.loads` beside it."""
    with open(folder / "trace.jsonl", "w") as file:
        for number, (side, message) in enumerate(_conversation(), 1):
            print(json.dumps({"t": number / 100, "from": side, "message": {"jsonrpc": "2.0", **message}}), file=file)
            if number >= count and "stopReason" in message.get("result", {}):
                break  # a trace that stops in mid-turn is inconclusive
    costs, loads = [], []
    for _ in range(ROUNDS):
        costs.append(cost_of([*TOOL, "check", "trace.jsonl"], folder, codes=[0]))
        loads.append(float(subprocess.check_output([sys.executable, "-c", LOADS, "trace.jsonl"], cwd=folder)))
    return min(costs, key=lambda cost: cost.cpu), min(loads)


def check(folder: Path) -> Iterator[Figure]:
    (tenth, _), (whole, loads) = _check(folder, MESSAGES // 10), _check(folder, MESSAGES)
    yield Figure(
        f"`check` on {MESSAGES:,} messages against `json.loads` of the same lines",
        "5 times, under 500 MB",
        f"{whole.cpu / loads:.1f} times ({whole.cpu:.2f} s against {loads:.2f} s of CPU), {whole.megabytes:.0f} MB",
        whole.cpu <= 5 * loads and whole.megabytes < 500,
    )
    yield Figure(
        "`check` on that trace against a tenth of it",
        "10 times",
        f"{whole.cpu / tenth.cpu:.1f} times ({tenth.cpu:.2f} s for the tenth)",
        whole.cpu <= 10 * tenth.cpu,
    )


def _round_trips(command: Sequence[str], line: bytes, count: int) -> list[float]:
    """How long each of these lines takes to be answered. The first time includes the start."""
    times = [time.perf_counter()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        for _ in range(count):
            process.stdin.write(line)
            process.stdin.flush()
            if "error" in json.loads(process.stdout.readline()):
                sys.exit(f"{command} answered with an error")
            times.append(time.perf_counter())
    return [later - earlier for earlier, later in itertools.pairwise(times)]


def mock(_: Path) -> Iterator[Figure]:
    commands = ([*TOOL, "mock", "cooperative"], [sys.executable, "-c", SDK_AGENT])
    rounds = [[_round_trips(command, _line(INITIALIZE), 1)[0] for command in commands] for _ in range(STARTS)]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    yield Figure(
        "A mock's spawn to its `initialize` reply, against a minimal agent on the Python SDK",
        "a quarter",
        f"{ours / theirs:.2f} ({ours * 1000:.0f} ms against {theirs * 1000:.0f} ms)",
        ours <= theirs / 4,
    )


def record(folder: Path) -> Iterator[Figure]:
    """Each chunk is echoed before the next is sent, so none hides behind another. It passes the tap twice."""
    tapped = [*TOOL, "record", "--trace", str(folder / "trace.jsonl"), "--", "cat"]
    direct, through = (_round_trips(command, _line(chunk("word ")), CHUNKS)[1:] for command in (["cat"], tapped))
    added = (statistics.mean(through) - statistics.mean(direct)) / 2
    yield Figure("What `record` adds to a streamed message", "under 1 ms", f"{added * 1000:.3f} ms", added < 0.001)
