"""What comes before the first prompt: `initialize`, authentication, the choice of provider, and a session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import __version__, jsonrpc
from ...history import Call
from ...protocol import dig, tables
from ..target import AgentTarget
from .process import AgentProcess

_PROVIDER_PATHS = {"openai": "/v1", "anthropic": ""}


class NotReady(Exception):
    """The agent did not get as far as a session. The message is for the user."""


def initialize_params(version: int, capabilities: dict[str, Any] | None) -> dict[str, Any]:
    """With None for the capabilities, their field is left out."""
    info = {"name": "acp-conform", "version": __version__}
    offered, about = ("capabilities", "info") if version >= 2 else ("clientCapabilities", "clientInfo")
    return {"protocolVersion": version, **({} if capabilities is None else {offered: capabilities}), about: info}


async def initialize(
    process: AgentProcess, target: AgentTarget, provider_url: str | None, capabilities: dict[str, Any] | None
) -> None:
    """Initialize the agent. With a URL, also point the providers that it lists at it."""
    settings = target.settings
    result = await ask(process, target, "initialize", initialize_params(settings.protocol, capabilities))
    spoken = dig(result, "protocolVersion")
    if spoken != settings.protocol:
        hint = f"; try --protocol {spoken}" if spoken in (1, 2) else ""
        raise NotReady(f"the agent does not speak ACP version {settings.protocol}: it answered {spoken!r:.40}{hint}")
    if spoken >= 2 and "info" not in result and "capabilities" not in result:
        raise NotReady(f"the agent does not speak ACP version {spoken}: it repeats the number in a version 1 answer")
    if method := settings.auth_method or target.profile.auth_method:
        await ask(process, target, "auth/login" if spoken >= 2 else "authenticate", {"methodId": method})
    if provider_url and dig(result.get("agentCapabilities") or result.get("capabilities"), "providers") is not None:
        await _redirect(process, target, provider_url)


async def _redirect(process: AgentProcess, target: AgentTarget, url: str) -> None:
    """A refusal is no fault here: the agent may still take its provider from the environment."""
    listing = process.request("providers/list", {})
    await process.answered(listing, target.settings.timeout)
    for provider in tables(dig(listing.result, "providers")):
        supported = provider.get("supported")
        kinds = [kind for kind in _PROVIDER_PATHS if isinstance(supported, list) and kind in supported]
        if kinds and isinstance(provider.get("providerId"), str):
            params = {
                "providerId": provider["providerId"],
                "apiType": kinds[0],
                "baseUrl": url + _PROVIDER_PATHS[kinds[0]],
                "headers": {"Authorization": "Bearer dummy"},
            }
            await process.answered(process.request("providers/set", params), target.settings.timeout)


async def new_session(
    process: AgentProcess, target: AgentTarget, cwd: Path, servers: Sequence[Any] = (), roots: Sequence[Path] = ()
) -> str:
    params = {"cwd": str(cwd), "mcpServers": list(servers)}
    params |= {"additionalDirectories": list(map(str, roots))} if roots else {}
    id = dig(await ask(process, target, "session/new", params), "sessionId")
    if not isinstance(id, str):
        raise NotReady("the agent answered session/new without a sessionId")
    return id


async def ask(process: AgentProcess, target: AgentTarget, method: str, params: Any) -> Any:
    seconds = target.settings.startup_timeout
    call = process.request(method, params)
    # A slow start is not a missing response, so this wait is not recorded as one.
    await process.recorder.until(lambda: call.answer or process.gone, seconds)
    if call.answer is None:
        raise NotReady(await _why_silent(process, method, seconds))
    if call.answer.error is not None:
        raise NotReady(why_refused(process, call))
    return call.result


def why_refused(process: AgentProcess, call: Call) -> str:
    assert call.answer
    said = f"{call.method} with error {call.answer.code!r:.20}: {dig(call.answer.error, 'message')!s:.300}"
    if call.answer.code != jsonrpc.AUTH_REQUIRED and call.method not in ("authenticate", "auth/login"):
        return f"the agent answered {said}{last_words(process)}"
    listed = tables(dig(process.initialize_result, "authMethods"))
    methods = [str(entry.get("id") or entry.get("methodId")) for entry in listed]
    choice = f"pass --auth-method with one of: {', '.join(methods)[:300]}; or " if methods else ""
    advice = f"{choice}give it a dummy key with --env NAME=VALUE or a profile"
    return f"the agent demands authentication: it answered {said}{last_words(process)}\nTo go on, {advice}."


async def _why_silent(process: AgentProcess, method: str, seconds: float) -> str:
    if process.gone:
        problem = f"the agent {await how_gone(process)} before it answered {method}"
    else:
        problem = f"the agent did not answer {method} within {seconds:g} s (--startup-timeout)"
    if any(flaw.kind == "framing" for flaw in process.recorder.history.flaws):
        problem += "; what it wrote to stdout is not JSON-RPC, so it may need an option to speak ACP"
    return problem + last_words(process)


async def how_gone(process: AgentProcess) -> str:
    await process.recorder.until(process.tree.exited.is_set, 1)
    code = process.tree.returncode
    if code is None:
        return "closed its stdout"
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def last_words(process: AgentProcess) -> str:
    """The end of the agent's stderr, to append to a message. Empty if it wrote nothing there."""
    lines = process.stderr.tail.strip().splitlines()[-15:]
    return "\nIts stderr ends with:\n" + "\n".join(f"  {line}" for line in lines) if lines else ""
