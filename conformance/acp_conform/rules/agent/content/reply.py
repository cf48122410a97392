"""The model's text and reasoning, on their way to the client."""

import re
from collections import Counter
from collections.abc import Iterator

from ....history import At, History, Turn
from ....history.conversation import Reply, authors, replies
from ....history.differences import find, first_difference, garbling, squeeze
from ....history.transcript import Role, Text
from ....trace import MARKER
from ....trace.requests import TRACER
from ...base import Finding, Findings, inapplicable, passed, violated
from . import law

_SOURCE = "v1/prompt-turn#3-agent-reports-output"
_WORD = re.compile(r"\w+")


def _written(history: History, role: Role) -> Iterator[tuple[Turn, list[Reply]]]:
    """Where prompts overlap, nothing on the wire says whose text is whose, so those turns are left out."""
    return ((turn, found) for turn in history.turns if not turn.overlapped and (found := replies(turn, role)))


@law(
    "content.reply",
    source=_SOURCE,
    fix="Send each piece of the model's text once, unchanged, as agent_message_chunk of its own session. Do not trim "
    "chunks, and do not send the finished message again after its deltas.",
    needs="a finished turn in which the scripted model says something",
)
def reply(history: History) -> Findings:
    """The model's text reaches the client once, whole, in order and with its whitespace, as a message of its own
    session. The agent may add notices, regroup chunks, trim the two ends of a reply, and drop one that failed or was
    refused. A last reply that is missing is left to `turn.completes`."""
    for turn, passages in _written(history, "message"):
        shown = turn.transcript.of("message")
        problem = _doubled(turn, passages, shown) or _damaged(turn, passages, shown)
        if problem:
            yield problem
        elif owed := [passage for passage in passages if passage.owed and find(passage.text, shown.text)]:
            yield passed("", owed[0].at)
        if turn.marker and len(turn.exchanges) == 1 and passages[0].owed and turn.prompt_text in shown.text:
            message = "The agent sent the user's prompt back as its own message."
            yield violated(message, turn.prompt.at, shown.last(turn.prompt_text), cause="echoed-prompt", minor=True)
    yield from _misdelivered(history)


def _doubled(turn: Turn, passages: list[Reply], shown: Text) -> Finding | None:
    """A retry has markers of its own, so a marker that shows twice was sent twice."""
    counts, thoughts = Counter(MARKER.findall(shown.text)), set(MARKER.findall(turn.transcript.of("thought").text))
    for passage in passages:
        if passage.exchange.failed or passage.exchange.outcome == "refusal" or passage.exchange.oddities:
            continue  # an error message may quote it
        for marker in MARKER.findall(passage.text):
            if counts[marker] > 1:
                message = "The agent sent the text of the model's reply twice."
                return violated(message, passage.at, shown.last(marker), cause="doubled")
            if counts[marker] and marker in thoughts:
                message = "The agent sent the model's reply both as a message and as a thought."
                return violated(message, passage.at, shown.last(marker), cause="also-as-thought", minor=True)
    return None


def _damaged(turn: Turn, passages: list[Reply], shown: Text) -> Finding | None:
    cursor, extra = 0, list[tuple[str, At | None]]()
    for passage in (passage for passage in passages if passage.owed):
        match = find(passage.text, shown.text, cursor)
        if match is None:
            return _missing(turn, passage, shown, cursor)
        if match.how == "respaced":
            message = "The agent changed the whitespace in the model's reply, as by trimming each chunk."
            return violated(message, passage.at, shown.place(match.end), cause="whitespace")
        cursor = match.end
        extra += [(text, shown.place(cursor)) for text in match.skipped]
    if not all(passage.owed for passage in passages):
        return None  # what is left over may be the beginning of a reply that was given up
    own = {word for passage in passages for word in _WORD.findall(passage.text)}
    for text, at in [*extra, (shown.text[cursor:], shown.place(len(shown.text)))]:
        if len(squeeze(text)) > 3 and (words := set(_WORD.findall(text))) and words <= own:
            return violated("The agent sent part of the model's reply twice.", passages[0].at, at, cause="doubled")
    return None


def _missing(turn: Turn, passage: Reply, shown: Text, start: int) -> Finding | None:
    assert turn.end
    markers = MARKER.findall(passage.text)
    own = set(markers)
    in_order = [marker for marker in MARKER.findall(turn.text) if marker in own] == markers
    if (passage.exchange.outcome == "stop" and not in_order) or turn.end.stop_reason == "cancelled":
        return None
    if find(passage.text, shown.text):
        return violated("The agent sent the model's replies out of order.", passage.at, turn.end.at, cause="order")
    if how := garbling(shown.text):
        message = f"The agent decoded the model's stream {how}, and so garbled the reply."
        return violated(message, passage.at, first_difference(passage.text, shown, start), cause="garbled")
    if markers and markers[-1] in shown.text:
        message = "The model's reply reached the client with parts missing, changed or out of order."
        return violated(message, passage.at, first_difference(passage.text, shown, start), cause="altered")
    if find(passage.text, (thoughts := turn.transcript.of("thought")).text):
        message = "The agent sent the model's text as a thought, and not as a message."
        return violated(message, passage.at, thoughts.last(passage.text.split()[-1]), cause="as-thought", minor=True)
    if passage.exchange.outcome == "max_tokens" and turn.end.stop_reason != "max_tokens":
        return None  # the agent takes the token limit for a failure
    when = "before a tool call" if passage.exchange.calls else "up to its token limit"
    return violated(f"What the model said {when} never reached the client.", passage.at, turn.end.at, cause="lost")


def _misdelivered(history: History) -> Findings:
    """`turn.completes` sees a reply in another turn. This is for a session that has none."""
    for session in (session for session in history.sessions() if not (session.introduced or session.fork)):
        for update in (update for update in session.stray if update.kind == "message"):
            for turn, _, at in authors(history, update.text):
                if turn.session.id != session.id and turn.open_at(update.at) and not turn.overlapped:
                    message = "The agent sent the model's reply to another session."
                    yield violated(message, at, update.at, cause="wrong-session")


@law(
    "content.reasoning",
    source=_SOURCE,
    fix="Send each piece of the model's reasoning once, unchanged, as agent_thought_chunk.",
    needs="a finished turn in which the scripted model reasons",
)
def reasoning(history: History) -> Findings:
    """The model's reasoning reaches the client once and whole, as a thought. The agent may give each piece a heading,
    or ignore reasoning altogether; one that keeps it and never shows it gets a warning."""
    for turn, passages in _written(history, "thought"):
        shown = turn.transcript.of("thought")
        written = Counter(squeeze(passage.text) for passage in passages)
        for passage in (passage for passage in passages if passage.owed):
            yield _judge_thought(turn, passage, shown, written[squeeze(passage.text)])


def _judge_thought(turn: Turn, passage: Reply, shown: Text, times: int) -> Finding:
    match, text, last = find(passage.text, shown.text), squeeze(passage.text), passage.text.split()[-1]
    if squeeze(shown.text).count(text) > times:
        return violated("The agent sent the model's reasoning twice.", passage.at, shown.last(last), cause="doubled")
    if text in squeeze(turn.text):
        message = "The agent sent the model's reasoning as part of its message."
        return violated(message, passage.at, turn.transcript.of("message").last(last), cause="as-message", minor=True)
    if match and match.how == "respaced":
        message = "The agent changed the whitespace in the model's reasoning, as by trimming each chunk."
        return violated(message, passage.at, shown.place(match.end), cause="whitespace", minor=True)
    if match and passage.exchange.request.hides_reasoning:
        message = "The agent has the model reason but does not ask for the text, so a real API would send none to show."
        return violated(message, passage.exchange.at, cause="never-asked", minor=True)
    if match:
        return passed("", shown.place(match.end))
    if any(word in shown.text for word in TRACER.findall(passage.text)):
        message = "The model's reasoning reached the client with parts missing, changed or out of order."
        return violated(message, passage.at, first_difference(passage.text, shown), cause="altered")
    later = (e.request.sent for other in turn.session.turns for e in other.exchanges if e.request.sent)
    if not shown.text and any(passage.text in message.reasoning for sent in later for message in sent.messages):
        message = "The agent gives the model's reasoning back to the model, but never shows it to the client."
        return violated(message, passage.at, turn.end.at if turn.end else None, cause="hidden", minor=True)
    return inapplicable("The agent does not show the model's reasoning.")
