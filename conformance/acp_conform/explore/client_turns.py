"""The outline of a turn that a client is put through, and which outlines make sense."""

from dataclasses import dataclass, replace

from .cases import Case, Outline

ANSWERED = {"allowed": "allow", "rejected": "reject"}
"""The permission requests that the user answers, and with which action."""
FORCED = ("replace", "force_stop")
AFTER_A_STOP = ("finish", "overrun", "disconnect", "ignore")
"""An error is not among them: an agent may not answer a cancel with one, so a client may hide it."""
UNSTOPPED = ("finish", "error", "error_text", "max_tokens", "refusal", "disconnect")
LOSSES = ("disconnect", "ignore")

ABILITIES = {
    "cancel": "the profile has no stop that sends a cancel",
    "replace": "the profile has no `replace` action",
    "force_stop": "the profile has no `force_stop` action",
    "again": "the client takes no second prompt",
    "allow": "the profile cannot allow a permission request",
    "reject": "the profile cannot reject a permission request",
}


@dataclass(frozen=True)
class Turn(Outline):
    SIMPLER = {"thought": "text", "rejected": "allowed", "error_text": "error", "refusal": "max_tokens"}  # noqa: RUF012

    output: tuple[str, ...] = ()
    """What the mock does first: thought, text, start a `tool`, get it `done`, or ask for a permission, which is then
    `allowed`, `rejected` or left open (`ask`)."""
    stop: str = "none"
    """What the user does then: cancel, replace or force_stop."""
    late: tuple[str, ...] = ()
    """What the mock does once it has the cancel: as in `output`, or `pause`."""
    ending: str = "finish"
    """After a stop, `finish` confirms it and `overrun` gives a whole answer and end_turn."""


def tidy(case: Case) -> Case:
    """After a lost turn a client may hold the next prompt back, so only a plain one follows."""
    turns = [_tidy_turn(turn) for turn in case]
    for index, turn in enumerate(turns):
        if turn.ending in LOSSES:
            return (*turns[: index + 1], *[Turn()] * (turn.stop in FORCED or index + 1 < len(turns)))
    return tuple(turns)


def _tidy_turn(turn: Turn) -> Turn:
    stopped = turn.stop != "none"
    ending = turn.ending if turn.ending in (AFTER_A_STOP if stopped else UNSTOPPED) else "finish"
    output: list[str] = []
    for word in turn.output:
        word = "allowed" if word == "ask" and not stopped else word
        # The user answers requests in order, so none is answered behind one that stays open.
        word = "ask" if word in ANSWERED and "ask" in output else word
        output += [word] if _possible(word, output) else []
    late: list[str] = []
    if turn.stop == "cancel":
        for word in turn.late:
            if _possible(word, output + late) and (word != "pause" or word not in late):
                late.append(word)
    return replace(turn, output=tuple(output), late=tuple(late), ending="ignore" if turn.stop in FORCED else ending)


def _possible(word: str, before: list[str]) -> bool:
    return word != "done" or before.count("done") < before.count("tool")


def optional(case: Case, index: int) -> bool:
    """Whether this is only the closing turn, which a one-shot client does without."""
    return 0 < index == len(case) - 1 and case[index] == Turn() and case[index - 1].stop not in FORCED


def needs(case: Case) -> set[str]:
    needed = {ANSWERED[word] for turn in case for word in turn.output if word in ANSWERED}
    needed |= {turn.stop for turn in case} - {"none"}
    needed |= {"cancel"} if "force_stop" in needed else set()
    return needed | ({"again"} if len(case) - optional(case, len(case) - 1) > 1 else set())
