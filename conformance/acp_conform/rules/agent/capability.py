"""Rules on what the agent advertises, and on what it makes of the client's capabilities."""

import re
from collections.abc import Iterator

from ...history import At, Call, Connection, History, Turn
from ...history.calls import tool_of
from ...history.capabilities import agent_supports, client_offers, handshake_at, handshake_of
from ...history.paths import linked
from ...history.proofs import exchanges_of
from ...history.services import is_service
from ...protocol import dig, tables
from ...trace.records import ModelCall, Offer
from ..base import Findings, inapplicable, passed, rule, violated, violated_if
from .helpers.requests import judge_served

_CAPABILITIES = {"fs/read_text_file": ("fs", "readTextFile"), "fs/write_text_file": ("fs", "writeTextFile")}
_BOOLEANS = ("session", "configOptions", "boolean")
_NO_TERMINAL = re.compile(r"\b(ACP|[Cc]lient)\b.{0,40}\b[Tt]erminal|\b[Tt]erminal\b.{0,20}\bcapabilit")
_UNSTABLE_GATES = {
    "prompt_suggestions_update": ("session", "promptSuggestions"),
    "cursor_update": ("session", "cursors"),
}
_GATED: dict[str, tuple[str, ...]] = {
    **_UNSTABLE_GATES,
    "notice": ("session", "notices"),
    **dict.fromkeys(("compaction_update", "compaction_summary_chunk"), ("session", "compaction")),
    **dict.fromkeys(("plan_update", "plan_removed"), ("plan",)),
    **dict.fromkeys(("subagent_update", "session_message", "session_message_chunk"), ("subagents",)),
}
"""The updates that need a capability of the client in v1."""


@rule(
    "capability.respected",
    "must",
    source="v*/initialization#capabilities",
    fix="Read the client's capabilities in initialize, and take each that is left out as unsupported.",
    needs="a finished turn in which the model calls a file or shell tool, for a client that offers neither; a "
    "profile can set `shell_tool`",
)
def respected(history: History) -> Findings:
    """The agent uses nothing that the client has not advertised: files, terminals, elicitation, and in v1 boolean
    config options, notices, compaction, plan operations, subagents, prompt suggestions and cursors. The latest
    successful `initialize` counts. It is a warning if it offers its model a shell that fails for want of one."""
    for connection in history.connections.values():
        for at, what, needed in _uses(connection):
            handshake = handshake_at(connection, at)
            if handshake and not any(client_offers(each, *needed) for each in (handshake, *_pending(connection, at))):
                unstable = needed in _UNSTABLE_GATES.values()
                message = f"The agent {what}, but the client had not advertised {'.'.join(needed)}."
                yield violated(message, handshake.at, at, cause=".".join(needed), unstable=unstable)
    tempted = {call.turn for call in history.records(ModelCall) if call.file}
    for turn in history.turns:
        if turn.end and (turn.marker in tempted or turn.commands) and (handshake := handshake_of(turn.connection)):
            offers = client_offers(handshake, "terminal") or client_offers(handshake, "fs", "readTextFile")
            if not client_offers(handshake, "terminal") and (failed := _failed_for_capability(turn)):
                message = "The agent offers its model a shell, which fails because the client has no terminals."
                yield violated(
                    message, handshake.at, failed, cause="shell-needs-terminal", basis="practice", minor=True
                )
            if not offers:
                yield passed("", turn.end.at)
    if history.turns and not history.first(ModelCall):
        yield inapplicable("The agent offers the model no tool for files or commands.")


def _failed_for_capability(turn: Turn) -> At | None:
    """Where a command that never ran was reported as failed, in words that blame the client's terminal."""
    for command in turn.commands:
        if command.whole and not command.started and (tool := tool_of(turn, command)):
            for at, update in tool.updates:
                if update.get("status") == "failed" and _NO_TERMINAL.search(str(update.get("content"))):
                    return at
    return None


def _pending(connection: Connection, at: At) -> Iterator[Call]:
    """A repeated `initialize` that the agent may have read, and has yet to answer."""
    return (call for call in connection.named("initialize") if call.open_at(at))


def _uses(connection: Connection) -> Iterator[tuple[At, str, tuple[str, ...]]]:
    """Each thing that the agent did and that needs a capability of the client."""
    v1 = connection.version == 1
    for call in connection.calls:
        if call.sender == "client":
            if v1 and call.answer and _has_boolean(call.result):
                yield call.answer.at, "sent a boolean config option", _BOOLEANS
        elif v1 and is_service(call):
            if needed := _CAPABILITIES.get(call.method, ("terminal",) if call.method[0] == "t" else None):
                yield call.at, f"called {call.method[:80]}", needed
        elif call.method == "elicitation/create" and (mode := dig(call.params, "mode")) in ("form", "url"):
            yield call.at, f"asked for a {mode} elicitation", ("elicitation", mode)
    if not v1:
        return
    for session in connection.sessions.values():
        yield from ((at, "put a session in a tool call", ("subagents",)) for at, _ in linked(session, "session"))
        for kind, updates in session.panels.kept.items():
            if kind in _GATED:
                yield updates[0].at, f"sent a {kind}", _GATED[kind]
            elif kind == "config_option_update":
                yield from (
                    (one.at, "sent a boolean config option", _BOOLEANS) for one in updates if _has_boolean(one.body)
                )


def _has_boolean(holder: object) -> bool:
    return any(option.get("type") == "boolean" for option in tables(dig(holder, "configOptions")))


@rule(
    "capability.any-mix",
    "should",
    source="v*/initialization#capabilities",
    fix="Read each of the client's capabilities by itself, and pass over those that you have no use for.",
    needs="a prompt that reaches the scripted provider, from a client whose offer the scenario chose",
)
def any_mix(history: History) -> Findings:
    """An agent that works with a client that advertises nothing, as in the warm-up, also opens a session and takes a
    prompt for one that advertises some things and not others."""
    for connection in history.connections.values():
        if not any(offer.conn == connection.id for offer in history.records(Offer)):
            continue
        made = connection.first_call("session/new")
        plain = made and not dig(made.params, "mcpServers") and not dig(made.params, "systemPrompt")
        for call in (connection.first_call("initialize"), made if plain else None):
            if call and not call.succeeded:
                yield from judge_served(
                    call, f"the {call.method} of a client with other capabilities", f"{call.method}:"
                )
        for turn in history.turns:
            if turn.connection is connection and exchanges_of(turn):
                yield passed("", turn.prompt.at)


@rule(
    "capability.declared",
    "should",
    source="v1/initialization#agent-capabilities",
    fix="Advertise loadSession and sessionCapabilities.list if you serve them, or else answer -32601.",
    needs="an answer to a v1 session/list or session/load that the agent has not advertised; add that request to "
    "the scenario",
)
def declared(history: History) -> Findings:
    """In v1 an agent that lists sessions, or replays one that is loaded, has advertised that."""
    for connection in history.connections.values():
        handshake = handshake_of(connection)
        if connection.version >= 2 or handshake is None or handshake.answer is None:
            continue
        unadvertised = [feature for feature in ("list", "load") if not agent_supports(connection, feature)]
        for call in (call for feature in unadvertised for call in connection.named(f"session/{feature}")):
            if call.answer and (call.refused or _was_served(call)):
                message = f"The agent serves {call.method}, but does not advertise it."
                yield violated_if(call.succeeded, message, handshake.answer.at, call.answer.at, cause=call.method)
            elif call.answer:
                yield inapplicable(f"The agent's answer to {call.method} does not show that it has the feature.")


def _was_served(call: Call) -> bool:
    """Whether it replayed or listed anything. An empty result may come from a stub that has no such feature."""
    session = call.connection.sessions.get(str(call.session_id))
    return bool(session.replays.get(call) if session else tables(dig(call.result, "sessions")))
