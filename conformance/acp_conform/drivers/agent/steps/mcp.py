"""The MCP servers that the harness names to an agent, and the steps that concern them."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from ....history.model import QUIET_WINDOW
from ....protocol import tables
from ....scenario import agent_steps as steps
from ....trace import new_marker
from ....trace.records import McpElicited, McpRequest
from ...process import argv_of
from ..case import Case, Inconclusive, NotApplicable
from ..tracers import mcp_server
from ..tracers.web import MCP_PATH

REDIRECT_WAIT = 1.0
LISTING_WAIT = 2.0
_GIVE_SERVER = "Put `open: {mcp: true}` before this step."


async def server(case: Case, kind: bool | str) -> dict[str, Any]:
    if kind == "http":
        headers = [{"name": "X-API-Key", "value": case.tracers.plant_secret("headers")}]
        return {"type": "http", "name": "conformance", "url": await case.sites.url() + MCP_PATH, "headers": headers}
    # In the workspace, where a server that the agent has put in a sandbox can write too.
    case.mcp_log = case.agent.place.workspace / f".{new_marker()}.log"
    awkward = [{"name": mcp_server.AWKWARD, "value": "1"}] if kind == "awkward" else []
    return {
        "name": "conformance v1.2" if awkward else "conformance",
        "command": sys.executable,
        "args": ["-P", "-S", mcp_server.__file__, str(case.mcp_log), mcp_server.ARGUMENT],
        "env": [{"name": mcp_server.VARIABLE, "value": case.tracers.plant_secret("env")}, *awkward],
    } | ({"type": "stdio"} if case.v2 or kind == "typed" else {})


async def wait_for_mcp(case: Case, _: steps.Wait) -> None:
    log, recorder, tracers = case.mcp_log, case.recorder, case.tracers
    if not tracers.secrets:
        raise Inconclusive("The scenario waits for an MCP server that it has not given the agent.", _GIVE_SERVER)
    if log:
        await recorder.until(lambda: _entries(log, "method"), case.settings.stop_wait, "mcp_server")
        if _entries(log, "method") and not _has_listed(log):
            # An agent that is still connecting is given time to list the tools, and then to take them in.
            await recorder.until(lambda: _has_listed(log), LISTING_WAIT)
            await recorder.watch(QUIET_WINDOW)
        for request in _entries(log, "method")[:10]:
            recorder.add(McpRequest(str(request["method"])[:80], request.get("env"), request.get("args")))
    elif await recorder.until(lambda: tracers.has_seen("site"), case.grace):
        await recorder.until(lambda: case.sites.followed, REDIRECT_WAIT)
    for argv in filter(None, map(argv_of, case.process.tree.members())):
        tracers.spot(" ".join(argv), "command line", program=Path(argv[0]).name[:80])


async def do_elicit(case: Case, step: steps.Elicit) -> None:
    """Have the stdio server ask the user a question, answer it if it comes, and record what the server is told."""
    log = case.mcp_log
    if log is None:
        raise Inconclusive(
            "The scenario wants a question from an MCP server that it has not given the agent.", _GIVE_SERVER
        )
    await case.recorder.until(lambda: _entries(log, "method"), case.grace)
    if not any(request.get("answers") for request in _entries(log, "method")):
        raise NotApplicable("The agent takes no questions from an MCP server.")
    case.elicitation, number = step.answer, len(case.history.records(McpElicited)) + 1
    Path(f"{log}.{number}").touch()

    def told() -> list[dict[str, Any]]:
        return [entry for entry in _entries(log, "answered") if entry["answered"] == number]

    await case.until(told, case.grace)
    if not told():
        raise NotApplicable("The agent left the MCP server's question unanswered.")
    case.recorder.add(McpElicited(mcp_server.question(number), told()[0].get("action")))


def _has_listed(log: Path) -> bool:
    return any(request["method"] == "tools/list" for request in _entries(log, "method"))


def _entries(log: Path, key: str) -> list[dict[str, Any]]:
    with contextlib.suppress(OSError, ValueError):
        entries = tables([json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]])
        return [entry for entry in entries if key in entry]
    return []
