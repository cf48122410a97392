"""Runs every rule of the judged side on a history, and reduces its findings to one for each cause."""

from dataclasses import replace
from typing import NamedTuple

from more_itertools import unique_everseen

from ..history import History
from ..history.calls import answered_calls
from ..history.client.view import SET_UP, ClientView, judged_side, refused_set_up
from ..history.proofs import unplayed
from ..trace import Side
from ..trace.records import CommandSeen, Limit, MockNote, Skip, TraceEnd
from .base import RULES, Finding, Outcome, Rule, inapplicable, needs_model, unproven
from .evidence import NOT_RUN
from .gaps import LogLimits


class Judgement(NamedTuple):
    rule: Rule
    side: Side
    finding: Finding


def judge(history: History, side: Side | None = None) -> list[Judgement]:
    """Unless `side` chooses, a run judges its subject, a mock's recording the client, and any other both sides.

    A rule that neither arose nor was promised, by the scenario or by the mock's script, is left out.
    """
    judged = side or judged_side(history)
    sides: tuple[Side, ...] = (judged,) if judged in ("agent", "client") else ("agent", "client")
    promised = history.header.exercises
    stopped_short = shortfall(history)
    cut_short = _unplayed_script(history)
    limits = LogLimits(history)
    judgements = []
    for side in sides:
        rules = [RULES[id] for id in sorted(RULES) if side in RULES[id].sides]
        found = {
            rule.id: [limits.apply(rule, side, each) for each in findings_of(rule, history, side)] for rule in rules
        }
        for rule in rules:
            findings = found[rule.id]
            if causes := _by_cause(findings):
                judgements += [Judgement(rule, side, finding) for finding in causes]
                continue
            if promised is None:
                finding = _first(findings, "inconclusive", "passed") or _left_out(history, rule, findings)
            elif rule.id in promised:
                # Where the scenario stopped short, a pass would be for something other than what it promised.
                finding = stopped_short or _first(findings, "inconclusive", "passed", "not_applicable")
                finding = finding or _unexercised(history, rule, found)
                if finding.outcome == "passed":
                    finding = cut_short or finding
                elif finding.outcome == "inconclusive" and not (finding.cause or "Mend " in finding.message):
                    finding = _no_command_ran(history) or finding
            else:
                finding = _first(findings, "passed")
            if finding:
                judgements.append(Judgement(rule, side, finding))
    return judgements


def findings_of(rule: Rule, history: History, side: Side) -> list[Finding]:
    otherwise = "This rule is for v2." if rule.only_v2 and history.protocol < 2 else rule.otherwise
    return [*rule.check(history, side), *([inapplicable(otherwise)] if otherwise else [])]


def _left_out(history: History, rule: Rule, findings: list[Finding]) -> Finding | None:
    """For a rule that judged nothing in a recording, if the mock's script was written to exercise it."""
    notes = {note.event: note for note in history.records(MockNote) if note.id == rule.id}
    if not (planned := notes.get("will-exercise")):
        return None
    hint = f" {planned.about}" if planned.about else ""
    if "exercises" not in notes:
        return unproven(f"The mock's script was not played as far as this.{hint}", cause="mock-unplayed")
    reason = _first(findings, "not_applicable")
    return inapplicable((reason.message if reason else "The wire alone does not decide this.") + hint)


def _unexercised(history: History, rule: Rule, found: dict[str, list[Finding]]) -> Finding:
    """For a rule that the scenario promised, and that yielded nothing."""
    lost = next((connection.lost for connection in history.connections.values() if connection.lost), None)
    if lost and history.header.side == "agent":
        return needs_model(history, "The agent went away before this could be judged. See its stderr for why.", lost)
    for id in sorted(found, reverse=True):  # an unanswered request, wire.response, explains the others
        if RULES[id].blocks and (failure := _first(found[id], "violated")):
            message = f"Nothing was judged, as the scenario could not go as planned. Mend {id} first: {failure.message}"
            return replace(needs_model(history, message), evidence=failure.evidence)
    if history.header.side == "agent" and (waits := history.missed_waits("turn_end")):
        message = "The scenario stopped at a turn that did not end in time. If the agent was to retry, raise --timeout."
        return needs_model(history, message, waits[0].at)
    needs = rule.needs or "a scenario whose steps bring about what the rule is for; see `acp-conform explain`"
    if (history.header.scenario or "").startswith(("agent/", "client/")):
        needs = needs.partition("; use ")[0]  # a built-in scenario does what the rest would advise
    return needs_model(history, f"Nothing was judged: this needs {needs}.")


def _unplayed_script(history: History) -> Finding | None:
    """What takes the place of a pass, if a turn ended before the scripted model had played all its rounds."""
    for turn in history.marked_turns:
        if turn.end and history.scripted and unplayed(turn):
            message = (
                "A turn ended before the model's script had been played to its end. After a tool call, the agent must "
                "send its result to the provider in the same conversation."
            )
            return unproven(message, turn.prompt.at, turn.end.at, cause="script-unplayed")
    return None


def _no_command_ran(history: History) -> Finding | None:
    """An agent that declines the model's commands leaves many rules undecided, and all for this one reason."""
    if history.first(CommandSeen):
        return None
    declined = next((each for each in answered_calls(history) if each.command and not each.is_odd), None)
    return unproven(NOT_RUN, declined.call.at, declined.next.at) if declined else None


def _by_cause(findings: list[Finding]) -> list[Finding]:
    """The first violation of each cause, with those that are only minor last."""
    violations = sorted((each for each in findings if each.outcome == "violated"), key=lambda each: each.minor)
    return list(unique_everseen(violations, key=lambda each: each.cause))


def _first(findings: list[Finding], *outcomes: Outcome) -> Finding | None:
    return next((finding for outcome in outcomes for finding in findings if finding.outcome == outcome), None)


def shortfall(history: History) -> Finding | None:
    """Why the scenario did not run to its end, if it did not."""
    if limit := history.first(Limit):
        return unproven(f"The case was stopped at a limit of the harness: {limit.reason}.", limit.at)
    if skip := history.first(Skip):
        if skip.verdict == "not_applicable":
            return inapplicable(skip.reason)
        view, is_client = history.derived(ClientView), history.header.side == "client"
        if is_client and skip.reason.startswith("Entry") and view.typed_during_stop(skip.at):
            return inapplicable("The client takes no prompt while it waits for the agent to stop, which is correct.")
        if is_client and (refused := refused_set_up(history)):
            return unproven(f"The mock refused {refused.method}, and no prompt came. {SET_UP}", refused.at, skip.at)
        return unproven(skip.reason, skip.at, cause=skip.cause or "")
    if not history.first(TraceEnd):
        return unproven("The trace has no end record, so the run or the file was cut short. Run the scenario again.")
    return None
