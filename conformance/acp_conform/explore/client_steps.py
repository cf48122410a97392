"""Writes a client's case out as a scenario: the user's steps, and the script of the mock that they meet."""

from typing import Any

from .cases import Case
from .client_turns import ANSWERED, FORCED, Turn, optional

PAUSE = 0.3
ANSWER_PATIENCE = 3
"""How long the mock waits for the answers that a cancel calls for. It is longer than the rules allow."""
_USAGE = {"inputTokens": 11, "outputTokens": 7, "totalTokens": 18}

_ENDINGS = {
    "finish": "a reply",
    "error": "an error",
    "error_text": "a failure told as text",
    "max_tokens": "the token limit",
    "refusal": "a refusal",
    "disconnect": "a crash",
}
_STOPS = {"cancel": "a stop", "replace": "a model change", "force_stop": "a forced stop"}
_SEQUELS = {"overrun": "a whole answer", "disconnect": "a crash", "ignore": "silence"}
_EVENTS = {
    "thought": "reasoning",
    "text": "text",
    "tool": "a tool call",
    "done": "a tool's result",
    "ask": "a permission request",
    "allowed": "an allowed request",
    "rejected": "a rejected request",
    "pause": "a pause",
}


def render(case: Case) -> dict[str, Any]:
    title = "; then ".join(map(_describe, case))
    steps = [step for index, turn in enumerate(case) for step in _user_steps(turn, optional(case, index))]
    steps += [{"wait": "retired"}] if any(turn.stop in FORCED for turn in case) else []
    mock = {"format": 1, "turns": [_script(turn) for turn in case]}
    return {"title": title[0].upper() + title[1:], "side": "client", "mock": mock, "steps": steps}


def _describe(turn: Turn) -> str:
    what = _STOPS.get(turn.stop) or _ENDINGS[turn.ending]
    what += f" after {_EVENTS[turn.output[-1]]}" if turn.output else ""
    sequel = [_EVENTS[word] for word in turn.late]
    sequel += [_SEQUELS[turn.ending]] if turn.stop in _STOPS and turn.ending in _SEQUELS else []
    return f"{what}, followed by {' and '.join(sequel)}" if sequel else what


def _user_steps(turn: Turn, optional: bool) -> list[Any]:
    steps: list[Any] = [{"prompt": {"optional": True}} if optional else "prompt"]
    steps += [ANSWERED[word] for word in turn.output if word in ANSWERED]
    if turn.stop != "none":
        steps += [{"wait": "output"}, *["cancel"] * (turn.stop == "force_stop"), turn.stop]
        steps += [{"wait": "answers"}] if "ask" in turn.output else []
        steps += [{"watch": PAUSE * (1 + turn.late.count("pause"))}, {"wait": "answers"}] if "ask" in turn.late else []
    if turn.stop in FORCED:
        return [*steps, {"wait": "stop_wait"}]
    return [*steps, {"wait": "stop_wait" if turn.ending == "ignore" else "end"}, "settle"]


def _script(turn: Turn) -> list[Any]:
    words = [*turn.output, *(["cancel", *turn.late] if turn.stop != "none" else [])]
    steps: list[Any] = []
    for index, word in enumerate(words):
        steps += _mock_steps(word, f"$part{index + 1}", words[:index])
    if turn.ending == "ignore":
        return [*steps, {"wait": "forever"}]
    if "ask" in words:
        steps += [{"wait": {"event": "answers", "seconds": ANSWER_PATIENCE}}]
    if turn.ending == "disconnect":
        return [*steps, {"sleep": PAUSE}, {"disconnect": 1}]
    if turn.ending in ("error", "error_text"):
        style = "error" if turn.ending == "error" else "text"
        return [*steps, {"fail": {"message": "The provider answered HTTP 400: $failure.", "style": style}}]
    if turn.stop != "none" and turn.ending == "finish":  # the client is to settle the tool calls that it saw begin
        return [*steps, *[{"close_tools": "cancelled"}] * ("ask" in words), {"end": "cancelled"}]
    if "ask" in words or words.count("tool") > words.count("done"):
        steps += [{"close_tools": "failed" if "ask" in words else "completed"}]
    reason = turn.ending if turn.ending in ("max_tokens", "refusal") else "end_turn"
    return [*steps, {"say": "That is all: $closing."}, {"end": {"reason": reason, "usage": _USAGE}}]


def _mock_steps(word: str, marker: str, before: list[str]) -> list[Any]:
    if word in ANSWERED:
        # The player names the tool call of a request by how many calls came before it.
        call = f"ask{sum(earlier in ('tool', 'ask', *ANSWERED) for earlier in before)}"
        return [{"ask": f"Deploy {marker}"}, {"wait": "answers"}, {"tool": {"id": call, "status": "failed"}}]
    tool = f"job{before.count(word) + 1}"
    steps: dict[str, Any] = {
        "thought": {"think": f"Thinking of {marker}. "},
        "text": {"say": f"Working on {marker}. "},
        "tool": {"tool": {"id": tool, "title": f"Build {marker}"}},
        "done": {"tool": {"id": tool, "status": "completed"}},
        "ask": {"ask": f"Deploy {marker}"},
        "pause": {"sleep": PAUSE},
        "cancel": {"wait": "cancel"},
    }
    return [steps[word]]
