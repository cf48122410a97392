"""All that a trace shows its user and sends its model, as plain values. A damage that changes none is equivalent."""

from itertools import groupby
from typing import Any

from acp_conform.history import History, Session
from acp_conform.history.transcript import Text, Tool, Transcript, Update
from acp_conform.protocol import dig
from acp_conform.trace.records import ModelAsked, Output, Screen, Status

BOOKKEEPING = ("_meta", "sessionUpdate", "sessionId", "toolCallId", "messageId")


def view(history: History) -> Any:
    sent = [asked.sent for asked in history.records(ModelAsked)]
    frames: list[Screen | Output | Status] = [*history.records(Screen), *history.records(Output)]
    displayed = [frame.text for frame in frames + history.records(Status)]
    answers = [call.answer.result for call in history.calls() if call.answer]
    choices = _states([{key: dig(answer, key) for key in ("modes", "models")} for answer in answers])
    return [_session(session) for session in history.sessions()], choices, sent, displayed


def _session(session: Session) -> Any:
    panels = session.panels
    stretches = [*(turn.updates for turn in session.turns), *session.replays.values(), session.stray]
    return (
        [_transcript(updates) for updates in stretches],
        [turn.end and _plain([turn.end.stop_reason, turn.end.error, turn.end.usage]) for turn in session.turns],
        [_plain(call.params) for call in session.calls if call.method == "session/request_permission"],
        {kind: states for kind, kept in panels.kept.items() if (states := _states([each.body for each in kept]))},
        _states([options.by_id for options in panels.options]),
        [terminal.output for terminal in panels.terminals.values()],
    )


def _transcript(updates: list[Update]) -> list[Any]:
    return [_entry(entry) for entry in Transcript(updates).entries]


def _entry(entry: Text | Tool) -> Any:
    if isinstance(entry, Text):
        return entry.chunks[0].kind, entry.text
    fields = {key: shown.value for key, shown in entry.fields.items() if key != "status"}
    return _plain(fields), _states(["pending", *(status for _, status in entry.statuses)])


def _states(values: list[Any]) -> list[Any]:
    """One after the other. To be told the same again changes nothing."""
    return [value for value, _ in groupby(filter(None, map(_plain, values)))]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if key not in BOOKKEEPING and item not in (None, [])}
    return [_plain(item) for item in value] if isinstance(value, list) else value
