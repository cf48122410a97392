"""The steps that try the handshake and the wire with what a client seldom sends."""

import re
from typing import Any

from ...history.capabilities import supports
from ...protocol import VERSIONS, dig, tables
from ...protocol.sentinels import PING, UNKNOWN_TAG
from ...trace import new_marker
from ..recorder import CaseStopped
from . import handshake
from .case import Case
from .sessions import Step, ask


async def initialize(case: Case, step: Step) -> None:
    """Start a process and send `initialize`, with none of what usually follows it."""
    await case.launch()
    link, settings = case.link, case.settings
    case.reusable = False
    link.note("handshake")
    params = handshake.initialize_params(settings.protocol)
    if "version" in step:  # nobody knows which shape that version will have
        params = handshake.initialize_params(1) | handshake.initialize_params(2) | {"protocolVersion": step["version"]}
    calls = []
    if "after" in step:
        calls.append(link.request(step["after"], {"cwd": str(case.agent.place.workspace), "mcpServers": []}))
    calls.append(link.request("initialize", params))
    if not await case.recorder.until(lambda: any(call.answer for call in calls) or link.gone, settings.startup_timeout):
        raise handshake.NotReady(f"the agent answered nothing within {settings.startup_timeout:g} s")
    # The client has broken the protocol, so the first of these is not owed in the way that other responses are.
    await case.recorder.until(lambda: calls[0].answer or link.gone, settings.timeout, "early_request")


async def take_offer(case: Case, _: Step) -> None:
    """Ask a new process for the version that the last one answered with. The warm-up has asked for the run's own."""
    version = dig(handshake.greeting_of(case.link), "protocolVersion")
    if version in VERSIONS and version != case.settings.protocol:
        await case.launch()
        case.reusable = False
        call = case.link.request("initialize", handshake.initialize_params(version))
        await case.recorder.until(lambda: call.answer or case.link.gone, case.settings.startup_timeout)


async def try_undeclared(case: Case, _: Step) -> None:
    """Ask for what the agent did not advertise. The client is in the wrong, so no response is demanded."""
    case.require_stdin()
    case.reusable = False
    session = {"sessionId": await case.session(None), "cwd": str(case.folders[case.current]), "mcpServers": []}
    for feature in undeclared(handshake.greeting_of(case.link)):
        await _try(case, f"session/{feature}", session if feature == "load" else {})


def undeclared(greeting: Any) -> list[str]:
    return [feature for feature in ("list", "load") if not supports(greeting, feature)]


async def _try(case: Case, method: str, params: Any) -> None:
    call = case.link.request(method, params)
    if not await case.recorder.until(lambda: call.answer or case.link.gone, case.settings.stop_wait) or case.link.gone:
        raise CaseStopped("not_applicable", f"The agent does not answer {method}, which it did not advertise.")


async def authenticate(case: Case, method: str) -> None:
    """A real login may wait for a person, so no response is demanded. With --live it might change the user's own."""
    if tables(dig(handshake.greeting_of(case.link), "authMethods")) and not case.settings.live:
        case.require_stdin()
        case.reusable = False
        call = case.link.request("auth/login" if case.settings.protocol >= 2 else "authenticate", {"methodId": method})
        await case.recorder.until(lambda: call.answer or case.link.gone, case.settings.timeout)


async def logout(case: Case, _: Step) -> None:
    case.reusable = False
    await ask(case, "auth/logout" if case.settings.protocol >= 2 else "logout", {})


async def send(case: Case, message: Step) -> None:
    """Send a message as it is written, and wait for the response if it is a request."""
    case.link.send({"jsonrpc": "2.0", **await _expand(case, message)})
    if "id" in message and isinstance(message.get("method"), str) and not case.link.closed:
        case.recorder.check_limit()
        await case.link.answered(case.link.connection.calls[-1], case.settings.timeout)


async def _expand(case: Case, value: Any) -> Any:
    """`{session}` or `{session:NAME}` stands for a session's id; `{workspace}` and `{home}` for those folders."""
    if isinstance(value, dict):
        return {key: await _expand(case, item) for key, item in value.items()}
    if isinstance(value, list):
        return [await _expand(case, item) for item in value]
    if isinstance(value, str):
        match = re.fullmatch(r"\{session(?::(.+))?\}", value)
        return await case.session(match[1]) if match else case.agent.place.expand(value)
    return value


async def garbage(case: Case, text: str) -> None:
    case.require_stdin()
    case.reusable = False
    case.link.note("garbage", **{"from": "client"}, reason="the scenario sent it on purpose", text=text[:400])
    case.link.write(text.encode(errors="replace") + b"\n")


async def ping(case: Case, _: Step) -> None:
    """Learn that the agent has read all that came before. If it is gone, the steps that follow would only blame it."""
    case.require_stdin()
    call = case.link.request(PING, {})
    await case.recorder.until(lambda: call.answer or case.link.gone, case.settings.stop_wait)
    if case.link.gone:
        raise CaseStopped


async def withdraw(case: Case, step: Step) -> None:
    case.link.notify("$/cancel_request", {"requestId": case.played(step.get("turn")).turn.prompt.id})


async def resend(case: Case, step: Step) -> None:
    await ask(case, "session/prompt", case.played(step.get("turn")).turn.prompt.params)


async def accepted(case: Case) -> None:
    """v2 answers a prompt when it is inserted, however long its work is held."""
    turn = case.played().turn
    await case.recorder.until(
        lambda: turn.prompt.answer or case.link.gone, case.settings.stop_wait, "accepted", turn=turn.marker
    )


async def instruct(case: Case, step: Step) -> None:
    """Ask for a session that has a system prompt. A refusal ends the case only if the session has a name."""
    case.require_stdin()
    mode, folder = step.get("mode", "append"), case.folder(None)
    text = {"type": "text", "text": f"Answer briefly. This instruction is number {new_marker()}."}
    content = [text, {"type": UNKNOWN_TAG}] if step.get("unknown_block") else [text]
    prompt = {"mode": UNKNOWN_TAG if mode == "unknown" else mode, "content": content}
    call = case.link.request("session/new", {"cwd": str(folder), "mcpServers": [], "systemPrompt": prompt})
    # A slow start is not a missing response, so this wait is not recorded as one.
    await case.recorder.until(lambda: call.answer or case.link.gone, case.settings.startup_timeout)
    if call.answer is None:
        raise CaseStopped("inconclusive", "The agent did not answer a session/new that has a system prompt.")
    if name := step.get("session"):
        if isinstance(id := dig(call.result, "sessionId"), str):
            case.sessions[name], case.folders[name], case.current = id, folder, name
            return
        if not any(made.result for made in case.link.connection.named("session/new")):
            await case.session(None)  # the control: a session with no system prompt
            raise CaseStopped
        raise CaseStopped("not_applicable", "The agent refuses a second session.")
