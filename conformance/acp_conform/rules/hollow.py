"""Keeps a trace from passing for something that it never showed.

A rule sees only its own situation. What takes all the findings of a trace is decided here: whether a pass was earned
on another failure than the scripted one, whether a wait ran out and no rule said so, and whether a mock was met for
nothing.
"""

from collections.abc import Iterator
from dataclasses import replace

from ..history import History
from ..history.client.view import ClientView
from ..history.settings import works_on
from ..trace.records import MockNote, ReplyDone, Wait
from .base import RULES, Finding, inapplicable, unproven
from .client.evidence import UNSEEN, needs
from .evidence import STARVED
from .judge import Judgement, findings_of, shortfall

_RETRIES_ENDED = inapplicable(
    "The agent was still retrying after --timeout, so the provider changed its failure to an HTTP 400. To see how the "
    "agent ends this failure, lower its retries or raise --timeout."
)
_ENDS_THE_SCENARIO = ("turn_end", "stop", "response")
"""The waits after which no further step can be played."""
_NO_STEP = ("silence", "clean_up", "children", "the profile")
"""The waits that no scenario asks for."""
_ADD_THE_DISPLAY = (
    'Have your test append what the client shows to the trace, and then {"kind": "settled"}: a `status` line, or a '
    '`screen` line after a `shows` line with the patterns, such as {"kind": "shows", "patterns": {"error": "Error:"}}.'
)


def without_hollow_passes(history: History, judgements: list[Judgement]) -> list[Judgement]:
    if any(done.ends_retries for done in history.records(ReplyDone)):
        judgements = [_after_ended_retries(history, each) for each in judgements]
    for added in [*_unfinished(history, judgements), *_unjudged_purposes(history, judgements)]:
        kept = (each for each in judgements if each[:2] != added[:2] or each.finding.outcome == "violated")
        judgements = sorted([*kept, added], key=lambda each: (each.side, each.rule.id))
    return judgements


def _after_ended_retries(history: History, judgement: Judgement) -> Judgement:
    """What the agent does wrong at the 400 is still wrong, but what it does right says nothing of the other failure."""
    id = judgement.rule.id
    about_the_failure = id.startswith("error.") or id in (history.header.exercises or ())
    if about_the_failure and judgement.finding.outcome == "passed":
        return judgement._replace(finding=_RETRIES_ENDED)
    return judgement


def _unfinished(history: History, judgements: list[Judgement]) -> Iterator[Judgement]:
    """For a scenario that could not go on, if none of its findings says so."""
    promised, side, stop = history.header.exercises, history.header.side, shortfall(history)
    findings = [each.finding for each in judgements]
    if promised is None or side is None or any(finding.outcome == "inconclusive" for finding in findings):
        return
    if stop and (promised or stop.outcome == "not_applicable"):
        return
    if history.observes.model == "none" and history.observes.finishes is False:
        return  # none of its turns ends, which the run as a whole reports
    reported = max((line for each in findings if each.outcome == "violated" for line in each.evidence), default=0)
    excused = [turn.timeout("turn_end") for turn in history.turns if works_on(history, turn)]
    misses = (wait for wait in history.records(Wait) if wait.missed and wait.at.line > reported and wait not in excused)
    miss = next((w for w in misses if w.awaited in _ENDS_THE_SCENARIO or not (promised or w.awaited in _NO_STEP)), None)
    if finding := stop or (miss and _ran_out(miss)):
        id = "turn.completes" if miss and miss.awaited in ("turn_end", "stop") else "wire.response"
        yield Judgement(RULES[id], side, replace(finding, cause="wait-ran-out"))


def _ran_out(wait: Wait) -> Finding:
    option = "--stop-wait" if wait.awaited == "stop" else "--timeout"
    advice = STARVED if wait.starved else f"If the subject is only slow, raise {option}."
    return unproven(f"The scenario's wait for `{wait.awaited}` ran out. {advice}", wait.at)


def mock_purposes(history: History) -> set[frozenset[str]]:
    """For each mock of a recording, the rules that it is there to exercise."""
    if history.header.exercises is not None:
        return set()
    by_process: dict[object, set[str]] = {}
    for note in history.records(MockNote):
        if note.event in ("started", "will-exercise"):
            ids = by_process.setdefault(note.conn, set())
            ids.update(RULES.keys() & (note.purpose or [str(note.id)]))
    purposes = {frozenset(ids) for ids in by_process.values() if ids}
    return purposes or (set(map(frozenset, _evident_purposes(history))) if by_process else set())


def _evident_purposes(history: History) -> Iterator[list[str]]:
    """A script that names no rule is there for the way in which it spoils a turn."""
    view = ClientView(history)
    for turn in history.turns:
        if view.failure(turn):
            yield ["client.error-shown"]
        elif turn.end is None and turn.cancel:
            yield ["client.confirms-cancel", "client.late-permission", "client.no-overlap", "client.reports-crash"]
        elif turn.end is None and turn.connection.lost:
            yield ["client.reports-crash"]


def _unjudged_purposes(history: History, judgements: list[Judgement]) -> Iterator[Judgement]:
    """One of a mock's rules must have been judged."""
    of_the_client = [each for each in judgements if each.side == "client"]
    judged = {each.rule.id for each in of_the_client if each.finding.outcome != "not_applicable"}
    for purpose in mock_purposes(history) if of_the_client else ():
        if purpose & judged:
            continue
        view = ClientView(history)
        lacks_display = {UNSEEN, *(needs(view, pattern) for pattern in ("error", "cancelled", "busy"))}
        reasons = {id: findings_of(RULES[id], history, "client") for id in sorted(purpose)}
        unseen = [id for id, findings in reasons.items() if lacks_display.intersection(findings)]
        for id in unseen or reasons:
            said = next((finding.message for finding in reasons[id]), "")
            advice = _ADD_THE_DISPLAY if unseen else RULES[id].needs and f"It needs {RULES[id].needs}."
            message = " ".join(filter(None, ("The mock is there for this rule, which was not judged.", said, advice)))
            yield Judgement(RULES[id], "client", unproven(message, cause="mock-unjudged"))
