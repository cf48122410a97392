"""Laws that hold for whatever an agent advertises or a user may type, though nobody knows what it should do."""

import re
from collections.abc import Iterator

from ... import jsonrpc
from ...history import History, Turn
from ...history.capabilities import FURTHER_METHODS, agent_supports
from ...history.proofs import abandoned, upheaval
from ...history.sessions import asked, finished_before
from ...protocol import dig
from ..base import Finding, cause_word, passed, rule, violated
from ..evidence import missed
from .helpers.requests import judge_served
from .helpers.turns import COMPLETION

_EXCEPTION = re.compile(
    r"(Type|Reference|Syntax|Range|Key|Attribute|Index|Name)Error|is not (a function|defined|iterable)|panicked"
    r"|Cannot read propert|has no attribute|Traceback \(most recent"
)
"""The words of a programming error, as against a refusal."""


@rule(
    "prompt.answered",
    "practice",
    "warning",
    source=COMPLETION,
    fix="End every turn, whatever it began with. Tell the user what came of a command, or why it was refused, and "
    "leave the session able to take a prompt.",
    needs="a slash command, a tool or a mode that is played",
    harm="broken",
)
def answered(history: History) -> Iterator[Finding]:
    """A turn ends, shows something and leaves its session working, whichever command, tool or mode it tries, and also
    if another prompt overlaps it or its session is loaded or deleted meanwhile. The agent may refuse any of these."""
    for turn in history.marked_turns:
        if what := _what(turn):
            yield from _judge_control(turn, what) if turn.scripted.control else _judge_trial(history, turn, what)


def _what(turn: Turn) -> str | None:
    if call := upheaval(turn):
        return f"{call.method} in mid-turn"
    return turn.scripted.about or ("overlapping prompts" if turn.overlapped else None)


def _cause(how: str, turn: Turn, what: str) -> str:
    return f"{how}:{cause_word(turn.scripted.part or what)}"


def _judge_trial(history: History, turn: Turn, what: str) -> Iterator[Finding]:
    end, began, miss = turn.end, turn.prompt.at, turn.timeout("turn_end")
    waiting = any(each.still_held for each in turn.exchanges) or any(not call.answer for call in turn.permissions)
    if end is None and (lost := turn.connection.lost):
        yield violated(f"The agent went away at {what}.", began, lost, cause=_cause("went-away", turn, what))
    elif miss and not (waiting or turn.cancel) and history.scripted:
        yield missed(miss, f"With {what}, a turn did not end in time.", began, cause=_cause("never-ended", turn, what))
    elif end is None or abandoned(turn):
        return
    elif _EXCEPTION.search(str(end.error)):
        yield violated(f"With {what}, the agent threw an exception.", began, end.at, cause=_cause("threw", turn, what))
    elif turn.scripted.verbatim and end.stop_reason == "end_turn" and not _has_effect(turn):
        message = f"The agent answered {what} with nothing that a user could see, and did not call the model."
        yield violated(message, began, end.at, cause=_cause("silent", turn, what))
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


def _judge_control(turn: Turn, what: str) -> Iterator[Finding]:
    end, cause = turn.end, _cause("breaks-session", turn, what)
    message = f"After {what}, a plain prompt no longer got the model's reply."
    if end and any(marker in turn.text for each in turn.exchanges for marker in each.texts):
        yield passed("", end.at)
    elif over := (end.at if end else turn.connection.lost):
        yield violated(message, turn.prompt.at, over, cause=cause)
    elif miss := turn.timeout("turn_end"):
        yield missed(miss, message, turn.prompt.at, cause=cause)


@rule(
    "session.advertised",
    "practice",
    "warning",
    source="v*/initialization#session-capabilities",
    fix="Serve each method that `initialize` advertises. Give a fork a new id, and its parent's conversation.",
    otherwise="The agent advertises no further session methods, such as session/fork.",
    harm="misleading",
    unstable=True,
)
def advertised(history: History) -> Iterator[Finding]:
    """An advertised `session/fork`, `status`, `options` or `archive` exists. A session that has had a turn can be
    forked, and the fork has another id, takes a prompt, and gives its model the conversation so far."""
    for call in asked(history, "session/fork", *FURTHER_METHODS):
        if call.answer and agent_supports(call.connection, FURTHER_METHODS.get(call.method, "fork")):
            if call.answer.code == jsonrpc.METHOD_NOT_FOUND or call.succeeded:
                yield from judge_served(call, f"the {call.method} that it advertises", f"{call.method}:")
            if call.method == "session/fork" and dig(call.result, "sessionId") == call.session_id:
                yield violated("A fork has the id of its parent.", call.at, call.answer.at, cause="fork-same-id")
    for session in (session for session in history.sessions() if session.fork and session.turns):
        assert session.fork
        first, earlier = session.turns[0], list(finished_before(history, session.fork.session_id, session.fork.at))
        sent = first.exchanges[0].sent if first.exchanges else None
        if sent and earlier and str(earlier[-1].marker) not in sent.text:
            message = "In a forked session the model did not get the parent's conversation."
            yield violated(message, session.fork.at, first.exchanges[0].at, cause="fork-forgets")
