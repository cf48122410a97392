"""The parts of a prompt, and the turns before it, on their way to the model."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from ....history import Exchange, History, Turn
from ....history.conversation import may_have_compacted
from ....history.differences import find, squeeze
from ....history.memory import Change, Recall, recalls
from ....history.settings import choices_between
from ....protocol import dig, tables
from ....trace import MARKER
from ....trace.requests import LEFT_OUT, SIDE_TEXT, TRACER, SentRequest
from ...base import Finding, Findings, inapplicable, passed, violated
from ..helpers.content import judge_change
from . import law

_EXPLAINED = re.compile(
    r"support|cannot|can't|could not|unable|unavailable|not (able|available)|\.(png|wav)\b", re.IGNORECASE
)
"""Words with which an agent says that the model takes no such content, or where it has saved it."""
_LOCAL_URI = re.compile(r"(?!https?:|gs:|s3:)[a-z][\w+.-]*:/")


@law(
    "content.prompt",
    source="v1/initialization#prompt-capabilities",
    fix="Pass every block of the prompt on to the model. If the model cannot take one, say so, or do not advertise it.",
    needs="a prompt that the agent takes to the scripted model",
)
def prompt(history: History) -> Findings:
    """Each part of an accepted prompt reaches the model: its text, a link's name, a resource's text, an image, a sound.
    The agent may wrap them, re-encode media, or say that the model cannot take them."""
    for turn in history.turns:
        first = turn.exchanges[0] if turn.exchanges else None
        if first is None or (sent := first.request.sent) is None or turn.refusable:
            continue
        for block in tables(dig(turn.prompt.params, "prompt")):
            kind = block.get("type")
            if kind in ("image", "audio"):
                yield _judge_media(turn, first, sent, kind)
            elif kind in ("text", "resource", "resource_link"):
                yield from _judge_words(turn, first, sent, block)


def _judge_words(turn: Turn, first: Exchange, sent: SentRequest, block: dict[str, Any]) -> Findings:
    places, resource = (turn.prompt.at, first.at), block.get("resource")
    name = str(dig(resource or block, "uri")).rpartition("/")[2]
    if block["type"] == "resource_link":
        if name in sent.text or str(block.get("name")) in sent.text:
            yield passed("", *places)
        elif LEFT_OUT not in sent.text:
            yield violated("The model was told nothing of the prompt's resource link.", *places, cause="link-lost")
        return
    text = dig(resource or block, "text")
    if not isinstance(text, str) or not text.isascii():
        return  # wire.utf8 judges what becomes of other characters
    words = TRACER.findall(text)
    if find(text, sent.text) or (words and all(word in sent.text for word in words)):
        yield passed("", *places)
    elif LEFT_OUT in sent.text and not words:
        yield inapplicable("The trace keeps only part of the model request.")
    elif not resource:
        # Quoting, as in JSON or XML, changes only the characters between words.
        if not find(" ".join(re.findall(r"\w+", text)), sent.text):
            yield violated("Part of the prompt's text never reached the model.", *places, cause="text-lost")
    elif name in sent.text:
        message = "The model got an embedded resource's name without its text, which may not be saved yet."
        yield violated(message, *places, cause="resource-as-link", minor=True)
    else:
        yield violated("The prompt's embedded resource never reached the model.", *places, cause="resource-lost")


def _judge_media(turn: Turn, first: Exchange, sent: SentRequest, kind: str) -> Finding:
    start = next((n for n, message in enumerate(sent.messages) if str(turn.marker) in message.text), 0)
    while start and sent.messages[start - 1].role == "user":
        start -= 1
    own, places = sent.messages[start:], (turn.prompt.at, first.at)
    media = [each for message in own for each in message.media]
    if media and all(_LOCAL_URI.match(each) for each in media):
        if kind not in (block.get("type") for block in tables(dig(turn.prompt.params, "prompt")) if block.get("uri")):
            return inapplicable("The model was sent only another block's URI.")
        message = f"The model got the {kind}'s local URI in place of its data, and no provider can fetch that."
        return violated(message, *places, cause=f"{kind}-as-uri")
    if media:
        return passed("", *places)
    if any(SIDE_TEXT in message.text for message in own):
        return inapplicable(f"The agent had the {kind} described in a side request, and passed on the description.")
    lines = "\n".join([*(message.text for message in own), turn.text]).splitlines()
    mentions = [line for line in lines if re.search(rf"{kind}|media|attach", line, re.IGNORECASE)]
    if any(_EXPLAINED.search(line) for line in mentions):
        return inapplicable(f"The agent says that its model takes no {kind}, or hands it over as a file.")
    if any(re.search(rf"[\[(<]\s*{kind}", each.text, re.IGNORECASE) for each in own):
        message = f"The model got a placeholder for the prompt's {kind}, and nobody was told why."
        return violated(message, *places, cause=f"{kind}-placeholder", minor=True)
    message = f"The agent advertises and accepts {kind} content, but none reached the model, and nobody was told why."
    return violated(message, *places, cause=f"{kind}-lost")


@law(
    "content.history",
    source="v1/prompt-turn#6-continue-conversation",
    fix="Keep one list of messages for each session, add each prompt and reply to it once, and send all of it.",
    needs="a finished turn, and a later one in the same session that reaches the scripted model",
)
def conversation(history: History) -> Findings:
    """Each finished turn's prompt and reply are in the session's later model requests, once and in order. It is a
    warning if one is changed, or if a tool call, its result or the words before it are lost or changed. The agent may
    compact them, and may drop a turn that was cancelled, refused or failed. What is lost by loading or resuming a
    session is left to `session.context`."""
    prompts = Counter(marker for call in history.calls("session/prompt") for marker in MARKER.findall(str(call.params)))
    for recall in history.derived(recalls):
        turn, exchange = recall.turn, recall.exchange
        so_far = (each for each in turn.session.conversation.turns if each.prompt.at <= turn.prompt.at)
        if problem := _repeated([each for each in so_far if each.marker and prompts[each.marker] == 1], exchange):
            yield problem
            continue
        own = [earlier for earlier in recall.earlier if not recall.follows_restore(earlier)]
        if not recall.in_order and own:
            message = "A model request holds the conversation out of order."
            yield violated(message, own[0].prompt.at, exchange.at, cause="order")
        for change in (change for change in recall.changes if not recall.follows_restore(change.turn)):
            yield _judge_change(history, recall, change)
        if intact := [earlier for earlier in own if all(change.turn is not earlier for change in recall.changes)]:
            yield passed("", intact[0].prompt.at, exchange.at)


def _repeated(turns: list[Turn], exchange: Exchange) -> Finding | None:
    """A prompt may be quoted, as in a reminder of the task. It is doubled if a whole message or the text repeats."""
    sent = exchange.request.sent
    assert sent
    replies = Counter(word for m in sent.messages if m.role == "assistant" for word in MARKER.findall(m.text))
    asked = [squeeze(message.text) for message in sent.messages if message.role == "user"]
    for turn in turns:
        if any(replies[marker] > 1 for earlier in turn.exchanges for marker in earlier.texts):
            message = "A model request holds an earlier reply twice."
            return violated(message, turn.prompt.at, exchange.at, cause="doubled-reply")
        holding, prompt = [text for text in asked if str(turn.marker) in text], squeeze(turn.prompt_text)
        if len(set(holding)) < len(holding) or any(prompt * 2 in text for text in holding):
            if any(SIDE_TEXT in each.text for each in sent.messages):
                continue  # after a summary, an agent may state the task again
            message = "A model request holds one of the user's prompts twice."
            return violated(message, turn.prompt.at, exchange.at, cause="doubled-prompt")
    return None


def _judge_change(history: History, recall: Recall, change: Change) -> Finding:
    if may_have_compacted(history, change.turn, recall.turn, recall.exchange):
        return inapplicable("The agent may have compacted the conversation.")
    finding, turns = judge_change(recall, change), recall.turn.session.turns
    if finding.cause not in ("turn-lost", "reply-lost") or change.turn is recall.turn:
        return finding
    if (index := turns.index(recall.turn)) and (choices := choices_between(turns[index - 1], recall.turn)):
        message = f"After a change of {choices[-1].kind}, the model no longer got an earlier turn."
        return replace(finding, message=message, cause=f"lost-after-{choices[-1].kind}", minor=False)
    return replace(finding, minor=False)
