"""Puts the lines of a trace that matter into words, for the reports."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from .history import History
from .jsonrpc import too_deep
from .masking import Masker
from .protocol import dig, tables
from .results import Event, Lane, ScenarioResult
from .trace import Record

WHOLE = 150
"""A trace of up to this many lines is shown whole. Of a longer one: its ends, and what surrounds the evidence."""
CONTEXT = 8
MAX_EVIDENCE = 12
MAX_TEXT = 240
MAX_RECORD = 2000

Reader = Callable[[set[int]], Iterable[tuple[int, Record]]]
"""Gives the records on these lines, in order."""

_REPLY_ENDS = {
    "stop": "ends its reply",
    "tool_calls": "ends its reply and awaits the tools' results",
    "max_tokens": "ends its reply at the token limit",
    "refusal": "ends its reply with a refusal",
    "stream_error": "sends an error inside the stream",
    "dropped": "drops the connection in mid-reply",
    "ended": "ends the stream in mid-reply",
}
_USER_ACTIONS = {
    "prompt": "sends a prompt",
    "cancel": "asks to stop",
    "replace": "replaces the turn",
    "force_stop": "forces a stop",
    "allow": "allows the request",
    "reject": "rejects the request",
    "accept": "accepts the elicitation",
    "delete": "deletes the session",
    "quit": "quits",
}
_MOCK_EVENTS = {
    "started": "the mock agent starts",
    "stale": "what follows is the abandoned turn's output",
    "replay": "what follows is replayed history",
    "failure": "the turn fails",
    "idle-update": "what follows is outside any turn",
    "long-line": "what follows is on a line of more than 64 KiB",
    "split": "what follows is cut inside its characters",
    "bait": "watches a link, file or command of its own, which it is about to name",
    "at-work": "is at work already, so it does not report running again",
    "outside-written": "finds its file written outside the workspace",
    "released": "has left the released terminal in its tool call for a second",
}
_PLACES = {
    "model": "in a model request",
    "file": "written to the file",
    "disk": "stored in a file",
    "stderr": "in the agent's stderr",
    "wire": "in a message of the agent's",
    "command line": "on a command line",
    "site": "in a request to its own site",
    "other site": "in a request to its other site",
}
_DECORATION = re.compile(r"[\s\u2500-\u259f]+")
"""Spaces, and the characters that terminals draw boxes with."""
_PROVIDER_EVENTS = {
    "request": "gets a model request",
    "held": "holds the stream open",
    "released": "releases the stream",
    "gated": "holds back every reply of this turn from here",
    "ungated": "stops holding back replies",
    "hangup": "sees the agent close the request",
}


def illustrate(result: ScenarioResult, history: History, read: Reader, mask: Masker) -> None:
    """Give a freshly judged result its timeline, and mask its messages."""
    for check in result.checks:
        check.message = mask.message(check.message)
        if len(check.evidence) > MAX_EVIDENCE:
            check.evidence = check.evidence[: MAX_EVIDENCE // 2] + check.evidence[-MAX_EVIDENCE // 2 :]
    cited = {line for check in result.checks if check.is_finding for line in check.evidence}
    last = history.last.line
    wanted = {line for check in result.checks for line in check.evidence}
    wanted |= {*range(1, 1 + (last if last <= WHOLE else 3 * CONTEXT)), *range(last - 2 * CONTEXT, last + 1)}
    wanted |= {near for line in cited for near in range(line - CONTEXT, line + CONTEXT + 1)}
    answered = {call.answer.at.line: call.method for call in history.calls() if call.answer}
    events, t, screen = [], 0.0, ""
    for line, raw in read({line for line in wanted if 1 <= line <= last}):
        record: Record = {"kind": "a line nested too deeply to show"} if too_deep(raw, 200) else mask.value(raw)
        if type(record.get("t")) in (int, float) and abs(record["t"]) < 2**53:
            t = float(record["t"])
        lane, text = describe(record, mask.text(answered.get(line, "")), screen)
        if record.get("kind") == "screen":
            screen = str(record.get("text"))
        if len(history.connections) > 1 and record.get("conn") is not None:
            text = f"(process {record['conn']}) {text}"
        detail = _cut(_json(record.get("message", record)), MAX_RECORD) if line in cited else None
        events.append(Event(line, t, lane, _cut(text, MAX_TEXT), detail))
    result.runs[0].timeline = events


def describe(record: Record, answers: str = "", screen: str = "") -> tuple[Lane, str]:
    """Any record's lane and words. `answers` is the method that it responds to; `screen`, the frame before it."""
    sender: Lane = record["from"] if record.get("from") in ("agent", "client") else "harness"
    match record:
        case {"kind": "provider"}:
            return "provider", _provider(record)
        case {"kind": "header"}:
            return "harness", f"starts {record.get('scenario') or 'the trace'}"
        case {"kind": "end"}:
            return "harness", "ends the trace"
        case {"kind": "turn"}:
            return "harness", f"scripts the model for turn {record.get('marker')}"
        case {"kind": "command"}:
            return "agent", f"the command {record.get('marker')} has {record.get('event')}"
        case {"kind": "process"}:
            return _process(record, "agent" if sender == "harness" else sender)
        case {"kind": "stderr"}:
            return "agent" if sender == "harness" else sender, f"stderr: {str(record.get('text')).strip()}"
        case {"kind": "closed"}:
            return sender, "closes the agent's stdin" if sender == "client" else "closes its stdout"
        case {"kind": "wait"}:
            awaited = f"{str(record.get('for')).replace('_', ' ')}"
            seconds = round(took, 2) if type(took := record.get("seconds")) is float else took
            if record.get("met"):
                return "harness", f"watched {seconds} s for {awaited}"
            starved = ", on a machine too busy to prove anything" if record.get("starved") else ""
            return "harness", f"waited {seconds} s in vain for {awaited}{starved}"
        case {"kind": "skip" | "limit"}:
            return "harness", f"stops the scenario: {record.get('reason')}"
        case {"kind": "garbage"}:
            return sender, f"writes {_json(record.get('text'))} ({record.get('reason')})"
        case {"kind": "user", "action": str(action)}:
            return "client", f"the user {_USER_ACTIONS.get(action, action)}"
        case {"kind": "screen"}:
            return "client", _screen(screen, str(record.get("text")))
        case {"kind": "output"}:
            return "client", f"{_program(record)} prints: {str(record.get('text')).strip()}"
        case {"kind": "status"}:
            shown = {key: value for key, value in record.items() if key not in ("t", "kind", "from", "asked") and value}
            return "client", f"reports {_json(shown)}"
        case {"kind": "mock", "event": "waiting", "until": str(until)}:
            return "agent", "waits for ever" if until == "forever" else f"waits for the {until.replace('_', ' ')}"
        case {"kind": "mock", "event": "bait-taken", "how": str(how)}:
            return "client", f"takes the mock's bait: it has {how.replace('ran', 'run')} it"
        case {"kind": "clipboard"}:
            return "client", f"has its terminal copy {_json(record.get('text'))} to the clipboard"
        case {"kind": "mock", "event": str(event)}:
            return "agent", _MOCK_EVENTS.get(event) or _generic("mock", record)
        case {"kind": "offer"}:
            return "harness", f"offers the agent {_json(record.get('names'))}"
        case {"kind": "tracer", "event": "planted"}:
            return "harness", f"plants the word {record.get('word')} ({record.get('what')})"
        case {"kind": "tracer", "event": "seen", "where": str(where)}:
            place = record.get("file") or record.get("program")
            return "harness", f"finds {record.get('word')} {_PLACES.get(where, where)}{f' ({place})' if place else ''}"
        case {"kind": "handshake"}:
            return "harness", "puts the handshake itself to the test"
        case {"kind": "split"}:
            return "harness", "sends that request in pieces, cut inside characters"
        case {"kind": "settled"}:
            return "harness", "has given the client time to show all this"
        case {"kind": kind}:
            return sender, _generic(str(kind), record)
    return sender, _message(record.get("message"), answers)


def _generic(kind: str, record: Record) -> str:
    rest = {key: value for key, value in record.items() if key not in ("t", "kind", "from", "conn", "event", "turn")}
    fields = ", ".join(f"{key}: {_json(value)}" for key, value in rest.items())
    return " ".join(filter(None, (kind, str(record.get("event") or ""), fields)))


def _screen(before: str, after: str) -> str:
    """A frame is told by how it differs from the last one shown."""
    old, new = ([_DECORATION.sub(" ", line).strip() for line in frame.split("\n")] for frame in (before, after))
    for verb, lines, others in (("shows", new, old), ("no longer shows", old, new)):
        if changed := [line for line in lines if line and line not in others]:
            return f"{verb} {_json(' / '.join(changed))}"
    return "redraws the screen"


def _program(record: Record) -> str:
    """A client may be operated through a command for each of the user's actions."""
    return "the process" if record.get("action") in (None, "start") else f"the {record['action']} command"


def _process(record: Record, lane: Lane) -> tuple[Lane, str]:
    process = _program(record)
    match record.get("event"):
        case "started":
            return lane, f"{process} starts"
        case "exited":
            return lane, f"{process} ends" if record.get(
                "code"
            ) is None else f"{process} exits with code {record['code']}"
        case "survivors":
            return lane, f"leaves running {_json(record.get('processes'))}"
        case "killed":
            return "harness", "kills the process"
    return lane, _generic("process", record)


def _provider(record: Record) -> str:
    match event := str(record.get("event")):
        case "text":
            return f"sends {_quote(record.get('text'))}"
        case "thought":
            return f"sends the thought {_quote(record.get('text'))}"
        case "call":
            verb = "begins to call" if record.get("cut") else "calls"
            command = {"ok": "succeeds", "fail": "fails", "long": "never ends"}.get(str(record.get("run")))
            about = f" with a command that {command}" if command else ""
            return f"{verb} {record.get('name')} ({record.get('id')}){about}"
        case "side":
            return f"answers a side request ({record.get('why')})"
        case "invalid":
            return f"refuses {record.get('method')} {record.get('path')}: {record.get('why')}"
        case "done" if record.get("outcome") == "http_error":
            return f"answers HTTP {record.get('status')}"
        case "done":
            usage = f"usage {_json(record['usage'])}" if record.get("usage") else "no usage"
            return f"{_REPLY_ENDS.get(str(record.get('outcome')), record.get('outcome'))}, with {usage}"
        case "request" if record.get("messages"):
            return f"gets a model request with the tool history {_json(record['messages'])}"
    return _PROVIDER_EVENTS.get(event) or _generic("provider", record)


def _message(message: Any, answers: str) -> str:
    if not isinstance(message, dict):
        return _json(message)
    method, params = message.get("method"), message.get("params")
    if method is None:
        if "result" not in message and "error" not in message:
            return _json(message)
        body = f"error {_json(message['error'])}" if "error" in message else _json(message["result"])
        return f"answers {answers or 'id ' + _json(message.get('id'))}: {body}"
    if method == "session/update" and isinstance(update := dig(params, "update"), dict):
        rest = {key: value for key, value in update.items() if key not in ("sessionUpdate", "_meta")}
        if isinstance(text := dig(update, "content", "text"), str):
            return f"{update.get('sessionUpdate')} {_quote(text)}"
        if "toolCallId" in update:
            title = _quote(update["title"], 50) if update.get("title") else ""
            words = (update.get("sessionUpdate"), update["toolCallId"], update.get("status"), title)
            return " ".join(str(word) for word in words if word)
        return f"{update.get('sessionUpdate')} {_json(rest)}"
    if method == "session/prompt":
        texts = [str(block.get("text", block.get("type"))) for block in tables(dig(params, "prompt"))]
        return f"{method} {_quote(' '.join(texts))}"
    if method == "session/request_permission" and (call := dig(params, "toolCall", "toolCallId")):
        return f"{method} for {call}"
    if str(method).startswith("_") and not params:
        return str(method)
    return f"{method} {_json(params)}" if params else str(method)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _quote(text: Any, limit: int = 120) -> str:
    return _json(_cut(str(text), limit))


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
