"""Rules on a subagent's folder and state."""

import os

from ...history import History, Session
from ...history.model import QUIET_WINDOW
from ...history.panels import Child
from ...history.sessions import creation_of, families
from ...history.turns import permission_outcome, permission_subject
from ...protocol import dig
from ...trace.records import CommandSeen, ModelCall
from ..base import Findings, passed, rule, violated

_RAN = ("in_progress", "completed")


@rule(
    "subagent.folder",
    "must",
    source="v*/subagents#working-directories",
    fix="When you place a subagent in a folder of its own, give that as cwd in subagent_update before it works there.",
    otherwise="No subagent that the agent exposed was seen to work in a folder of its own.",
)
def folder(history: History) -> Findings:
    """A subagent whose command runs in another folder than its parent's has had a `cwd` reported by then."""
    plain = {call.marker for call in history.records(ModelCall) if call.told_folder is False}
    commands = [ran for ran in history.records(CommandSeen) if ran.event == "started" and ran.marker in plain]
    for parent, child, reported in families(history):
        for ran in commands:
            made = creation_of(history, parent.id)
            tools = [tool for tool in child.tools.values() if ran.marker in tool.markers]
            if not made or not tools or os.path.normpath(str(dig(made.params, "cwd"))) == ran.cwd:
                continue
            # The reported path may lead to the real one through a link, so the two are not compared.
            if told := [update.at for update in reported.updates if update.body.get("cwd") and update.at < tools[0].at]:
                yield passed("", told[-1], ran.at)
            else:
                message = "A subagent ran a command in a folder of its own, which the agent had not reported."
                yield violated(message, reported.announced, tools[0].at, ran.at, cause="unreported")


def _judge_late_answers(child: Session, reported: Child) -> Findings:
    for stopped in reported.cancellations:
        for call in child.connection.named("session/request_permission"):
            tool = child.tools.get(str(permission_subject(call).get("toolCallId")))
            if not tool or not call.answer or not call.open_at(stopped) or call.session_id != child.id:
                continue
            later = [at for at, status in tool.statuses if at > call.answer.at and status in _RAN]
            if later and tool.status_at(call.answer.at)[1] != "in_progress":
                yield violated(
                    "A late permission made a cancelled subagent run its tool.",
                    stopped,
                    later[0],
                    cause="late-answer-ran",
                )
            elif permission_outcome(call) == "allowed":
                yield passed("", stopped, call.answer.at)


def _judge_restored(history: History, parent: Session, child: Session, reported: Child) -> Findings:
    """A restored child may have no known state, but one that starts a new tool call plainly has."""
    for load in parent.replays:
        if not load.answer or not any(load.open_at(update.at) for update in reported.updates):
            continue
        since = load.answer.at if load.method == "session/load" else load.at
        states = [update.at for update in reported.states if update.at > since]
        states += [update.at for update in child.panels.updates("state_update") if update.at > since]
        if work := next((tool.at for tool in child.tools.values() if tool.at > load.answer.at), None):
            if states:
                yield passed("", load.answer.at, states[0])
            elif history.last.t - work.t >= QUIET_WINDOW:
                yield violated(
                    "A restored subagent went on working, with no current state.",
                    load.answer.at,
                    work,
                    cause="no-state-after-restore",
                )


@rule(
    "subagent.state",
    "should",
    source="v*/subagents#pending-requests",
    fix="Ignore an answer that comes after a subagent's work was cancelled. After a restore, report the current state "
    "of each subagent that still works.",
    needs="a subagent that is cancelled with a permission request open, or that works on after a restore; a profile"
    " can name the agent's subagent tool",
)
def state(history: History) -> Findings:
    """A permission that comes after a subagent was reported as cancelled does not run its tool, and a subagent that
    works on after its parent is restored gets a current state."""
    for parent, child, reported in families(history):
        yield from _judge_late_answers(child, reported)
        yield from _judge_restored(history, parent, child, reported)
