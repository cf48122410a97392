"""The MCP servers that the harness names to an agent, and the steps that concern them."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from ...protocol import tables
from ...trace import new_marker
from ..process import argv_of
from ..recorder import CaseStopped
from . import mcp_server
from .case import Case
from .endings import GRACE
from .sites import MCP_PATH

REDIRECT_WAIT = 1.0


async def server(case: Case, kind: Any) -> dict[str, Any]:
    case.reusable = False
    if kind == "http":
        headers = [{"name": "X-API-Key", "value": case.lookout.plant_secret("headers")}]
        return {"type": "http", "name": "conformance", "url": await case.sites.url() + MCP_PATH, "headers": headers}
    # In the workspace, where a server that the agent has put in a sandbox can write too.
    case.mcp_log = case.agent.place.workspace / f".{new_marker()}.log"
    return {
        "name": "conformance",
        "command": sys.executable,
        "args": ["-P", "-S", mcp_server.__file__, str(case.mcp_log), mcp_server.ARGUMENT],
        "env": [{"name": mcp_server.VARIABLE, "value": case.lookout.plant_secret("env")}],
    } | ({"type": "stdio"} if case.settings.protocol >= 2 else {})


async def await_contact(case: Case) -> None:
    log, recorder, lookout = case.mcp_log, case.recorder, case.lookout
    if not lookout.secrets:
        raise CaseStopped("inconclusive", "The scenario waits for an MCP server that it has not given the agent.")
    if log:
        await recorder.until(lambda: _entries(log, "method"), case.settings.stop_wait, "mcp_server")
        for request in _entries(log, "method")[:10]:
            facts = {key: request.get(key) for key in ("env", "args")}
            recorder.note("mcp", event="request", method=str(request["method"])[:80], **facts)
    elif await recorder.until(lambda: lookout.has_seen("site"), min(case.settings.stop_wait, GRACE)):
        await recorder.until(lambda: case.sites.followed, REDIRECT_WAIT)
    for argv in filter(None, map(argv_of, case.link.tree.members())):
        lookout.spot(" ".join(argv), "command line", lookout.secrets, program=Path(argv[0]).name[:80])


async def elicit(case: Case, answer: str) -> None:
    """Have the stdio server ask the user a question, answer it if it comes, and record what the server is told."""
    log, seconds = case.mcp_log, min(case.settings.stop_wait, GRACE)
    if log is None:
        raise CaseStopped(
            "inconclusive", "The scenario wants a question from an MCP server that it has not given the agent."
        )
    await case.recorder.until(lambda: _entries(log, "method"), seconds)
    if not any(request.get("answers") for request in _entries(log, "method")):
        raise CaseStopped("not_applicable", "The agent takes no questions from an MCP server.")
    case.elicitation, number = answer, len(case.history.noted("mcp", event="elicited")) + 1
    Path(f"{log}.{number}").touch()

    def told() -> list[dict[str, Any]]:
        return [entry for entry in _entries(log, "answered") if entry["answered"] == number]

    await case.recorder.until(lambda: told() or case.link.gone, seconds)
    if not told():
        raise CaseStopped("not_applicable", "The agent left the MCP server's question unanswered.")
    case.recorder.note("mcp", event="elicited", question=mcp_server.question(number), action=told()[0].get("action"))


def _entries(log: Path, key: str) -> list[dict[str, Any]]:
    with contextlib.suppress(OSError, ValueError):
        entries = tables([json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]])
        return [entry for entry in entries if key in entry]
    return []
