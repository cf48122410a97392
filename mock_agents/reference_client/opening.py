"""The handshake, and the opening of a session."""

import contextlib
import os
from collections.abc import Collection
from dataclasses import dataclass

from .link import Link, LinkError, Message
from .workspace import CAPABILITIES

AUTH_REQUIRED = -32000
INFO = {"name": "acp-conform-reference-client", "version": "1"}


@dataclass(frozen=True)
class Options:
    agent: list[str]
    protocol: int
    stop_wait: float
    faults: Collection[str]
    workspace: str | None

    @property
    def place(self) -> Message:
        return {"cwd": os.path.abspath(self.workspace or "."), "mcpServers": []}


async def shake_hands(link: Link, options: Options) -> Message:
    version, faults = options.protocol, options.faults
    hello: Message = {"protocolVersion": version}
    if "anonymous" not in faults:
        hello["clientInfo" if version == 1 else "info"] = INFO
    understood: Message = {"elicitation": {"form": {}, "url": {}}}
    if version == 1:
        understood |= {"plan": {}, "subagents": {}, **(CAPABILITIES if options.workspace else {})}
    agent = await link.request(
        "initialize", hello | {"clientCapabilities" if version == 1 else "capabilities": understood}
    )
    if "any-login" in faults:
        for method in agent.get("authMethods", []):
            await link.request("authenticate", {"methodId": method["id"]})
    if agent.get("protocolVersion") != version and "any-version" not in faults:
        raise LinkError(f"The agent speaks protocol version {agent.get('protocolVersion')}, not {version}.")
    if "needs-load" in faults and not _loads(agent):
        raise LinkError("The agent cannot load sessions.")
    return agent


def _loads(agent: Message) -> bool:
    return agent["protocolVersion"] == 2 or bool(agent.get("agentCapabilities", {}).get("loadSession"))


async def restore(link: Link, options: Options, agent: Message, session: str) -> bool:
    if _loads(agent) or "assumes-load" in options.faults:
        with contextlib.suppress(LinkError):
            method = "session/load" if options.protocol == 1 else "session/resume"
            await link.request(method, {"sessionId": session, **options.place})
            return True
    return False


async def new_session(link: Link, options: Options, agent: Message) -> Message:
    """If the agent wants a login, the first method that it carries out itself is used."""
    try:
        return await link.request("session/new", options.place)
    except LinkError as error:
        methods = [method for method in agent.get("authMethods", []) if method.get("type", "agent") == "agent"]
        if error.code != AUTH_REQUIRED or not methods or "never-authenticates" in options.faults:
            raise
    method, key = ("authenticate", "id") if options.protocol == 1 else ("auth/login", "methodId")
    await link.request(method, {"methodId": methods[0][key]})
    return await link.request("session/new", options.place)
