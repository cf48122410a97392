"""Puts the lines of a trace that matter, and its model requests, into words for the reports."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ..history import History
from ..history.client.display import lines_that_matter, screenshot_for
from ..history.client.view import ClientView
from ..jsonrpc import too_deep
from ..protocol import dig, tables
from ..rules import RULES
from ..trace import Line
from ..trace.logs import UNJUDGED
from ..trace.records import Lane, ModelAsked, Output, Screen, Status, Stderr, parse
from ..trace.records.base import as_json, quote
from ..trace.requests import SentMessage, SentRequest
from .crash import crash_line, shortened, stderr_around
from .masking import Masker, without_settings
from .model import Check, Event, ScenarioResult, by_offending_line

WHOLE = 150
"""A trace of up to this many lines is shown whole. Of a longer one: its ends, and what surrounds the evidence."""
LAST_ROWS = 12
CONTEXT = 8
MAX_EVIDENCE = 12
MAX_TEXT = 240
MAX_QUOTE = 160
"""Of a longer text on a client's display, only the lines that matter are quoted."""
MAX_OFFENDING = 600
MAX_RECORD = 2000
MAX_REQUEST = 3000
MAX_PART = 800

Reader = Callable[[set[int]], Iterable[tuple[int, Line]]]
"""Gives the records on these lines, in order."""

_DECORATION = re.compile(r"[\s\u2500-\u259f]+")
"""Spaces, and the characters that terminals draw boxes with."""
_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")
Patterns = Collection[re.Pattern[str]]


def illustrate(result: ScenarioResult, history: History, read: Reader, mask: Masker) -> None:
    """Give a freshly judged result its timeline, and mask its messages."""
    mask = mask.knowing(history)
    for check in result.checks:
        check.message = mask.message(check.message)
        check.cause = check.cause and mask.message(check.cause)
        if len(check.evidence) > MAX_EVIDENCE:
            check.evidence = check.evidence[: MAX_EVIDENCE // 2] + check.evidence[-MAX_EVIDENCE // 2 :]
    cited = {line for check in result.checks if check.is_finding for line in check.evidence}
    last = history.last.line
    wanted = {line for check in result.checks for line in check.evidence}
    wanted |= {*range(1, 1 + (last if last <= WHOLE else 3 * CONTEXT)), *range(last - 2 * CONTEXT, last + 1)}
    wanted |= {near for line in cited for near in range(line - CONTEXT, line + CONTEXT + 1)}
    violations = by_offending_line(result.checks)
    stderr = list(history.records(Stderr))
    sent = dict(request_additions(history, mask, MAX_PART)) if cited else {}
    events = result.runs[0].timeline = []
    for event, record in told(history, read({line for line in wanted if 1 <= line <= last}), mask):
        broken = violations.get(event.line, [])
        event.text = shortened(event.text, MAX_OFFENDING if broken else MAX_TEXT)
        for check in broken:
            event.text += _deciding_fields(check, record.get("message"), event.text)
            check.stderr = stderr_around(stderr, event.line, event.t, mask) if check.side == "agent" else []
        if event.line in cited:
            event.record = shortened(as_json(record.get("message", record)), MAX_RECORD)
        if event.line in sent:
            event.request = shortened(sent[event.line], MAX_REQUEST)
        events.append(event)
    _mark_crash(result.checks, history)
    for check in result.checks:
        if check.outcome == "inconclusive" and check.side == "client":
            shown = [each.text_at(history.last) for each in history.derived(ClientView).surfaces]
            rows = (" ".join(row.split()) for row in mask.message("\n".join(shown)).split("\n"))
            check.screen = [shortened(row, MAX_TEXT) for row in rows if re.search(r"\w", row)][-LAST_ROWS:]
        frame = screenshot_for(history, check.evidence) if check.is_finding and check.evidence else None
        if frame and frame.png and _BASE64.fullmatch(frame.png) and not mask.finds(frame.text or ""):
            check.screenshot = frame.png


def told(history: History, lines: Iterable[tuple[int, Line]], mask: Masker) -> Iterator[tuple[Event, Line]]:
    """Each of these lines in words, at any length, and masked."""
    answered = {call.answer.at.line: call.method for call in history.calls() if call.answer}
    patterns = list(ClientView(history).patterns.values())
    t, screen = 0.0, ""
    for line, raw in lines:
        raw = {key: value for key, value in raw.items() if key != "png"}
        deep = too_deep(raw, 200)
        record: Line = {"kind": "a line nested too deeply to show"} if deep else without_settings(mask.value(raw))
        if type(record.get("t")) in (int, float) and abs(record["t"]) < 2**53:
            t = float(record["t"])
        lane, text = describe(record, mask.text(answered.get(line, "")), screen, patterns)
        if record.get("kind") == "screen":
            screen = str(record.get("text"))
        if len(history.connections) > 1 and record.get("conn") is not None:
            text = f"(process {record['conn']}) {text}"
        yield Event(line, t, lane, text), record


def _mark_crash(checks: list[Check], history: History) -> None:
    """What is undecided after a crash follows from it too, provided that some rule was broken by it."""
    violations = [check for check in checks if check.outcome == "violated" and check.side == "agent" and check.evidence]
    crash = crash_line(history) if violations else None
    if crash is None:
        return
    for check in violations:
        line = check.evidence[-1]
        check.crashed = line >= crash and (RULES[check.rule].follows_crash or line == crash)
    if any(check.crashed for check in violations):
        for check in checks:
            check.crashed |= check.outcome == "inconclusive" and check.side == "agent"


def _deciding_fields(check: Check, message: Any, text: str) -> str:
    """The field of the offending message that the cause names, if the words for that message leave it out."""
    for name in reversed(re.findall(r"\w+", check.cause or "")):
        if values := list(_values_of(name, message)):
            shown = as_json(values[0]) in text or (isinstance(values[0], str) and values[0] in text.split())
            return "" if shown else f" with {as_json(name)}: {shortened(', '.join(map(as_json, values)), MAX_TEXT)}"
    return ""


def _values_of(name: str, value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and name in value:
        yield value[name]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _values_of(name, item)


def describe(line: Line, answers: str = "", screen: str = "", patterns: Patterns = ()) -> tuple[Lane, str]:
    """Any line's lane and words. `answers` is the method that it responds to; `screen`, the frame before it."""
    sender: Lane = line["from"] if line.get("from") in ("agent", "client") else "harness"
    if "kind" not in line:
        return sender, _message(line.get("message"), answers)
    if line["kind"] == UNJUDGED:
        return sender, f"does not judge this, as {line.get('reason')}: {_message(line.get('logged'), '')}"
    record = parse(line)
    if isinstance(record, Screen):
        return record.lane, _screen(screen, record.text or "", patterns)
    if isinstance(record, Output | Status) and record.text and len(record.text) > MAX_QUOTE:
        record = replace(record, text=" / ".join(lines_that_matter(record.text.split("\n"), patterns)))
    return record.lane if record else sender, (record and record.words()) or _fields(line)


def _fields(line: Line) -> str:
    rest = {key: value for key, value in line.items() if key not in ("t", "kind", "from", "conn", "event", "turn")}
    fields = ", ".join(f"{key}: {as_json(value)}" for key, value in rest.items())
    return " ".join(filter(None, (str(line["kind"]), str(line.get("event") or ""), fields)))


def _screen(before: str, after: str, patterns: Patterns) -> str:
    """A frame is told by how it differs from the last one shown."""
    old, new = ([_DECORATION.sub(" ", line).strip() for line in frame.split("\n")] for frame in (before, after))
    for verb, lines, others in (("shows", new, old), ("no longer shows", old, new)):
        if changed := [line for line in lines if line and line not in others]:
            quoted = lines_that_matter(changed, patterns) if sum(map(len, changed)) > MAX_QUOTE else changed
            return f"{verb} {as_json(' / '.join(quoted))}"
    return "redraws the screen"


def _message(message: Any, answers: str) -> str:
    if not isinstance(message, dict):
        return as_json(message)
    method, params = message.get("method"), message.get("params")
    if method is None:
        if "result" not in message and "error" not in message:
            return as_json(message)
        body = f"error {as_json(message['error'])}" if "error" in message else as_json(message["result"])
        return f"answers {answers or 'id ' + as_json(message.get('id'))}: {body}"
    if method == "session/update" and isinstance(update := dig(params, "update"), dict):
        rest = {key: value for key, value in update.items() if key not in ("sessionUpdate", "_meta")}
        if isinstance(text := dig(update, "content", "text"), str):
            return f"{update.get('sessionUpdate')} {quote(text)}"
        if "toolCallId" in update:
            title = quote(update["title"], 50) if update.get("title") else ""
            words = (update.get("sessionUpdate"), update["toolCallId"], update.get("status"), title)
            return " ".join(str(word) for word in words if word)
        return f"{update.get('sessionUpdate')} {as_json(rest)}"
    if method == "session/prompt":
        texts = [str(block.get("text", block.get("type"))) for block in tables(dig(params, "prompt"))]
        return f"{method} {quote(' '.join(texts))}"
    if method == "session/request_permission" and (call := dig(params, "toolCall", "toolCallId")):
        return f"{method} for {call}"
    return f"{method} {as_json(params)}" if params else str(method)


def request_additions(history: History, mask: Masker, limit: int | None = None) -> Iterator[tuple[int, str]]:
    """Each kept request's line, and what it adds to the request before. `limit` is for each text in it."""
    before = None
    for asked in history.records(ModelAsked):
        if asked.sent:
            yield asked.at.line, request_words(asked.sent, mask, before, limit)
            before = asked.sent


def request_words(sent: SentRequest, mask: Masker, before: SentRequest | None = None, limit: int | None = None) -> str:
    parts = [("model", sent.model)] if not before or before.model != sent.model else []
    if not before or before.instructions != sent.instructions:
        parts.append(("instructions", sent.instructions))
    if not before or before.tools != sent.tools:
        parts.append(("tools", ", ".join(sent.tools) or "none"))
    pairs = zip(before.messages if before else [], sent.messages, strict=False)
    if same := len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))):
        parts.append(("messages", f"the first {same} as in the request before"))
    parts += (part for message in sent.messages[same:] for part in _request_parts(message))
    masked = (mask.text(f"{label}: {text}") for label, text in parts)
    return "\n".join((shortened(text, limit) if limit else text).replace("\n", "\n    ") for text in masked)


def _request_parts(message: SentMessage) -> Iterator[tuple[str, str]]:
    if message.reasoning:
        yield "reasoning", message.reasoning
    if message.text or not (message.calls or message.results or message.media):
        yield message.role, message.text
    for call in message.calls:
        yield f"call {call.id}", f"{call.name} {call.arguments}"
    for result in message.results:
        yield f"{'failure' if result.error else 'result'} of {result.id}", result.text
    for digest in message.media:
        yield f"{message.role}'s media", digest
