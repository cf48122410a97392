"""Judges whether a turn was taken up, and whether it came out whole."""

import re
from collections.abc import Iterator
from typing import Unpack

from .... import jsonrpc
from ....history import At, Exchange, History, Turn
from ....history.calls import tool_of
from ....history.conversation import authors
from ....history.proofs import exchanges_of, failure_of, interrupted, unplayed, was_refused
from ....history.sessions import activity_at, was_closed
from ....history.settings import works_on
from ....protocol import dig
from ....trace import MARKER
from ....trace.records import ReplyDone
from ...base import Finding, Findings, Standing, cause_word, inapplicable, needs_model, passed, unproven, violated
from ...evidence import missed, went_away

COMPLETION = ("v1/prompt-turn#4-check-for-completion", "v2/prompt-lifecycle#4-report-completion")
_NO_SCRIPT = "Nothing shows what the turn should have said. Point the agent at the scripted provider."
_NO_SESSION = re.compile(r"\bsession\W+(not found|does not exist)|\b(unknown|no such) session\b(?! \w)", re.IGNORECASE)
NEVER_ENDED: Standing = {"basis": "must", "source": COMPLETION}
"""An agent may stop a turn at any point and in any way, but it must say that the turn is over."""


def end_word(turn: Turn) -> str:
    """The stop reason, `error` or `no-stop-reason`: part of a cause."""
    if turn.end and turn.end.stop_reason is not None:
        return cause_word(turn.end.stop_reason)
    return "error" if turn.end and turn.end.error is not None else "no-stop-reason"


def wrong_end(turn: Turn, message: str, *, cause: str, **standing: Unpack[Standing]) -> Finding:
    """A violation that cites the prompt and the turn's end."""
    return violated(message, turn.prompt.at, turn.end.at if turn.end else None, cause=cause, **standing)


def v2_turns(history: History) -> Iterator[Turn]:
    return (turn for turn in history.turns if turn.connection.version >= 2)


def judge_taken(history: History, turn: Turn, what: str, prefix: str = "", **standing: Unpack[Standing]) -> Findings:
    """Whether the agent took up a prompt that is valid but unusual.

    With no scripted model, the agent is accused only if it finished some other prompt.
    """
    end, lost, miss = turn.end, turn.connection.lost, turn.timeout("turn_end")
    if turn.marker is None or interrupted(turn) or was_closed(turn.prompt):
        return
    if exchanges_of(turn) or (not history.scripted and end and end.stop_reason == "end_turn"):
        yield passed("", turn.prompt.at)
    elif not history.scripted and not _works_otherwise(history, turn):
        yield needs_model(history, "The agent finishes no prompt without a model. Point it at the scripted provider.")
    elif end and dig(end.error, "code") == jsonrpc.AUTH_REQUIRED:
        yield unproven(
            f"The agent demands authentication for {what}; pass --auth-method.", end.at, cause="prompt-needs-login"
        )
    elif end:
        cause = "no-model-request" if end.stop_reason == "end_turn" else end_word(turn)
        how = "without calling the model" if end.stop_reason == "end_turn" else f"with {end}"
        yield wrong_end(turn, f"The agent answered {what} {how}.", cause=f"{prefix}{cause}", **standing)
    elif lost:
        yield went_away(f"The agent went away at {what}.", turn.prompt.at, lost, prefix=prefix, **standing)
    elif miss and history.scripted:
        yield missed(miss, f"The agent never took up {what}.", turn.prompt.at, cause=f"{prefix}never-taken", **standing)


def _works_otherwise(history: History, turn: Turn) -> bool:
    return any(other.end and other.end.stop_reason == "end_turn" for other in history.turns if other is not turn)


def failure_before(turn: Turn) -> ReplyDone | None:
    """The provider's failure that ended the session's previous turn."""
    index = turn.session.turns.index(turn) if turn.marker else 0
    return failure_of(turn.session.turns[index - 1]) if index else None


def judge_completion(
    history: History, turn: Turn, subject: str, prefix: str = "", earlier: At | None = None
) -> Findings:
    """Whether an undisturbed turn came out whole. `subject` begins each message.

    `earlier` is where something disturbed the session before, and `prefix` begins the causes that it may explain.
    """
    if turn.marker is None or interrupted(turn) or was_closed(turn.prompt):
        return
    end, began, exchanges = turn.end, turn.prompt.at, exchanges_of(turn)
    last = exchanges[-1] if exchanges else None
    if last and (last.failed or last.outcome in ("max_tokens", "refusal")):
        return
    if end is None:
        yield from _judge_unfinished(history, turn, subject, prefix, earlier)
    elif not history.scripted and _disowns_session(turn):
        message = f"{subject} was refused: the agent says that it does not know a session that it has opened."
        yield violated(message, earlier, began, end.at, cause="session-not-found")
    elif not history.scripted:
        worked = end.stop_reason == "end_turn" and turn.text and history.observes.model != "unreached"
        yield passed("", end.at) if worked else needs_model(history, _NO_SCRIPT)
    elif foreign := [by for by in authors(history, turn.text) if by.turn is not turn]:
        at = next((each.at for each in turn.updates if foreign[0] in authors(history, each.text)), end.at)
        yield violated(f"{subject} showed text from another turn's reply.", began, at, cause="foreign-text")
    elif last and last.outcome == "tool_calls" and (end.error is None or was_refused(turn)):
        yield inapplicable("The agent ended the turn after its tool calls, without asking the model again.")
    elif end.stop_reason == "cancelled":
        yield inapplicable("The turn ended with cancelled, which stop.spurious-cancel judges.")
    elif not last and any(other.open_at(began) for other in history.turns if other.connection is turn.connection):
        yield inapplicable("The agent runs one turn at a time.")
    elif end.failed:
        yield violated(f"{subject} ended with an error.", earlier, began, end.at, cause=f"{prefix}error")
    elif last is None:
        yield violated(
            f"{subject} ended before the agent had called the model.",
            earlier,
            began,
            end.at,
            cause=f"{prefix}no-model-request",
        )
    elif _is_still_arriving(history, turn, last):
        yield inapplicable("The reply was still arriving after the turn's end, which turn.flushed judges.")
    elif not last.done or [m for m in MARKER.findall(turn.text) if m in last.texts][: len(last.texts)] != last.texts:
        message = f"{subject} ended without the model's whole reply, in order."
        yield _misaddressed(turn, last) or violated(message, (last.done or last).at, end.at, cause="incomplete-reply")
    elif unplayed(turn):
        yield inapplicable("The agent did not ask the model for every round of the turn's script.")
    else:
        yield passed("", end.at)


def _is_still_arriving(history: History, turn: Turn, reply: Exchange) -> bool:
    """Whether the trace ends while the reply, so far in order, trails its turn. The rest may well have followed."""
    shown = [marker for marker in MARKER.findall(turn.text) if marker in reply.texts]
    if not (turn.end and 0 < len(shown) < len(reply.texts) and shown == reply.texts[: len(shown)]):
        return False
    latest = max(update.at for update in turn.updates if update.kind == "message")
    return latest > turn.end.at and history.last.t - latest.t < history.stop_wait / 2


def _disowns_session(turn: Turn) -> bool:
    """Whether the error for a session's first prompt says that there is no such session, which no missing model
    explains. The code cannot tell: -32002 may be about a model too."""
    if not (turn.end and turn.end.error) or turn is not turn.session.turns[0]:
        return False
    words = re.sub(rf"\b{re.escape(turn.session.id)}\b", "", str(turn.end.error))
    return bool(activity_at(turn.connection, turn.session.id, turn.prompt.at) and _NO_SESSION.search(words))


def _judge_unfinished(history: History, turn: Turn, subject: str, prefix: str, earlier: At | None) -> Findings:
    miss, lost = turn.timeout("turn_end"), turn.connection.lost
    if lost:
        yield went_away(f"{subject} never ended: the agent went away.", earlier, turn.prompt.at, lost, **NEVER_ENDED)
    elif miss is None:
        return
    elif not history.scripted and history.observes.finishes:
        message = "The turn did not end in time, though the warm-up's did. If it is only slow, raise --timeout."
        yield unproven(message, miss.at)
    elif not history.scripted:
        message = "The turn did not end in time, but may be waiting for a model. Point the agent at the provider."
        yield needs_model(history, message, miss.at)
    elif (
        any(exchange.held and not exchange.released and exchange.open_at(miss.at) for exchange in turn.exchanges)
        or any(command.running_at(miss.at) for command in turn.commands)
        or any(call.open_at(miss.at) for call in turn.connection.calls if call.sender == "agent")
    ):
        yield unproven(
            "The turn could not end, as the scenario was still holding it. Release or answer it first.", miss.at
        )
    elif works_on(history, turn):
        yield inapplicable("Under the chosen mode the agent goes on asking the model.")
    else:
        stuck = _stuck_calls(turn)
        message = f"{subject} never ended{', and a tool call was still open' if stuck else ''}."
        yield missed(miss, message, earlier, turn.prompt.at, *stuck, cause=f"{prefix}never-ended", **NEVER_ENDED)


def _stuck_calls(turn: Turn) -> list[At]:
    """The model's last calls that have not finished, and all that the client was last shown of each."""
    tools = [tool for tool in turn.tools if not tool.is_final()]
    made = turn.exchanges[-1].made if turn.exchanges else []
    calls = [call.at for call in made if (tool := tool_of(turn, call)) is None or tool in tools]
    return sorted({*calls, *(at for tool in tools for at in (tool.at, tool.place()))})


def _misaddressed(turn: Turn, reply: Exchange) -> Finding | None:
    """The violation, if the turn's reply was sent under another `sessionId`."""
    for session in turn.connection.sessions.values():
        found = [update.at for update in session.updates if any(marker in update.text for marker in reply.texts)]
        if found and session is not turn.session:
            known = session.id in turn.connection.activity
            whose, cause = ("another session's", "other-session") if known else ("no session's", "unknown-session")
            message = f"The agent sent a turn's reply in an update whose sessionId is {whose}."
            return violated(message, turn.prompt.at, found[0], cause=cause)
    return None
