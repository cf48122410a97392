"""Writes an agent's case out as a scenario, in the shorthand that a person would use."""

from typing import Any

from ..history.model import QUIET_WINDOW
from .agent_turns import AT_A_TOOL, CANCELS, FAILURES, LIMITS, RUNS, Turn, calls
from .cases import Case

UPTAKE = 0.1
"""Time for the agent to take in what has no event to wait for. It improves the aim; no verdict rests on it."""
FAILURE_UPTAKE = 0.4
_SERVER_ERROR = {"http_error": 500}
_CONTROL = [{"prompt": {"session": "control", "model": [[_SERVER_ERROR], ["text"]]}}, {"wait": "turn_end"}]
"""Shows the driver how soon the agent retries."""

_ENDINGS = {
    "finish": "a reply",
    "cancel": "a cancel",
    "cancel_twice": "two cancels",
    "error": "a provider error",
    "dropped": "a dropped connection",
    "ended": "a body that ends",
    "max_tokens": "the token limit",
    "refusal": "a refusal",
    "no_usage": "a reply without usage",
}
_PLACES = {
    "prompt": "straight after the prompt",
    "arguments": "in the middle of a tool call",
    "permission": "at a permission request",
    "allowed": "as a command is allowed",
    "command": "while a command runs",
    "backoff": "in back-off",
    "thought": "after reasoning",
    "text": "after text",
    "ok": "after a tool call",
    "fail": "after a tool call",
    "next": "after a command",
    "retry": "after a retry",
}


def render(case: Case) -> dict[str, Any]:
    overlapping = any(turn.spans for turn in case)
    named = any(turn.session or turn.pause == "backoff" for turn in case)
    steps: list[Any] = [{"session": name} for name in sorted({_session(turn) for turn in case}) if overlapping]
    steps += _CONTROL if any(turn.pause == "backoff" for turn in case) else []
    paused: list[tuple[int, list[Any]]] = []
    for index, turn in enumerate(case):
        writer = _Writer(turn, _session(turn) if named else None, f"turn{index + 1}" if turn.spans else None)
        steps += writer.opening()
        paused.insert(0, (index + turn.spans, writer.closing()))
        steps += [step for due, closing in paused if due == index for step in closing]
    title = "; then ".join(map(_describe, case))
    return {"title": title[0].upper() + title[1:], "steps": steps}


def _session(turn: Turn) -> str:
    return chr(ord("a") + turn.session)


def _describe(turn: Turn) -> str:
    place = _PLACES.get(turn.pause) or (_PLACES[turn.output[-1]] if turn.output else "")
    notes = {"in another session": turn.session, "kept waiting": turn.spans, "with a late cancel": turn.idle_cancel}
    ending = " ".join(filter(None, (_ENDINGS[turn.ending], place)))
    return ", ".join([ending, *(words for words, true in notes.items() if true)])


class _Writer:
    def __init__(self, turn: Turn, session: str | None, name: str | None) -> None:
        self._turn = turn
        self._session = session
        self._name = name
        self._asks = turn.pause in ("permission", "allowed")
        self._cancelled = turn.ending in CANCELS
        self._holds = turn.streaming if turn.pause in AT_A_TOOL else self._cancelled or turn.spans > 0

    def opening(self) -> list[Any]:
        """From the prompt to the pause."""
        turn, rounds = self._turn, self._model()
        prompt = {
            "session": self._session,
            "turn": self._name,
            "permission": "hold" if self._asks else "reject" if turn.rejects else None,
            "model": rounds if len(rounds) > 1 else rounds[0],
        }
        steps: list[Any] = [{"prompt": {key: value for key, value in prompt.items() if value}}]
        if self._asks:
            steps += [{"wait": "permission"}, {"answer": "allow"}] * calls(turn.output) + [{"wait": "permission"}]
        elif turn.pause in ("command", "backoff"):
            steps += [{"wait": "command_running" if turn.pause == "command" else "backoff"}]
        if self._holds and turn.pause not in ("prompt", "backoff"):
            steps += [{"wait": "model_held"}]
            unseen = turn.pause == "arguments" or (turn.pause == "model" and turn.rounds[-1][-1:] not in ([], ["text"]))
            steps += [{"watch": UPTAKE}] if unseen and not turn.spans else []
        return steps

    def closing(self) -> list[Any]:
        """From the pause to the end."""
        turn, name = self._turn, self._name
        cancel = {"cancel": self._session} if self._session else "cancel"
        steps: list[Any] = [self._step("answer", "with", "allow")] if turn.pause == "allowed" else []
        if self._cancelled:
            steps += [cancel] * (1 + CANCELS.index(turn.ending))
        else:
            steps += [{"release": name} if name else "release"] if self._holds else []
            if self._asks:  # an agent may rightly wait for this answer before it ends a failed turn
                steps += [{"watch": FAILURE_UPTAKE}] if self._holds else []
                steps += [self._step("answer", "with", "reject" if turn.rejects else "allow")]
        steps += [self._step("wait", "for", "turn_end")]
        return [*steps, cancel, {"watch": QUIET_WINDOW}] if turn.idle_cancel else steps

    def _step(self, step: str, key: str, word: str) -> dict[str, Any]:
        return {step: {key: word, "turn": self._name} if self._name else word}

    def _model(self) -> list[list[Any]]:
        turn = self._turn
        if turn.pause == "backoff":
            return [[_SERVER_ERROR], ["hold"]]
        *earlier, last = [[_item(word) for word in words] for words in turn.rounds]
        if turn.pause == "arguments":
            last += [{"run": "ok", "partial": True}]
        elif turn.pause in AT_A_TOOL:
            last += [{"run": "long" if turn.pause == "command" else "ok"}, *[{"run": "ok"}] * turn.queued]
        tail, later = self._ending(last)
        return [*earlier, [*last, *["hold"] * self._holds, *tail], *later]

    def _ending(self, said: list[Any]) -> tuple[list[Any], list[list[Any]]]:
        """The rest of the round that has the pause, and the rounds after it."""
        turn = self._turn
        if turn.ending == "error":  # a 400 stays in force; an agent that retries anything else gets its reply
            return (["stream_error"], [["text"]]) if said else ([{"http_error": 400}], [])
        if turn.ending in FAILURES or turn.pause == "arguments":
            return [{"cut": "ended" if turn.ending == "ended" else "dropped"}], []
        if self._cancelled:
            return [], [["hold"]] if turn.pause == "command" else []
        if turn.pause in AT_A_TOOL or calls(turn.rounds[-1]):
            return [], [["text"]]
        last: Any = {"finish": turn.ending} if turn.ending in LIMITS else turn.ending
        return ["text"] if turn.ending == "finish" else ["text", last], []


def _item(word: str) -> Any:
    return {"run": word} if word in RUNS else _SERVER_ERROR if word == "retry" else word
