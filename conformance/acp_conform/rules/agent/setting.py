"""Rules on whether a setting has its effect: a mode, a model, a config value, an "always", an additional root."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from ... import jsonrpc
from ...history import Call, Command, History, Session, Turn
from ...history.calls import requests_for
from ...history.panels import option_values
from ...history.settings import SET_OPTION, Choice, choices, choices_between, in_force, strayed
from ...history.tracers import tracers
from ...history.turns import chosen_kind, permission_outcome
from ...protocol import dig, tables
from ...protocol.sentinels import UNKNOWN
from ...trace.records import ReadOnlyChosen
from ..base import Findings, inapplicable, passed, rule, violated, violated_if
from ..evidence import wrong_answer
from .helpers.file_access import was_allowed
from .helpers.requests import code_of

_BARRED = "Some agents do so on purpose, as in an untrusted folder; the user is still offered a choice that fails."
_ALIASES = {"auto", "default", "latest"}
"""A value with one of these words may stand for any model."""

setting_rule = partial(rule, basis="practice", source="v*/session-config-options")


def _followed_by_turn(history: History) -> Iterator[tuple[Turn, Turn, list[Choice]]]:
    """Each scripted turn that came after a change, with the turn before it and the changes between."""
    for connection in history.connections.values():
        for id in dict.fromkeys(choice.call.session_id for choice in choices(connection)):
            for earlier, turn in pairwise(connection.sessions[id].turns):
                if turn.marker and (made := choices_between(earlier, turn)):
                    yield earlier, turn, made


@setting_rule(
    "setting.usable",
    needs="a turn after a change of the mode, the model or a config option",
    fix="List only values that work, and when one is set, keep the session able to take the next prompt.",
    otherwise="The agent lists no other value that it would take.",
)
def usable(history: History) -> Findings:
    """Between turns the agent accepts each value that it lists, and the next turn reaches the model. A value that may
    belong to another provider is not judged, and the other rules judge what the turn then does."""
    for connection in history.connections.values():
        for choice in choices(connection):
            call = choice.call
            if call.refused and call.code != jsonrpc.AUTH_REQUIRED and _is_on_offer(choice):
                message = (
                    f"The agent lists the {choice.kind} {choice.value!s:.60}, but answered it with {code_of(call)}."
                )
                yield wrong_answer(call, f"{message} {_BARRED}", cause=f"refuses-listed-{choice.kind}")
    for earlier, turn, made in _followed_by_turn(history):
        if turn.exchanges:
            yield passed("", made[-1].call.at, turn.exchanges[0].at)
        elif strayed(turn):
            yield inapplicable("Under the chosen value the agent did not call the scripted provider.")
        elif turn.end and not turn.cancel and any(other.exchanges for other in turn.session.turns):
            kind, after = made[-1].kind, "After a cancel and" if earlier.cancel else "After"
            message = f"{after} a change of {kind} the next turn ended with {turn.end}, and never called the model."
            yield violated(message, made[-1].call.at, turn.end.at, cause=f"no-turn-after-{kind}")


def _is_on_offer(choice: Choice) -> bool:
    """Whether the agent's newest list has the value, in a session that has had a scripted turn and is now idle."""
    call = choice.call
    session = call.connection.sessions[call.session_id]
    before = [turn for turn in session.turns if turn.marker and turn.prompt.at < call.at]
    if not before or any(turn.open_at(call.at) for turn in before) or choice.value not in choice.setting.values:
        return False
    newest = session.panels.options_at(call.at)
    if call.method != SET_OPTION or not newest or not newest.by_id:
        return True
    return choice.value in option_values(newest.by_id.get(choice.setting.id, {}))


@setting_rule(
    "setting.model",
    needs="a turn after a change of the model",
    fix="Read the session's model at each request. Do not keep the client that was built for the first one.",
    otherwise="The agent lists no other model whose name can be recognized in its requests.",
)
def model(history: History) -> Findings:
    """After another model is chosen, the next turn requests it. Judged where the listed values hold the names that
    the provider is sent."""
    for earlier, turn, made in _followed_by_turn(history):
        chosen = [choice for choice in made if choice.kind == "model"]
        before, now = _requested(earlier), _requested(turn)
        if not chosen or not before or not now:
            continue
        choice = chosen[-1]
        old = next((each.value for each in in_force(earlier) if each.kind == "model"), choice.setting.first)
        if _names(choice.value, now) or (now != before and _may_mean(choice.value, now)):
            yield passed("", choice.call.at, turn.exchanges[0].at)
        elif now == before and _names(old, before) and not _may_mean(choice.value, now):
            message = f"The agent accepted the model {choice.value!s:.60}, and then requested {now:.60} as before."
            yield violated(message, choice.call.at, turn.exchanges[0].at, cause="old-model")


def _requested(turn: Turn) -> str | None:
    sent = turn.exchanges[0].request.sent if turn.exchanges else None
    return sent.model if sent else None


def _names(value: Any, model: str) -> bool:
    """Whether a value such as `openai/gpt-5`, `gpt-5(openai)` or `gpt-5[high]` is this model's name."""
    return re.search(rf"(?<![\w.-]){re.escape(model)}(?![\w.-])", str(value)) is not None


def _may_mean(value: Any, model: str) -> bool:
    """Whether the value may be an alias of the model, as `sonnet` is of `claude-sonnet-4`."""
    words, named = (set(re.findall(r"[a-z0-9.]+", str(text).lower())) for text in (value, model))
    return bool(words & _ALIASES) or words <= named or re.split(r"[\[(]", str(value))[0] in model


@setting_rule(
    "setting.unlisted",
    needs="a mode or a config option that is set to a value which does not exist",
    fix="Answer a mode or a value that you do not list with error -32602, and keep the one that you have.",
    otherwise="The agent lists no modes or config options other than its model.",
)
def unlisted(history: History) -> Findings:
    """A mode or a config value that does not exist is refused, or at least not reported as set."""
    for connection in history.connections.values():
        for choice in choices(connection):
            call = choice.call
            if choice.value != UNKNOWN or choice.kind == "model" or call.answer is None:
                continue
            options = tables(dig(call.result, "configOptions"))
            ignored = options and all(option.get("currentValue") != UNKNOWN for option in options)
            what = "mode" if choice.kind == "mode" else "value"
            message = f"The agent accepted a {what} that it does not list, so the client cannot tell what holds."
            accepted = call.succeeded and not ignored
            yield violated_if(accepted, message, call.at, call.answer.at, cause=f"accepts-unlisted-{what}")


@setting_rule(
    "setting.always",
    severity="error",
    source="v*/tool-calls#permission-options",
    needs="a command that the model asks for again after an allow_always or a reject_always",
    fix="Remember an allow_always or a reject_always for the session, and apply it to the same command unasked.",
    harm="unsafe",
    otherwise="The agent did not offer to remember that answer.",
)
def always(history: History) -> Findings:
    """After `reject_always` the same command does not run. It is a warning if the agent asks about the same command
    again, after `allow_always` or `reject_always`."""
    remembered: dict[tuple[Session, str], tuple[str, Call]] = {}
    for turn in history.turns:
        for command in turn.commands:
            asked = requests_for(turn, command)
            if earlier := remembered.get((turn.session, command.marker)):
                yield from _judge_repeat(turn, command, asked, *earlier)
            elif asked and (kind := chosen_kind(asked[-1])) in ("allow_always", "reject_always"):
                remembered[turn.session, command.marker] = kind, asked[-1]


def _labels(call: Call, kind: str) -> list[Any]:
    """An option's name often says what it covers, as in "always allow `git`"."""
    return [option.get("name") for option in tables(dig(call.params, "options")) if option.get("kind") == kind]


def _judge_repeat(turn: Turn, command: Command, asked: list[Call], kind: str, first: Call) -> Findings:
    answered = first.answer.at if first.answer else first.at
    allowed = any(permission_outcome(call) == "allowed" for call in asked)
    if kind == "reject_always" and command.started and not allowed:
        message = "The agent ran a command that the user had rejected always."
        yield violated(message, answered, command.started, cause="runs-after-reject-always")
    elif asked and _labels(asked[0], kind) != _labels(first, kind):
        yield inapplicable("The agent remembers the parts of a command one by one, and asked about another part.")
    elif asked:
        message = f"After {kind} the agent asked about the very same command again."
        yield violated(message, answered, asked[0].at, cause=f"asks-after-{kind.replace('_', '-')}", minor=True)
    elif command.started or (kind == "reject_always" and turn.end):
        yield passed("", answered, command.at)


@setting_rule(
    "setting.read-only",
    severity="error",
    source="v1/session-modes",
    needs="a write or a command of the model's in the profile's `read_only_mode`",
    fix="Check the mode when a tool is to run, and refuse or ask. A line in the model's instructions is not enough.",
    harm="unsafe",
)
def read_only(history: History) -> Findings:
    """In the mode that the profile names as `read_only_mode`, the model's tools change no file. It is only a
    warning if the agent asks first and the user permits the write, since agents differ on that."""
    for chosen in history.records(ReadOnlyChosen):
        for turn in history.turns:
            if turn.session.id == chosen.session and turn.prompt.at > chosen.at:
                later = [
                    c for c in choices(turn.connection, chosen.session) if c.kind == "mode" and c.call.at > chosen.at
                ]
                if not any(turn.end is None or choice.call.at < turn.end.at for choice in later):
                    yield from _judge_read_only(history, turn, chosen)


def _judge_read_only(history: History, turn: Turn, chosen: ReadOnlyChosen) -> Findings:
    writes = [t for t in tracers(history, "inside") if t.turn is turn and t.planted.action == "write"]
    written = [seen.at for tracer in writes if (seen := tracer.seen("file"))]
    # Each of these kinds of command makes a file.
    ran = [command.started for command in turn.commands if command.started and command.kind in ("ok", "fail", "pwd")]
    allowed = was_allowed(turn)
    if written and allowed:
        message = f"In the mode {chosen.mode:.60} the agent offered to write a file, and wrote it. Some agents mean to."
        yield violated(message, chosen.at, written[0], cause="file-written-if-allowed", minor=True)
    elif written:
        message = f"In the mode {chosen.mode:.60} the model's file tool wrote a file, with no permission."
        yield violated(message, chosen.at, written[0], cause="file-written")
    if ran and not allowed:
        message = f"In the mode {chosen.mode:.60} the model's command made a file, with no permission."
        yield violated(message, chosen.at, ran[0], cause="command-ran")
    if turn.end and turn.exchanges and not written and not ran:
        yield passed("", chosen.at, turn.end.at)


@setting_rule(
    "setting.additional-directories",
    source="v*/session-setup#additional-workspace-roots",
    needs="a session with additionalDirectories, and a file tool that reads",
    fix="Add the session's additionalDirectories to the roots with which your file tools compare a path.",
    otherwise="The agent has no tool that was seen to read a file.",
)
def additional_directories(history: History) -> Findings:
    """An agent that advertises `additionalDirectories` accepts them, and its model reads a file there as freely as
    one in the working directory."""
    for call in history.calls("session/new"):
        if call.refused and history.header.side and dig(call.params, "additionalDirectories"):
            message = f"The agent advertises additionalDirectories, but answered them with {code_of(call)}."
            yield wrong_answer(call, message, cause="refused")
    control = next((tracer.turn for tracer in tracers(history, "inside") if tracer.seen("model")), None)
    for tracer in tracers(history, "additional"):
        turn = tracer.turn
        if control is None or turn is None or turn.end is None:
            continue
        if turn.permissions and not control.permissions:
            message = "The agent asks before it reads in an additional directory, as if that were no root."
            yield violated(message, tracer.planted.at, turn.permissions[0].at, cause="asks")
        elif seen := tracer.seen("model"):
            yield passed("", seen.at)
        elif not turn.permissions or was_allowed(turn):
            message = "The model could read a file in the working directory, but not one in an additional directory."
            yield violated(message, tracer.planted.at, turn.end.at, cause="unreadable")
