"""The outline of an agent's turn, and which outlines make sense."""

from dataclasses import dataclass, replace

from .cases import Case, Outline

RUNS = ("ok", "fail")
CANCELS = ("cancel", "cancel_twice")
FAILURES = ("error", "dropped", "ended")
LIMITS = ("max_tokens", "refusal")
AT_A_TOOL = ("permission", "allowed", "command")
FLEETING = ("prompt", "backoff", "allowed")
"""The pauses that are only an instant: nothing but a cancel fits into one."""

ABILITIES = {
    "streams": "the agent does not stream from its model",
    "tools": "the agent runs no shell tool",
    "asks": "the agent does not ask permission",
    "processes": "the agent's processes cannot be seen",
    "usage_optional": "the model API always reports usage",
    "long_commands": "the agent does not run the long command",
    "eager": "the agent starts a tool only once the stream has ended",
    "leaves_commands": "after a failure the agent waits for its command",
    "asks_in_turn": "the agent asks about parallel commands all at once",
    "goes_on": "the agent ends a turn at a rejection",
    "retries": "the agent has no back-off before a retry",
    "concurrent": "the agent runs one turn at a time",
}


@dataclass(frozen=True)
class Turn(Outline):
    SIMPLER = {  # noqa: RUF012
        "thought": "text",
        "fail": "ok",
        "allowed": "permission",
        "cancel_twice": "cancel",
        "ended": "dropped",
        "dropped": "error",
    }

    output: tuple[str, ...] = ()
    """What the model does before the pause: thought, text, a command (ok, fail), `next` round, or a 500 to `retry`."""
    pause: str = "model"
    """Where the ending strikes: after the prompt, at the model, in a call's arguments, at a permission request, when
    that is allowed, in a command, or in back-off. The pauses at a tool bring their own call."""
    ending: str = "finish"
    queued: bool = False
    """Whether another call follows the one at the pause."""
    streaming: bool = False
    """Whether the reply that made the call at the pause is still open."""
    rejects: bool = False
    session: int = 0
    spans: int = 0
    """How many of the next turns are played, in other sessions, during the pause."""
    idle_cancel: bool = False
    """Whether a cancel follows the end."""

    @property
    def rounds(self) -> list[list[str]]:
        rounds: list[list[str]] = [[]]
        for word in self.output:
            rounds[-1] += [] if word == "next" else [word]
            rounds += [[]] if word in ("next", "retry") else []
        return rounds

    @property
    def runs(self) -> bool:
        return self.pause in AT_A_TOOL or calls(self.output) > 0


def calls(words: tuple[str, ...] | list[str]) -> int:
    return sum(word in RUNS for word in words)


def tidy(case: Case) -> Case:
    turns = [_tidy_turn(turn) for turn in case]
    sessions = list(dict.fromkeys(turn.session for turn in turns))
    return tuple(
        replace(turn, session=sessions.index(turn.session), spans=_room(turn, turns[index + 1 :]))
        for index, turn in enumerate(turns)
    )


def _room(turn: Turn, later: list[Turn]) -> int:
    """A session has one turn at a time. An agent may also keep one queue for the commands of all its sessions."""
    for count, other in enumerate(later[: turn.spans]):
        if other.session == turn.session or other.pause == "backoff" or (turn.pause in AT_A_TOOL and other.runs):
            return count
    return min(turn.spans, len(later))


def _tidy_turn(turn: Turn) -> Turn:
    pause, ending = turn.pause, turn.ending
    cancelled = ending in CANCELS
    fits = {"model": True, "arguments": ending in FAILURES, "command": ending in FAILURES}
    if not (cancelled or fits.get(pause, pause == "permission" and ending not in LIMITS)):
        pause = "model"
    if ending in FAILURES and (pause == "arguments") != (ending == "ended") and ending != "dropped":
        # Only a cut can follow half a call. And only there is a body that simply ends plainly a failure.
        ending = "dropped"
    output = () if pause in ("prompt", "backoff") else _tidy_output(turn.output)
    turn = replace(turn, pause=pause, ending=ending, output=output)
    if ending in (*LIMITS, "no_usage") and calls(turn.rounds[-1]):
        turn = replace(turn, output=(*output, "next"))
    if pause == "model":  # a rejection may end the turn, so it must not race with another ending
        can_reject = turn.runs and (not calls(turn.rounds[-1]) or (ending == "finish" and not turn.spans))
    else:
        can_reject = pause == "permission" and not cancelled
    return replace(
        turn,
        queued=turn.queued and cancelled and pause in AT_A_TOOL,
        streaming=pause in AT_A_TOOL and (ending in FAILURES or (turn.streaming and cancelled)),
        rejects=turn.rejects and can_reject,
        spans=0 if pause in FLEETING else turn.spans,
    )


def _tidy_output(output: tuple[str, ...]) -> tuple[str, ...]:
    """A reply has its reasoning, then its text, then its calls. Only calls lead to another round."""
    kept: list[str] = []
    for word in output:
        last = kept[-1] if kept else "next"
        if last in RUNS and word not in (*RUNS, "next"):
            kept.append(last := "next")
        misplaced = {"next": last not in RUNS, "thought": last == "text", "retry": last != "next" or "retry" in kept}
        if not misplaced.get(word):
            kept.append(word)
    return tuple(kept)


def needs(case: Case) -> set[str]:
    return {ability for turn in case for ability, needed in _needs(turn).items() if needed}


def _needs(turn: Turn) -> dict[str, object]:
    *earlier, last = turn.rounds
    asks = turn.pause in ("permission", "allowed")
    interrupted = turn.ending in (*CANCELS, *FAILURES)
    return {
        "streams": turn.pause == "arguments" or turn.streaming or (turn.pause == "model" and last and interrupted),
        "tools": turn.runs or turn.pause == "arguments",
        "asks": asks or turn.rejects,
        "processes": turn.pause == "command",
        "usage_optional": turn.ending == "no_usage",
        "long_commands": turn.pause == "command",
        "eager": turn.streaming,
        "leaves_commands": turn.pause == "command" and turn.ending in FAILURES,
        "asks_in_turn": asks and (calls(last) or any(calls(words) > 1 for words in earlier)),
        "goes_on": turn.rejects and turn.pause == "model" and (turn.ending != "finish" or turn.spans),
        "retries": turn.pause == "backoff" or "retry" in turn.output,
        "concurrent": turn.session or turn.spans,
    }
