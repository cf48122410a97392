"""All that a subject did in one scenario, as plain JSON in a user's words. Snapshots store it, and `expect` matches it.

It is keyed by what the client asked (`turn 2`, `session/load`), and not by the order on the wire, so that timing
changes nothing. Chunks are merged, and tool calls and panels stand as they last were. A list of named things becomes
a table by name, so that a new one moves no other. Of a model request it has the shape, never the agent's own words.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import count, groupby, takewhile
from typing import Any

from more_itertools import split_when

from ..protocol import dig, tables
from ..protocol.sentinels import OURS
from ..trace.records import Skip
from ..trace.requests import KEY_WORD, SentMessage, SentRequest
from .calls import name_of, named_in, tool_of
from .model import REPLAYING, At, Call, History, Session, Turn
from .panels import options_in
from .stand_ins import StandIns
from .transcript import Text, Tool, Transcript, Update
from .turns import permission_subject

Table = dict[str, Any]
NOT_PLAYED = "not played to its end"
TOOL_CALLS = "tool calls"
EDITION = 1
"""Goes up when a release changes what the harness sends, or this table, so that older snapshots only warn."""
_MOST = 300
"""Of a flood of tool calls or requests, so many are kept."""
_ROLES: dict[Any, str] = {"user": "prompt", "thought": "reasoning", "message": "message"}
_NAMES = ("optionId", "value", "modelId", "methodId", "id", "sessionId", "name")
_IN_A_TURN = {
    "plan": "plan",
    "plan_update": "plan",
    "usage_update": "usage",
    "current_mode_update": "mode",
    "notice": "notice",
    "compaction_update": "compaction",
    "subagent_update": "subagent",
}
"""The panels' updates of which a turn shows the last."""


def behaviour(
    history: History, stand_ins: StandIns | None = None, steady: bool = True, until: At | None = None
) -> Table:
    """Unless it is to be `steady`, texts and numbers are whole, but for markers and paths. `until` is for a client."""
    stand_ins = stand_ins or StandIns(history)
    skip = history.first(Skip)
    found = (
        _sent_by_client(history, until or history.last)
        if history.header.side == "client"
        else _Agent(history, stand_ins, skip).table
    )
    found |= {NOT_PLAYED: skip.verdict.replace("_", " ")} if skip and found else {}
    table: Table = stand_ins.value(stand_ins.without_secrets(found), steady)
    return table


def turn_names(history: History) -> dict[Turn, str]:
    """`turn 2`, or what the turn tries."""
    numbers = count(1)
    return {turn: turn.scripted.about or f"turn {next(numbers)}" for turn in history.turns}


def _add(table: Table, name: str, value: Any) -> None:
    """A second entry of one name gets a number."""
    number = next(n for n in range(1, len(table) + 2) if (f"{name} {n}" if n > 1 else name) not in table)
    table[f"{name} {number}" if number > 1 else name] = value


def _present(table: Table) -> Table:
    return {key: value for key, value in table.items() if value not in (None, "", [], {})}


def _by_name(value: Any) -> Any:
    """JSON without its nulls, and with each list of named objects as a table."""
    if isinstance(value, dict):
        return {key: _by_name(inner) for key, inner in value.items() if inner is not None}
    if not isinstance(value, list):
        return value
    for key in _NAMES:
        if value and len({name for item in value if isinstance(name := dig(item, key), str)}) == len(value):
            return {item[key]: _by_name(_without(item, key)) for item in value}
    return [_by_name(item) for item in value]


def _without(holder: Any, *keys: str) -> Any:
    return {key: value for key, value in holder.items() if key not in keys} if isinstance(holder, dict) else holder


def _distinct(values: Iterable[Any]) -> list[Any]:
    """Each once, and sorted, since calls that run side by side come in any order."""
    by_text = {KEY_WORD.sub("", json.dumps(value, sort_keys=True)): value for value in values}
    return [by_text[text] for text in sorted(by_text)]


def _answer(call: Call) -> Any:
    if not call.answer or call.refused:
        return {"error": _by_name(call.answer.error)} if call.answer else "unanswered"
    if not isinstance(result := call.result, dict):
        return result
    options = {id: _without(option, "id", "configId") for id, option in options_in(result).items()}
    lists = _present({"options": options, "commands": result.get("availableCommands")})
    return _by_name(_without(result, "configOptions", "availableCommands", "messageId") | lists)


def _sent_by_client(history: History, until: At) -> Table:
    """A message that only repeats the last of its kind, as a second cancel does, is left out."""
    table: Table = {}
    last: Table = {}
    for call in sorted((call for call in history.calls() if call.at <= until), key=lambda call: call.at)[:_MOST]:
        if call.sender == "client":
            name, value = "handshake" if call.method == "initialize" else call.method, _by_name(call.params)
        elif call.is_request:
            name, value = f"answer to {call.method}", _answer(call)
        else:
            continue
        if last.get(name, last) != value:
            _add(table, name, last.update({name: value}) or value)
    return table


class _Agent:
    def __init__(self, history: History, stand_ins: StandIns, skip: Skip | None) -> None:
        self._history, self._sessions = history, stand_ins.sessions
        self._turns = {turn.prompt: (name, turn) for turn, name in turn_names(history).items()}
        made = [(turn, call) for turn in history.turns for exchange in turn.exchanges for call in exchange.made]
        self._tool_names = {tool: call.name for turn, call in made if (tool := tool_of(turn, call))}
        self._names = {word: call.name for _, call in reversed(made) for word in (name_of(call), call.id) if word}
        self._names |= {tool.id: name for tool, name in self._tool_names.items()}
        self.table: Table = {}
        for call in sorted(history.calls(), key=lambda call: call.at):
            if call.sender == "client" and call.is_request and OURS not in call.method:
                self._request(call, skip.at if skip else history.last)
        # What an agent sends by itself after `session/new` has surely come only once a real turn is over.
        for session in history.sessions():
            if any(turn.end and (turn.exchanges or not turn.prompt.refused) for turn in session.turns):
                _add(self.table, "session state", self._panels(session))

    def _request(self, call: Call, until: At) -> None:
        session = call.connection.sessions.get(str(call.session_id))
        if call in self._turns:
            name, turn = self._turns[call]
            if turn.scripted.control:
                self.table.get(name, {})["next turn"] = self._control(turn)
            elif until == self._history.last or (turn.end and turn.end.at < until):
                self.table[name] = self._turn(turn)
            return
        answer = _answer(call)
        if call.method == "session/list" and (listed := dig(answer, "sessions")) is not None:
            # A process that is reused also lists those of earlier scenarios.
            answer["sessions"] = {name: listed[id] for id, name in self._sessions.items() if dig(listed, id)}
        if session and call.method in REPLAYING and isinstance(answer, dict):
            answer |= _present({"replay": self._replay(session.replays.get(call, []))})
        about = [dig(call.params, key) for key in ("configId", "value", "modeId", "modelId")]
        name = " ".join([call.method, *(str(word) for word in about if word is not None)])
        _add(self.table, "handshake" if name == "initialize" else name, answer)

    def _turn(self, turn: Turn) -> Table:
        session, end, began = turn.session, turn.end, turn.prompt.at
        until = next((call.at for call in session.calls if end and call.at > end.at and call.is_request), None)
        table = self._shown(Transcript(turn.updates[len(_greeting(turn)) :]), turn.permissions)
        for kind, updates in session.panels.kept.items():
            own = [update for update in updates if began < update.at and (not until or update.at < until)]
            if kind == "state_update":
                table["states"] = [state for state, _ in groupby(update.state for update in own)]
            elif own and kind in _IN_A_TURN:
                table[_IN_A_TURN[kind]] = _by_name(_without(own[-1].body, "sessionUpdate"))
            elif kind == "session_info_update" and not turn.exchanges:  # a title by the model comes when it comes
                table["title"] = next((each.body["title"] for each in reversed(own) if "title" in each.body), None)
        asked = [call for call in session.calls if call.sender == "agent" and call.is_request and turn.open_at(call.at)]
        for method in sorted({call.method for call in asked} - {"session/request_permission"}):
            params = (_without(call.params, "sessionId", "terminalId") for call in asked if call.method == method)
            table[method] = _distinct(map(_by_name, params))
        ending = {"stopReason": end.stop_reason, "error": end.error, "usage": end.usage} if end else {}
        answer = _answer(turn.prompt)
        table["end"] = (answer if isinstance(answer, dict) else {}) | _by_name(ending) if end else "never"
        sent = [exchange.request.sent for exchange in turn.exchanges if exchange.request.sent]
        replies = (n for n, each in enumerate(sent[0].messages if sent else (), 1) if each.role == "assistant")
        earlier = max(replies, default=0) if turn.scripted.about else 0
        return _present(table | {"sent to the model": self._sent(sent[-1], earlier) if sent else None})

    def _control(self, turn: Turn) -> Table:
        """Whether a command has left the session working, with its model and its conversation."""
        sent = next((exchange.request.sent for exchange in turn.exchanges if exchange.request.sent), None)
        before = [each.marker for each in turn.session.turns[: turn.session.turns.index(turn)] if each.scripted.control]
        kept = {"remembers": str(before[-1]) in sent.text} if sent and before else {}
        return _present({"end": str(turn.end or "never"), "model": sent and sent.model}) | kept

    def _shown(self, transcript: Transcript, permissions: Iterable[Call] = ()) -> Table:
        table: Table = {name: transcript.of(role).text for role, name in _ROLES.items()}
        kinds = (
            _ROLES[entry.chunks[0].kind] if isinstance(entry, Text) else TOOL_CALLS for entry in transcript.entries
        )
        order = [kind for kind, _ in groupby(kinds)]
        table["order"] = ", ".join(order) if len(order) > 1 else None
        table["attachments"] = [_by_name(_without(each.block, "data")) for each in transcript.updates if each.block]
        table[TOOL_CALLS] = {}
        asked = {str(permission_subject(call).get("toolCallId")): call for call in permissions}
        called = list(self._tool_names)[:_MOST]
        tools = sorted(transcript.tools[:_MOST], key=lambda tool: called.index(tool) if tool in called else len(called))
        # A scenario waits for one call before it cancels. How far the others have come by then is a race.
        cut = [tool for tool in tools if tool.turn and tool.turn.cancel and not tool.is_final(tool.turn.cancel.at)]
        for tool in tools:
            words = [tool.id, *sorted(named_in(tool))]
            name = self._tool_names.get(tool) or next((self._names[w] for w in words if w in self._names), "tool call")
            whole = _tool(tool, asked.pop(tool.id, None))
            _add(table[TOOL_CALLS], name, {"status": whole["status"]} if tool in cut[1:] else whole)
        for call in list(asked.values())[:_MOST]:
            subject = _by_name({"toolCall": _without(permission_subject(call), "toolCallId")})
            _add(table, "permission request", subject | _permission(call))
        return _present(table)

    def _replay(self, updates: list[Update]) -> Table:
        turns = split_when(updates, lambda last, update: update.kind == "user" and last.kind != "user")
        shown = [Transcript(turn) for turn in turns]
        if not any(turn.scripted.about for _, turn in self._turns.values()):
            return {f"turn {number}": self._shown(each) for number, each in enumerate(shown, 1)}
        own = {turn.prompt_text: name for name, turn in self._turns.values() if not turn.scripted.control}
        return {own[each.of("user").text]: self._shown(each) for each in shown if each.of("user").text in own}

    def _sent(self, sent: SentRequest, left_out: int) -> Table:
        messages = [", ".join(self._parts(message)) for message in sent.messages[left_out:]]
        table = {"model": sent.model, "tools": sorted(sent.tools), "instructions": KEY_WORD.findall(sent.instructions)}
        return _present(table | {"messages": [text for text, _ in groupby(messages)]})

    def _parts(self, message: SentMessage) -> Iterator[str]:
        def holding(what: str, text: str) -> str:
            return " ".join([what, *list(dict.fromkeys(KEY_WORD.findall(text)))[:6]])

        if message.reasoning:
            yield "reasoning"
        if message.text or not (message.calls or message.results):
            yield holding(message.role, message.text)
        yield from ("media" for _ in message.media)
        yield from (f"call {call.name}" for call in message.calls)
        for result in message.results:
            what = f"{'failure' if result.error else 'result'} of {self._names.get(result.id, 'a call')}"
            yield holding(what, result.text)

    def _panels(self, session: Session) -> Table:
        panels = session.panels
        options = panels.options[-1].by_id if panels.options else {}
        return _present(
            {
                "commands": _by_name(panels.commands.value) if panels.commands else None,
                "options": {id: _by_name(_without(option, "id", "configId")) for id, option in options.items()},
                "mode": panels.mode.value if panels.mode else None,
                "terminal output": _distinct(terminal.output for terminal in panels.terminals.values()),
                "idle output": self._shown(Transcript([*_greeting(session.turns[0]), *session.stray])),
            }
        )


def _greeting(turn: Turn) -> list[Update]:
    """What an agent says when a session opens races with the first prompt, but comes before the model is asked."""
    if turn is not turn.session.turns[0] or not turn.exchanges or turn.connection.version >= 2:
        return []
    return list(takewhile(lambda update: update.at < turn.exchanges[0].at, turn.updates))


def _permission(call: Call) -> Table:
    asked = _without(call.params, "sessionId", "toolCall", "subject", "options")
    return {"permission": _by_name({"choices": dig(call.params, "options"), **asked})}


def _tool(tool: Tool, request: Call | None) -> Table:
    others = [_without(item, "terminalId") for item in tool.content if item.get("type") != "diff"]
    extensions: Table = {}
    for _, update in tool.updates:
        _merge(extensions, update.get("_meta"))
    table = {
        "title": tool.title,
        "name": tool.get("name"),
        "kind": tool.kind,
        "status": tool.status_at()[1],
        "statuses before": ", ".join(status for _, status in tool.statuses[:-1]),
        "locations": _by_name(tool.get("locations")),
        "arguments": tool.get("rawInput"),
        "diff": _by_name(tool.diffs[0] if len(tool.diffs) == 1 else tool.diffs),
        "output": tool.output,
        "other content": _by_name([item for item in others if dig(item, "content", "type") != "text"]),
        "raw output": tool.get("rawOutput"),
        "_meta": _by_name(extensions),
    }
    return _present(table) | (_permission(request) if request else {})


def _merge(into: Table, more: Any) -> None:
    """Agents stream a terminal's output through `_meta`, in pieces under `data`."""
    for key, value in next(iter(tables([more])), {}).items():
        if isinstance(value, dict):
            into[key] = dict(into[key]) if isinstance(into.get(key), dict) else {}
            _merge(into[key], value)
        else:
            into[key] = f"{into.get(key, '')}{value}" if key == "data" else value
