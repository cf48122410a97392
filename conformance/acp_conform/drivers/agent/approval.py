"""Tells the tool calls that the harness scripted from those of a real model, which it must neither allow nor run.

An agent may give a call an id of its own, wrap or split its command, or show nothing of it. So a request is taken for a
scripted call if it shows that call's id, marker or command. One that shows none of these counts only while a scripted
call awaits its result, and only if it shows no other command.
"""

import re
from typing import Any

from ...history import Call, History
from ...history.turns import permission_subject
from ...protocol import dig
from ...trace import MARKER
from ...trace.records import ModelAsked, ModelCall, ReplyDone


def may_allow(history: History, request: Call) -> bool:
    """Whether a permission request is about a scripted call."""
    subject = permission_subject(request)
    id, session = subject.get("toolCallId"), request.connection.sessions.get(str(request.session_id))
    tool = session.tools.get(str(id)) if session else None
    shown = [subject, *(update for _, update in reversed(tool.updates if tool else []))]
    commands = (
        dig(part, *path) for part in shown for path in (["command"], ["rawInput", "command"], ["rawInput", "cmd"])
    )
    if command := next(filter(None, commands), None):
        return _is_scripted_command(history, command)
    markers = set(MARKER.findall(str(shown)))
    return any(
        _awaits_result(history, call) or call.id in str(id) or markers & _markers(call) for call in _calls(history)
    )


def may_run(history: History, request: Call) -> bool:
    """Whether a `terminal/create` is for a scripted call. Outside a turn no model has a say, so any may run."""
    command = [dig(request.params, "command"), dig(request.params, "args") or []]
    return all(turn.end for turn in history.turns) or _is_scripted_command(history, command)


def _is_scripted_command(history: History, command: Any) -> bool:
    shown = _words(command)
    for call in _calls(history):
        if call.command and _words(call.command) in shown:
            return True
        is_part = shown in _words(call.arguments) or _markers(call) & set(MARKER.findall(shown))
        if is_part and _awaits_result(history, call):
            return True
    return False


def _calls(history: History) -> list[ModelCall]:
    return [call for call in history.records(ModelCall) if not call.cut]


def _awaits_result(history: History, call: ModelCall) -> bool:
    """After the next model request, or a failure of its own reply, an agent may have turned to another provider."""
    later = [*history.records(ModelAsked), *(done for done in history.records(ReplyDone) if done.failed)]
    return not any(record.turn == call.turn and record.at > call.at for record in later)


def _markers(call: ModelCall) -> set[str]:
    return set(MARKER.findall(str(call.arguments)))


def _words(value: Any) -> str:
    """The words of a text, or of the texts in a JSON value, without the quoting that a wrapper may add."""
    if isinstance(value, dict | list):
        value = " ".join(map(_words, value.values() if isinstance(value, dict) else value))
    return " {} ".format(" ".join(re.findall(r"\w+", str(value))))
