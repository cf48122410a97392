"""Plays one client scenario, step by step."""

import contextlib
from dataclasses import dataclass, replace

from ...history.client.view import ClientView
from ...rules import RULES
from ...scenario import Scenario
from ...scenario.client_steps import Act, Event, Expect, Needs, Settle, Wait, Watch
from ...trace.facts import Observed, RunSettings
from ...trace.records import Expected
from ..environment import surround
from ..process import background
from ..recorder import CaseStopped, Recorder
from ..target import ClientTarget
from .actions import act, unless_refused
from .case import ClientCase
from .displays import needs
from .displays.opening import open_displays, placeholders
from .mock import Mock
from .ports import claim_port
from .programs import Programs
from .user import User, waits_of
from .waits import settle, wait


@dataclass(frozen=True)
class Client:
    target: ClientTarget

    def serves(self, scenario: Scenario) -> bool:
        """A client is told its agent when it starts, and each case has its own mock, so none is ever reused."""
        return False

    async def play(self, scenario: Scenario) -> Recorder:
        for _ in range(self.target.profile.start_attempts):
            recorder, failed_to_start = await _attempt(self.target, scenario)
            if not failed_to_start:
                break
        return recorder


async def _attempt(target: ClientTarget, scenario: Scenario) -> tuple[Recorder, bool]:
    """Also whether `start` failed before the agent ran. Only then can another attempt hide nothing about ACP."""
    failed_to_start = False
    target = replace(target, profile=target.profile.completed())
    if target.facts.shows_in_log:
        target = replace(target, profile=target.profile.showing_logs())
    needs.require(target.profile, target.environ)
    profile, protocol = target.profile, target.settings.protocol
    observes = Observed(
        shows=dict(profile.shows),
        status=bool(profile.status),
        displays=list(profile.displays) or None,
        never_says=list(profile.never_says) or None,
        markdown_source=profile.markdown_source or None,
        no_display=profile.no_display or None,
        warm_up=target.facts,
    )
    recorder = Recorder(scenario, protocol, RunSettings(*waits_of(target), target.settings.timeout), observes)
    with (
        claim_port() as port,
        surround(target, protocol=str(protocol), agent="", **placeholders(target, port)) as place,
    ):
        mock = Mock(place, scenario, protocol, recorder)
        await mock.install()
        place.values["agent"] = str(mock.executable)
        place.write_files()
        async with background() as tasks, contextlib.AsyncExitStack() as stack:
            programs = Programs(place, recorder, mock, stack, tasks)
            recorder.poll, recorder.run_delays = mock.poll, programs.run_delays
            try:
                _check_needs(target, scenario)
                displays = await open_displays(profile, place, programs, stack)
                user = User(target, place, recorder, programs, displays)
                if displays.watcher:
                    tasks.start_soon(displays.watcher.watch)
                case = ClientCase(target, recorder, mock, programs, user)
                if profile.start:
                    failed_to_start = True
                    await unless_refused(case, user.do("start"))
                    failed_to_start = False
                await _perform(case, scenario)
            except CaseStopped as stop:
                recorder.stopped(stop)
            mock.read()
            recorder.close()
            tasks.cancel_scope.cancel()  # what the teardown makes the client do is no part of the case
    return recorder, failed_to_start and not ClientView(recorder.history).mock("started")


def _check_needs(target: ClientTarget, scenario: Scenario) -> None:
    """Stop a scenario that this profile cannot play, before anything is started."""
    profile, facts = target.profile, target.facts
    needed = [step.action for step in scenario.steps_of(Act) if not step.optional]
    for action in needed:
        if action not in profile.actions and action not in ("allow", "reject"):
            raise CaseStopped("not_applicable", f"The profile has no `{action}` action.")
    for step in scenario.steps_of(Needs):
        if facts.offers is not None and step.capability not in facts.offers:
            raise CaseStopped("not_applicable", f"The client does not advertise {step.capability}.")
    if profile.takes_one_prompt and needed.count("prompt") > 1:
        raise CaseStopped("not_applicable", "A one-shot client takes no second prompt.")
    if any(RULES[id].explains_control for id in scenario.exercises):
        return  # it exists to put on record what went wrong in the warm-up
    if facts.can_prompt is False:
        raise CaseStopped("inconclusive", "In the control, the profile's prompt never reached the agent.")
    if facts.can_stop is False and "cancel" in needed:
        raise CaseStopped("inconclusive", "The stop sends no cancel. Mend what client/cooperative finds first.")


async def _perform(case: ClientCase, scenario: Scenario) -> None:
    profile = case.target.profile
    skipping = False  # after an optional action that the profile cannot do, until the next action
    for step in scenario.steps:
        match step:
            case Act(action=action):
                if case.view.actions("quit"):
                    raise CaseStopped("inconclusive", f"The scenario has a `{action}` step after `quit`.")
                spent = action == "prompt" and profile.takes_one_prompt and case.prompts > 0
                skipping = step.optional and (action not in profile.actions or spent)
                if not skipping:
                    await act(case, action)
            case Wait() if case.turn and (not skipping or step.event is Event.RETIRED):
                await wait(case, case.turn, step.event)
            case Settle() if case.turn and not skipping:
                await settle(case, case.turn)
            case Expect() if case.turn and not skipping:
                await case.shown(list(step.shown or ()))
                await settle(case, case.turn)
                for what, value in ((what, value) for what, value in vars(step).items() if value):
                    case.recorder.add(Expected("", what, list(value) if isinstance(value, tuple) else value))
            case Watch() if not skipping:
                await case.looking(lambda: False, step.seconds)
