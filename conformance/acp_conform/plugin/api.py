"""The public Python API: what the `acp_subject` and `acp_agent` fixtures give a test. See docs/reference/pytest.md."""

import contextlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, cast

import pytest
from anyio.from_thread import BlockingPortal

from .. import scenario
from ..drivers import agent
from ..drivers.target import AgentTarget, AnyTarget
from ..errors import ConformError
from ..history import Turn
from ..protocol import dig
from ..report import console
from ..results import baseline, working_turn
from ..results.model import Run, ScenarioResult, SubjectInfo, worst
from ..runner.confirmation import Confirmation
from ..runner.outcome import conclude
from ..runner.plan import Job
from ..runner.snapshots import Snapshots
from ..runner.worker import event_loop, worker
from ..scenario import Scenario, built_in_names
from ..trace.records import Skip
from ..trace.requests import SentRequest
from .setup import failing_plainly

__all__ = ["AgentCase", "Ending", "Scenario", "SentRequest", "Subject"]

Item = str | Mapping[str, Any]
Event = Literal["model_request", "model_held", "command_running", "permission", "backoff", "exit"]
Answer = Literal["allow", "reject", "cancel"]


@dataclass(frozen=True)
class Ending:
    """How a turn ended, as the client saw it."""

    stop_reason: str | None
    error: Mapping[str, Any] | None
    usage: Mapping[str, Any] | None
    text: str
    tool_statuses: tuple[str, ...]
    updates: tuple[Mapping[str, Any], ...] = field(default=(), compare=False, repr=False)
    """The `update` of each `session/update` of its session, from its prompt to the next one after its end."""
    requests: tuple[SentRequest, ...] = field(default=(), compare=False, repr=False)
    """What the model was sent in this turn. Side requests, such as for a title, are left out."""


class Subject:
    """An agent or a client that is known to start."""

    def __init__(self, target: AnyTarget) -> None:
        self._target = target

    def run(self, chosen: Scenario) -> Mapping[str, str]:
        """Play a scenario, and return each rule's worst verdict. What would make `run` exit 1 or 3 fails the test."""
        with failing_plainly():
            if (settings := self._target.settings).snapshots:
                Snapshots(settings.snapshots, settings).check([chosen.name])
            with worker(self._target) as current:
                done = current.play(chosen)
            Confirmation(self._target).replay_changes(Job(chosen, 0), done)
        return _enforce(done.result, self._target)

    @contextlib.contextmanager
    def _open_case(self, name: str) -> Iterator["AgentCase"]:
        with failing_plainly():
            if self._target.profile.side != "agent":
                raise ConformError("the acp_agent fixture drives an agent, but the subject is a client")
        target = cast(AgentTarget, self._target)
        with (
            event_loop(target.network.per_thread) as loop,
            loop.wrap_async_context_manager(agent.start(target)) as subject,
        ):
            yield AgentCase(name, target, loop, subject)


class AgentCase:
    """One agent process, driven by the steps of a scenario file, written as calls."""

    def __init__(self, name: str, target: AgentTarget, loop: BlockingPortal, subject: agent.AgentSubject) -> None:
        self._scenario = Scenario(name, "agent")
        self._target = target
        self._loop = loop
        self._subject = subject
        self._case = loop.call(subject.begin, self._scenario)
        self._steps: list[Any] = []
        self._verdicts: Mapping[str, str] | None = None

    def prompt(
        self,
        model: Sequence[Item] | Sequence[Sequence[Item]] = (),
        *,
        session: str | None = None,
        turn: str | None = None,
        permission: Answer | Literal["hold"] = "allow",
    ) -> None:
        """Send a prompt, and script the model's side of it: one round of items, or a list of rounds."""
        rounds = [entry if isinstance(entry, str | Mapping) else list(entry) for entry in model]
        self.step({"prompt": _given(model=rounds, session=session, turn=turn, permission=permission)})

    def wait(self, event: Event, turn: str | None = None) -> None:
        self.step({"wait": {"for": event, **_given(turn=turn)}})

    def cancel(self, session: str | None = None) -> None:
        self.step({"cancel": _given(session=session)})

    def release(self, turn: str | None = None) -> None:
        self.step({"release": _given(turn=turn)})

    def answer(self, choice: Answer, turn: str | None = None) -> None:
        self.step({"answer": {"with": choice, **_given(turn=turn)}})

    def end_of_turn(self, turn: str | None = None) -> Ending:
        """Wait for a turn to end, and for the quiet window after it."""
        self.step({"wait": {"for": "turn_end", **_given(turn=turn)}})
        ended = self._case.prompted(turn).turn
        assert ended.end
        statuses = tuple(tool.status_at()[1] for tool in ended.tools)
        updates = tuple(_updates(ended, self._case.recorder.lines))
        requests = tuple(exchange.request.sent for exchange in ended.exchanges if exchange.request.sent)
        return Ending(ended.end.stop_reason, ended.end.error, ended.end.usage, ended.text, statuses, updates, requests)

    def step(self, step: Item) -> None:
        """Carry out any step of a scenario file. One that cannot be carried out fails or skips the test."""
        with failing_plainly():
            if self._verdicts is not None:
                raise ConformError("the case has been judged, so it takes no more steps")
            self._steps.append(step)
            [whole] = scenario.parse({"steps": self._steps}, self._scenario.id, Path("acp_agent"))
            last = replace(self._scenario, steps=whole.steps[-1:])
            if self._loop.call(self._subject.advance, self._case, last):
                return
        self.verify()
        reasons = [skip.reason for skip in self._case.history.records(Skip)]
        pytest.fail(f"acp-conform: the step {step!r} could not be carried out. {' '.join(reasons)}", pytrace=False)

    def verify(self) -> Mapping[str, str]:
        """End the case, and return the verdict of each rule that arose. A failure among them fails the test."""
        if self._verdicts is None:
            self._verdicts = {}
            recorder = self._loop.call(self._subject.end, self._case)
            reasons = [skip.reason for skip in recorder.history.records(Skip)]
            self._verdicts = _enforce(conclude(recorder, self._scenario, self._target), self._target, *reasons)
        return self._verdicts


def _updates(turn: Turn, trace_lines: Sequence[str]) -> Iterator[Mapping[str, Any]]:
    """From the trace, because the history keeps only what the rules need of an update."""
    assert turn.end
    later = [each.prompt.at.line for each in turn.session.turns if each.prompt.at > turn.end.at]
    for record in map(json.loads, trace_lines[turn.prompt.at.line : min(later, default=None)]):
        sent = record.get("message") if record.get("from") == "agent" else None
        for message in sent if isinstance(sent, list) else [sent]:
            update = dig(message, "params", "update")
            is_ours = dig(message, "params", "sessionId") == turn.session.id
            if dig(message, "method") == "session/update" and is_ours and isinstance(update, dict):
                yield update


def _given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _enforce(result: ScenarioResult, target: AnyTarget, *reasons: str) -> dict[str, str]:
    run = Run(SubjectInfo(target.profile.side, target.profile.name or target.profile.side), [result])
    run.network, run.refused_hosts = target.network.kind, target.network.refused
    if not (target.warm_up_worked or result.turn_worked or result.skipped):
        run.no_working_turn = working_turn.OF_A_RUN[target.profile.side]
    run.snapshots = str(target.settings.snapshots) if target.settings.snapshots else None
    if target.settings.baseline:
        with failing_plainly():
            baseline.apply(baseline.load(target.settings.baseline), run, built_in_names)
    page = io.StringIO()
    console.show(run, page)
    # One test is only a part of a run, so it may be skipped.
    if run.exit_code == 1 or result.has_new("inconclusive") or run.no_working_turn:
        pytest.fail(page.getvalue().strip(), pytrace=False)
    if result.verdict == "not_applicable":
        pytest.skip(next(iter([*reasons, *(check.message for check in result.checks if check.message)]), ""))
    if result.verdict != "pass":
        print(page.getvalue())
    return {rule: worst([check.verdict for check in checks]) for (_, rule), checks in result.by_rule().items()}
