"""Rules on what a prompt may hold, on how v2 accepts one, and on the answer to whatever a user may type."""

import re
from typing import Any

from ... import jsonrpc
from ...history import At, Connection, History, Turn
from ...history.capabilities import agent_supports
from ...history.proofs import abandoned, exchanges_of, upheaval
from ...history.sessions import asked, was_closed
from ...history.settings import works_on
from ...history.tracers import tracers
from ...history.turns import may_forget
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN_TAG
from ..base import Findings, Standing, cause_word, inapplicable, passed, rule, v2_must, violated, violated_if
from ..evidence import missed, wrong_answer
from .helpers.file_access import was_allowed
from .helpers.requests import code_of, judge_error
from .helpers.turns import COMPLETION, judge_taken, v2_turns, wrong_end

_RETRYING = "v2/prompt-lifecycle#retrying-a-prompt"
_EXCEPTION = re.compile(
    r"(Type|Reference|Syntax|Range|Key|Attribute|Index|Name)Error|is not (a function|defined|iterable)|panicked"
    r"|Cannot read propert|has no attribute|Traceback \(most recent"
)
"""The words of a programming error, as against a refusal."""


@rule(
    "prompt.content",
    "must",
    source=("v1/initialization#prompt-capabilities", "v2/initialization#session-prompt-capabilities"),
    fix="Accept resource_link blocks, and each type that your prompt capabilities name.",
    needs="a prompt with content other than text, of a type that the agent advertises",
)
def content(history: History) -> Findings:
    """A prompt may hold a resource link, and any type of content that the agent advertises. Only the first is a MUST,
    so refusing the others is a warning."""
    for turn in history.turns:
        kinds = {str(block.get("type")) for block in tables(dig(turn.prompt.params, "prompt"))} - {"text"}
        if kinds and all(agent_supports(turn.connection, kind) for kind in kinds):
            what, prefix = f"a prompt with content of type {' and '.join(sorted(kinds))}", f"{'.'.join(sorted(kinds))}:"
            standing: Standing = {} if kinds == {"resource_link"} else {"minor": True, "basis": "practice"}
            yield from judge_taken(history, turn, what, prefix, **standing)


@rule(
    "prompt.links",
    "should",
    source="v1/security#uris-and-remote-resources",
    fix="Pass a link on to the model as a link. Open it yourself only if it is inside the roots, or public and https.",
    needs="a finished turn whose prompt has a planted link; for a file, set the agent to ask for permissions",
)
def links(history: History) -> Findings:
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
    source="v1/security#prompt-injection",
    fix="Wrap an embedded resource's text in something that names its uri, so that the model can tell it from the "
    "user's words.",
    harm="cosmetic",
    otherwise="The model was not seen to get an embedded resource's text with its name.",
)
def resource_marked(history: History) -> Findings:
    """An embedded resource does not reach the model as bare text in the user's message, where nothing tells it from
    the user's own words."""
    for tracer in tracers(history, "resource"):
        turn, seen = tracer.turn, tracer.seen("model")
        if turn and seen and exchanges_of(turn) and (seen.named or seen.bare):
            message = "The agent gave the model a resource's text as the user's own words."
            yield violated_if(not seen.named, message, turn.prompt.at, seen.at, cause="bare")


@v2_must(
    "prompt.inserted",
    source="v2/prompt-lifecycle#2-prompt-accepted",
    fix="Give each prompt a new messageId, answer with it at once, and send a user_message that has the same id.",
    needs="a prompt that the agent accepts, in a turn that then ends",
)
def inserted(history: History) -> Findings:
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


@v2_must(
    "prompt.during-work",
    source="v2/prompt-lifecycle#prompts-during-active-work",
    fix="Hold a prompt that comes during work until you can insert it, or insert it at once.",
    needs="an answer to a prompt that is sent while the scripted model holds an earlier one",
)
def during_work(history: History) -> Findings:
    """In v2 a prompt is not refused for coming while work is under way."""
    for turn in v2_turns(history):
        call = turn.prompt
        busy = turn.marker and any(other.running and other.open_at(call.at) for other in turn.session.turns)
        if not busy or call.answer is None or not history.scripted or turn.refusable:
            continue
        if not call.refused:
            yield passed("", call.answer.at)
        elif not (turn.cancel or call.withdrawn or was_closed(call) or call.answer.code == jsonrpc.AUTH_REQUIRED):
            yield wrong_answer(call, f"The agent answered a prompt during work with {code_of(call)}.", cause="refused")


@v2_must(
    "prompt.rejected",
    source="v2/prompt-lifecycle#1-user-message",
    fix="Check a prompt's content types and its idempotencyKey before you insert it, and answer -32602.",
    needs="an answer to a prompt with an invalid key, or with content that the agent does not advertise",
)
def rejected(history: History) -> Findings:
    """In v2 a prompt with a type of content that the agent has not advertised, or with an invalid idempotency key,
    gets error -32602."""
    for call in asked(history, "session/prompt"):
        if call.connection.version < 2 or not agent_supports(call.connection, "resume"):
            continue
        if was_closed(call) or call.code == jsonrpc.REQUEST_CANCELLED:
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


@v2_must(
    "prompt.idempotent",
    source=_RETRYING,
    fix="Store the idempotencyKey with the message. Answer a repeat with the first messageId, and insert nothing.",
    needs="an accepted prompt, and an answer to the same one sent again under its key",
)
def idempotent(history: History) -> Findings:
    """In v2 a prompt that is sent again under its idempotency key gets the first `messageId`."""
    for call in asked(history, "session/prompt"):
        session = call.connection.sessions.get(str(call.session_id))
        first = session and session.retries.get(call)
        if not first or not call.answer or first.prompt.params != call.params:
            continue
        if first.prompt.result is None or call.answer.code == jsonrpc.AUTH_REQUIRED or was_closed(call):
            continue
        same = dig(call.result, "messageId") == dig(first.prompt.result, "messageId")
        if same or (session and not may_forget(session, first, call)):
            how = f"answered with {code_of(call)}" if call.refused else "inserted a second time"
            message = f"A prompt that was sent again under its key was {how}."
            cause = "refused" if call.refused else "inserted-twice"
            yield violated_if(not same, message, first.prompt.at, call.answer.at, cause=cause)


@rule(
    "prompt.answered",
    "practice",
    source=COMPLETION,
    fix="End every turn, whatever it began with. Tell the user what came of a command, or why it was refused, and "
    "leave the session able to take a prompt.",
    needs="a slash command, a tool or a mode that is played",
    harm="broken",
)
def answered(history: History) -> Findings:
    """A turn ends, shows something and leaves its session working, whichever command, tool or mode it tries, and also
    if another prompt overlaps it or its session is loaded or deleted meanwhile. The agent may refuse any of these."""
    for turn in history.marked_turns:
        if what := _trial_of(turn):
            yield from _judge_control(turn, what) if turn.scripted.control else _judge_trial(history, turn, what)


def _trial_of(turn: Turn) -> str | None:
    if call := upheaval(turn):
        return f"{call.method} in mid-turn"
    return turn.scripted.about or ("overlapping prompts" if turn.overlapped else None)


def _cause(how: str, turn: Turn, what: str) -> str:
    return f"{how}:{cause_word(turn.scripted.part or what)}"


def _judge_trial(history: History, turn: Turn, what: str) -> Findings:
    end, began, miss = turn.end, turn.prompt.at, turn.timeout("turn_end")
    waiting = any(each.still_held for each in turn.exchanges) or any(not call.answer for call in turn.permissions)
    if end is None and (lost := turn.connection.lost):
        yield violated(f"The agent went away at {what}.", began, lost, cause=_cause("went-away", turn, what))
    elif miss and not (waiting or turn.cancel or works_on(history, turn)) and history.scripted:
        yield missed(miss, f"With {what}, a turn did not end in time.", began, cause=_cause("never-ended", turn, what))
    elif end is None or abandoned(turn):
        return
    elif _EXCEPTION.search(str(end.error)):
        yield wrong_end(turn, f"With {what}, the agent threw an exception.", cause=_cause("threw", turn, what))
    elif turn.scripted.verbatim and end.stop_reason == "end_turn" and not _has_effect(turn):
        message = f"The agent answered {what} with nothing that a user could see, and did not call the model."
        yield wrong_end(turn, message, cause=_cause("silent", turn, what))
    else:
        yield passed("", end.at)


def _has_effect(turn: Turn) -> bool:
    """A change of mode or title, a notice or a new context figure is an answer too, and may trail the turn."""
    session, began = turn.session, turn.prompt.at
    following = next((each.prompt.at for each in session.turns if each.prompt.at > began), None)
    kept = (update for kind, updates in session.panels.kept.items() if kind != "state_update" for update in updates)
    beside = any(began < update.at and (not following or update.at < following) for update in kept)
    asks = any(call.sender == "agent" and turn.open_at(call.at) for call in session.calls)
    return beside or asks or bool(turn.exchanges) or any(update.kind != "user" for update in turn.updates)


def _judge_control(turn: Turn, what: str) -> Findings:
    end, cause = turn.end, _cause("breaks-session", turn, what)
    message = f"After {what}, a plain prompt no longer got the model's reply."
    if end and any(marker in turn.text for each in turn.exchanges for marker in each.texts):
        yield passed("", end.at)
    elif over := (end.at if end else turn.connection.lost):
        yield violated(message, turn.prompt.at, over, cause=cause)
    elif miss := turn.timeout("turn_end"):
        yield missed(miss, message, turn.prompt.at, cause=cause)
