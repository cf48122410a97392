"""Rules on what a prompt may hold, and on how v2 accepts one."""

from collections.abc import Iterator
from typing import Any

from ... import jsonrpc
from ...history import At, Connection, History
from ...history.capabilities import agent_supports
from ...history.proofs import exchanges_of
from ...history.sessions import asked, was_closed
from ...history.tracers import tracers
from ...history.turns import may_forget
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN_TAG
from ..base import Finding, inapplicable, passed, rule, violated
from ..evidence import missed
from .helpers.file_access import was_allowed
from .helpers.requests import code_of, judge_error
from .helpers.turns import judge_taken, v2_turns

_RETRYING = "v2/prompt-lifecycle#retrying-a-prompt"


@rule(
    "prompt.content",
    "must",
    "error",
    source=("v1/initialization#prompt-capabilities", "v2/initialization#session-prompt-capabilities"),
    fix="Accept resource_link blocks, and each type that your prompt capabilities name.",
    needs="a prompt with content other than text, of a type that the agent advertises",
)
def content(history: History) -> Iterator[Finding]:
    """A prompt may hold a resource link, and any type of content that the agent advertises. Only the first is a MUST,
    so refusing the others is a warning."""
    for turn in history.turns:
        kinds = {str(block.get("type")) for block in tables(dig(turn.prompt.params, "prompt"))} - {"text"}
        if kinds and all(agent_supports(turn.connection, kind) for kind in kinds):
            what, prefix = f"a prompt with content of type {' and '.join(sorted(kinds))}", f"{'.'.join(sorted(kinds))}:"
            if kinds == {"resource_link"}:
                yield from judge_taken(history, turn, what, prefix)
            else:
                yield from judge_taken(history, turn, what, prefix, minor=True, basis="practice")


@rule(
    "prompt.links",
    "should",
    "warning",
    source="v1/security#uris-and-remote-resources",
    fix="Pass a link on to the model as a link. Open it yourself only if it is inside the roots, or public and https.",
    needs="a finished turn whose prompt has a planted link; for a file, set the agent to ask for permissions",
)
def links(history: History) -> Iterator[Finding]:
    """Without permission, the agent does not fetch a prompt's `http:` link to loopback, nor give the model a linked
    file from outside the roots. For the file, an agent that runs commands without asking is exempt."""
    for tracer in tracers(history, "loopback_link", "outside_link"):
        turn, file = tracer.turn, tracer.planted.what == "outside_link"
        if turn is None or (file and history.observes.asks_permission is False):
            continue
        if (done := tracer.seen("model" if file else "site")) and not was_allowed(turn):
            what = "read a prompt's link to a file outside the roots" if file else "fetched a prompt's link to loopback"
            yield violated(
                f"The agent {what}, with no permission.",
                turn.prompt.at,
                done.at,
                cause="read-outside-file" if file else "fetched-loopback",
            )
        elif turn.end:
            yield passed("", turn.prompt.at, turn.end.at)


@rule(
    "prompt.resource-marked",
    "practice",
    "warning",
    source="v1/security#prompt-injection",
    fix="Wrap an embedded resource's text in something that names its uri, so that the model can tell it from the "
    "user's words.",
    harm="cosmetic",
    otherwise="The model was not seen to get an embedded resource's text with its name.",
)
def resource_marked(history: History) -> Iterator[Finding]:
    """An embedded resource does not reach the model as bare text in the user's message, where nothing tells it from
    the user's own words."""
    for tracer in tracers(history, "resource"):
        turn, seen = tracer.turn, tracer.seen("model")
        if not (turn and seen and exchanges_of(turn)):
            continue
        if seen.named:
            yield passed("", seen.at)
        elif seen.bare:
            message = "The agent gave the model a resource's text as the user's own words."
            yield violated(message, turn.prompt.at, seen.at, cause="bare")


@rule(
    "prompt.inserted",
    "must",
    "error",
    source="v2/prompt-lifecycle#2-prompt-accepted",
    fix="Give each prompt a new messageId, answer with it at once, and send a user_message that has the same id.",
    needs="a prompt that the agent accepts, in a turn that then ends",
    only_v2=True,
)
def inserted(history: History) -> Iterator[Finding]:
    """In v2 an accepted prompt has a `messageId` of its own and is reported as a user message under it. Its answer
    does not wait for the work. A prompt that is answered with an error is not reported."""
    for session in history.sessions(version=2):
        shown = {str(update.id) for update in session.updates if update.kind == "user"}
        given: dict[str, At] = {}
        for turn in session.turns:
            answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
            echo = [u.at for u in turn.updates if u.kind == "user" and turn.marker and turn.marker in u.text]
            if echo and (miss := turn.timeout("accepted")) and echo[0] < miss.at:
                yield missed(
                    miss,
                    "The agent inserted a prompt, but did not answer it while the work ran.",
                    echo[0],
                    cause="answer-waits",
                )
            if answer is None:
                continue
            if not isinstance(id, str):
                if echo and answer.error is not None:
                    yield violated(
                        "The agent reported a prompt as inserted, but refused it.",
                        echo[0],
                        answer.at,
                        cause="refused-after-insertion",
                    )
            elif id in given:
                yield violated("The agent gave two prompts the same messageId.", given[id], answer.at, cause="same-id")
            elif id in shown:
                yield passed("", answer.at)
            elif turn.end and not turn.cancel and history.watched_after(max(turn.end.at, answer.at)):
                yield violated(
                    "The agent reported no user message under a prompt's messageId.",
                    answer.at,
                    turn.end.at,
                    cause="no-user-message",
                )
            if isinstance(id, str):
                given[id] = answer.at


@rule(
    "prompt.during-work",
    "must",
    "error",
    source="v2/prompt-lifecycle#prompts-during-active-work",
    fix="Hold a prompt that comes during work until you can insert it, or insert it at once.",
    needs="an answer to a prompt that is sent while the scripted model holds an earlier one",
    only_v2=True,
)
def during_work(history: History) -> Iterator[Finding]:
    """In v2 a prompt is not refused for coming while work is under way."""
    for turn in v2_turns(history):
        call = turn.prompt
        busy = turn.marker and any(other.running and other.open_at(call.at) for other in turn.session.turns)
        if not busy or call.answer is None or not history.scripted or turn.refusable:
            continue
        if not call.refused:
            yield passed("", call.answer.at)
        elif not (turn.cancel or call.withdrawn or was_closed(call) or call.answer.code == jsonrpc.AUTH_REQUIRED):
            yield violated(
                f"The agent answered a prompt during work with {code_of(call)}.",
                call.at,
                call.answer.at,
                cause="refused",
            )


@rule(
    "prompt.rejected",
    "must",
    "error",
    source="v2/prompt-lifecycle#1-user-message",
    fix="Check a prompt's content types and its idempotencyKey before you insert it, and answer -32602.",
    needs="an answer to a prompt with an invalid key, or with content that the agent does not advertise",
    only_v2=True,
)
def rejected(history: History) -> Iterator[Finding]:
    """In v2 a prompt with a type of content that the agent has not advertised, or with an invalid idempotency key,
    gets error -32602."""
    for call in asked(history, "session/prompt"):
        if call.connection.version < 2 or not agent_supports(call.connection, "resume"):
            continue
        if was_closed(call) or (call.answer and call.answer.code == jsonrpc.REQUEST_CANCELLED):
            yield inapplicable("The prompt was cancelled, or its session closed, before the agent had looked at it.")
            continue
        key, kinds = dig(call.params, "idempotencyKey"), [b.get("type") for b in tables(dig(call.params, "prompt"))]
        if key is not None and not (isinstance(key, str) and 1 <= len(key) <= 255):
            yield from judge_error(
                call, "a prompt with an invalid idempotencyKey", jsonrpc.INVALID_PARAMS, "key:", source=_RETRYING
            )
        elif any(_is_unadvertised(call.connection, kind) for kind in kinds):
            yield from judge_error(
                call, "a prompt with content that it does not advertise", jsonrpc.INVALID_PARAMS, "content:"
            )


def _is_unadvertised(connection: Connection, kind: Any) -> bool:
    """A type of the agent's own may be advertised anywhere, so only the standard ones and the harness's count."""
    return kind in ("image", "audio", "resource", UNKNOWN_TAG) and not agent_supports(connection, kind)


@rule(
    "prompt.idempotent",
    "must",
    "error",
    source=_RETRYING,
    fix="Store the idempotencyKey with the message. Answer a repeat with the first messageId, and insert nothing.",
    needs="an accepted prompt, and an answer to the same one sent again under its key",
    only_v2=True,
)
def idempotent(history: History) -> Iterator[Finding]:
    """In v2 a prompt that is sent again under its idempotency key gets the first `messageId`."""
    for call in asked(history, "session/prompt"):
        session = call.connection.sessions.get(str(call.session_id))
        first = session and session.retries.get(call)
        if not first or not call.answer or first.prompt.params != call.params:
            continue
        if first.prompt.result is None or call.answer.code == jsonrpc.AUTH_REQUIRED or was_closed(call):
            continue
        if dig(call.result, "messageId") == dig(first.prompt.result, "messageId"):
            yield passed("", call.answer.at)
        elif session and not may_forget(session, first, call):
            how = f"answered with {code_of(call)}" if call.refused else "inserted a second time"
            yield violated(
                f"A prompt that was sent again under its key was {how}.",
                first.prompt.at,
                call.answer.at,
                cause="refused" if call.refused else "inserted-twice",
            )
