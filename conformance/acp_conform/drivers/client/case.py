"""Plays the steps of one client scenario."""

import contextlib
from collections.abc import Awaitable, Callable

from ...history import At, Call, Turn
from ...history.client.view import ANSWER_WAIT, ClientView, closed_at, unconfirmed, unsupported_version
from ...history.model import QUIET_WINDOW
from ...history.turns import markers_in, permission_subject
from ...protocol import dig
from ...scenario import Scenario
from ...scenario.client import ACTIONS, steps_of
from ...trace import MARKER, new_marker
from ...trace.facts import Observed, RunSettings
from ..environment import surround
from ..process import background
from ..recorder import CaseStopped, Recorder
from ..target import ClientTarget
from .manual import Manual, manual_of
from .mock import Mock
from .programs import Programs
from .user import User

SELF_ANSWER = 1.0
"""A permission request that is open for this long is taken to be waiting for the user."""
GIVING_UP = 0.5
"""What is added to the client's stop wait, for it to act on that wait's end."""
CANCEL_WAIT = 10.0
NEED_CONSENT = ("fs/write_text_file", "terminal/create")


async def play(target: ClientTarget, scenario: Scenario) -> Recorder:
    manual, protocol = manual_of(target), target.settings.protocol
    settings = {"stop_wait": manual.stop_wait, "show_wait": manual.show_wait, "timeout": target.settings.timeout}
    observes = {"shows": dict(manual.shows), "status": bool(manual.status), "control": dict(target.facts)}
    recorder = Recorder(scenario, protocol, RunSettings(**settings), Observed.from_json(observes))
    with surround(target, protocol=str(protocol), agent="") as place:
        mock = Mock(place, scenario, protocol, recorder)
        await mock.install()
        place.values["agent"] = str(mock.executable)
        place.write_files()
        recorder.poll = mock.poll
        async with background() as tasks, contextlib.AsyncExitStack() as stack:
            programs = Programs(place, recorder, mock, stack, tasks)
            try:
                _check_fit(target, manual, scenario)
                await Case(target, manual, recorder, mock, programs, User(manual, place, recorder, programs)).run(
                    scenario
                )
            except CaseStopped as stop:
                recorder.stopped(stop)
            mock.read()
            recorder.note("end")
            tasks.cancel_scope.cancel()  # what the teardown makes the client do is no part of the case
    return recorder


def _check_fit(target: ClientTarget, manual: Manual, scenario: Scenario) -> None:
    """Stop a scenario that this profile cannot play, before anything is started."""
    steps = steps_of(scenario.body, scenario.variant)
    needed = [name for name, value in steps if name in ACTIONS and not value.get("optional")]
    for name in needed:
        if name not in manual.actions and name not in ("allow", "reject"):
            raise CaseStopped("not_applicable", f"The profile has no `{name}` action.")
    for capability in (value for name, value in steps if name == "needs"):
        if capability not in target.facts.get("offers", [capability]):
            raise CaseStopped("not_applicable", f"The client does not advertise {capability}.")
    if manual.one_shot and needed.count("prompt") > 1:
        raise CaseStopped("not_applicable", "A one-shot client takes no second prompt.")
    if "client.cancel-sent" not in scenario.exercises:
        if target.facts.get("prompt") is False:
            raise CaseStopped("inconclusive", "In the control, the profile's prompt never reached the agent.")
        if target.facts.get("stop") is False and "cancel" in needed:
            raise CaseStopped(
                "inconclusive", "In the control, the profile's stop sent no cancel; see client/cooperative."
            )


class Case:
    def __init__(
        self, target: ClientTarget, manual: Manual, recorder: Recorder, mock: Mock, programs: Programs, user: User
    ) -> None:
        self._settings, self._facts, self._manual = target.settings, target.facts, manual
        self._recorder, self._history = recorder, recorder.history
        self._mock, self._programs, self._user = mock, programs, user
        self._until = user.patience.until
        self._prompts = 0
        self._questions = 0
        """How many of this turn's permission requests have been dealt with."""
        self._turn: Turn | None = None
        """The turn of the latest prompt, if that reached an agent."""

    async def run(self, scenario: Scenario) -> None:
        skipping = False
        if "start" in self._manual.actions:
            await self._or_refused(lambda: self._user.do("start"))
        for name, value in steps_of(scenario.body, scenario.variant):
            if name in ACTIONS:
                if self._history.noted("user", action="quit"):
                    raise CaseStopped("inconclusive", f"The scenario has a `{name}` step after `quit`.")
                skipping = value.get("optional", False) and not self._can(name)
                if not skipping:
                    await self._act(name)
            elif name == "needs" or (skipping and value != "retired"):
                continue
            elif name == "watch":
                await self._until(lambda: False, value, look=self._user.look)
            elif self._turn:
                await (self._settle(self._turn) if name == "settle" else getattr(self, f"_wait_{value}")(self._turn))

    def _can(self, action: str) -> bool:
        return action in self._manual.actions and not (action == "prompt" and self._manual.one_shot and self._prompts)

    async def _or_refused(self, action: Callable[[], Awaitable[None]]) -> None:
        """An action that fails after the agent offered an unsupported version is the client's rightful refusal."""
        try:
            await action()
        except CaseStopped:
            if any(map(unsupported_version, self._history.connections.values())):
                raise CaseStopped from None
            raise

    # Actions.

    async def _act(self, action: str) -> None:
        if action == "prompt":
            await self._or_refused(self._prompt)
        elif action in ("allow", "reject"):
            await self._answer(action)
        elif action == "accept":
            await self._accept()
        elif action == "delete":
            await self._delete()
        else:
            await self._do(action)
            if action == "quit":
                await self._until(lambda: all(p.over for p in self._programs.started), self._giving_up + self._show)
            elif (turn := self._turn) and not turn.cancel:
                await self._cancel_arrives(turn, action)

    async def _do(self, action: str, prompt: str | None = None, **about: str) -> None:
        self._mock.read()
        self._recorder.note("user", action=action, **about)
        await self._user.do(action, prompt)

    @property
    def _show(self) -> float:
        return self._manual.show_wait

    @property
    def _giving_up(self) -> float:
        return self._manual.stop_wait + GIVING_UP

    async def _prompt(self) -> None:
        self._prompts, self._questions = self._prompts + 1, 0
        previous, marker, turns = self._turn, new_marker(), self._history.turns
        forced = previous and ClientView(self._history).actions("replace", "force_stop", after=previous.prompt.at)
        seconds = self._settings.timeout if self._prompts > 1 else self._settings.startup_timeout
        if previous and ((not previous.end and not forced) or previous.connection.lost):
            seconds = max(self._giving_up, self._show)  # a client may rightly hold this prompt back

        def arrived() -> Turn | None:
            return next((turn for turn in turns if marker in turn.prompt_text), None)

        await self._do("prompt", f"{marker} turn{self._prompts}", marker=marker)
        await self._user.expect(arrived, "prompt", seconds)
        self._turn = arrived()
        if not self._turn and self._prompts == 1:
            raise CaseStopped("inconclusive", "The prompt never reached the agent.")

    async def _cancel_arrives(self, turn: Turn, action: str) -> None:
        def over() -> object:
            return turn.cancel or turn.end or closed_at(turn.connection)

        live = ClientView(self._history).stop_of(turn)
        await self._until(
            over, min(CANCEL_WAIT, self._settings.timeout) if action == "cancel" else self._show, "cancel"
        )
        if action == "cancel" and live and not (turn.cancel or turn.end or turn.connection.lost):
            raise CaseStopped("inconclusive", "The stop sent no cancel, so what follows one could not be tested.")

    async def _answer(self, action: str) -> None:
        """Answer the next permission request, unless the client does so by itself."""
        if not (turn := self._turn):
            return
        number, self._questions = self._questions, self._questions + 1
        asked = await self._until(
            lambda: len(turn.permissions) > number or turn.end, self._settings.timeout, "permission"
        )
        if not asked or len(turn.permissions) <= number:
            raise CaseStopped("inconclusive", "No permission request came to be answered.")
        call = turn.permissions[number]
        if await self._until(lambda: call.answer, SELF_ANSWER):
            return
        if action not in self._manual.actions:
            if isinstance(call.id, str) and number:  # it answered the same question by itself under a numeric id
                await self._until(lambda: call.answer, self._show, "answer")
                return
            raise CaseStopped("not_applicable", f"The client asks its user, and the profile has no `{action}` action.")
        await self._sight(markers_in(permission_subject(call)))
        await self._do(action)
        if not await self._until(lambda: call.answer, self._show, "answer"):
            raise CaseStopped("inconclusive", f"The profile's `{action}` did not answer the permission request.")

    async def _accept(self) -> None:
        """Accept the open elicitation as it stands, unless the client has answered by itself."""
        if call := next((call for call in self._history.calls("elicitation/create") if not call.answer), None):
            await self._sight(MARKER.findall(str(dig(call.params, "message"))))
        if call and not call.answer:
            await self._do("accept")
            await self._until(lambda: call.answer, self._show, "answer")

    async def _delete(self) -> None:
        await self._do("delete")
        if not await self._until(lambda: any(c.answer for c in self._history.calls("session/delete")), self._show):
            raise CaseStopped("not_applicable", "The profile's `delete` sent no session/delete.")

    # Waits.

    async def _sight(self, markers: list[str]) -> None:
        """Give a client that shows things as they come the time to show these."""
        if self._facts.get("live", True):

            def shown() -> bool:
                return all(map(ClientView(self._history).shown, markers))

            await self._until(lambda: shown() or self._programs.gone, self._show, look=self._user.look)

    async def _wait_output(self, turn: Turn) -> None:
        def paused() -> object:
            return ClientView(self._history).mock("waiting", turn) or self._over(turn)

        if not await self._until(lambda: turn.updates or paused(), self._settings.timeout, "output"):
            raise CaseStopped("inconclusive", "The mock sent no output.")
        await self._until(paused, SELF_ANSWER)
        await self._sight([marker for _, marker in ClientView(self._history).said(turn)][:1])
        await self._until(lambda: False, QUIET_WINDOW, look=self._user.look if self._manual.status else None)

    def _over(self, turn: Turn) -> At | None:
        return turn.end.at if turn.end else closed_at(turn.connection)

    async def _wait_end(self, turn: Turn) -> None:
        if not await self._until(lambda: self._over(turn), self._settings.timeout, "end"):
            raise CaseStopped("inconclusive", "The turn did not end.")

    async def _wait_gone(self, turn: Turn) -> None:
        await self._until(lambda: not self._mock.alive(turn.connection.id), self._settings.timeout, "gone")

    async def _wait_idle_update(self, turn: Turn) -> None:
        def sent() -> object:
            return ClientView(self._history).mock("idle-update") or closed_at(turn.connection)

        await self._until(sent, self._settings.timeout, "idle_update")

    async def _wait_permission(self, turn: Turn) -> None:
        await self._until(lambda: turn.permissions or self._over(turn), self._settings.timeout, "permission")

    async def _wait_open_permission(self, turn: Turn) -> None:
        await self._wait_permission(turn)
        await self._wait_output(turn)
        if await self._until(lambda: all(call.answer for call in turn.permissions), SELF_ANSWER):
            raise CaseStopped(
                "not_applicable", "The client answers permission requests at once, so none is ever pending."
            )

    async def _wait_answers(self, turn: Turn) -> None:
        """For the answers to the requests that are open now."""
        connection = turn.connection
        asked: list[Call] = [call for call in connection.calls if call.sender == "agent" and call.is_request]
        await self._until(
            lambda: all(call.answer for call in asked) or closed_at(connection), ANSWER_WAIT + 0.1, "answers"
        )

    async def _wait_services(self, turn: Turn) -> None:
        """For the turn's end, allowing each write and command that the client asks its user about."""

        def pending() -> list[Call]:
            return [call for method in NEED_CONSENT for call in turn.connection.named(method) if not call.answer]

        while await self._until(lambda: pending() or self._over(turn), self._settings.timeout) and not self._over(turn):
            await self._consent(turn, pending()[0])

    async def _consent(self, turn: Turn, call: Call) -> None:
        def served() -> object:
            return call.answer or self._over(turn)

        if not await self._until(served, ANSWER_WAIT) and "allow" in self._manual.actions:
            with contextlib.suppress(CaseStopped):  # the action is written for permission requests, and may not fit
                await self._do("allow")
        if not await self._until(served, self._show):
            raise CaseStopped(
                "not_applicable", f"The client left {call.method} open, and the profile could not allow it."
            )

    async def _wait_stop_wait(self, turn: Turn) -> None:
        await self._until(lambda: self._over(turn), self._giving_up, look=self._user.look)

    async def _wait_retired(self, _: Turn) -> None:
        turns = self._history.turns
        if ClientView(self._history).actions("quit") or self._manual.one_shot:
            await self._until(lambda: all(closed_at(turn.connection) for turn in turns), self._show)
        for turn in turns:
            replaced = unconfirmed(turn, turns[-1].prompt.at) and turns[-1].connection is not turn.connection
            if not turn.end and (replaced or turn.connection.closed.get("client")):
                await self._agent_exits(turn.connection.id)

    async def _agent_exits(self, conn: object) -> None:
        await self._until(lambda: not self._mock.alive(conn), self._giving_up + self._show, "exit", conn=conn)

    async def _settle(self, turn: Turn) -> None:
        """Give the client the time to show all that it has been sent."""
        seconds = self._show + (self._giving_up if turn.cancel and not turn.end else 0)
        await self._until(lambda: self._programs.gone or self._caught_up(turn), seconds, look=self._user.look)
        starved = self._user.patience.starved
        await self._recorder.until(lambda: self._programs.gone, QUIET_WINDOW)
        await self._user.look()
        self._mock.read()
        self._recorder.note("settled", starved=starved)

    def _caught_up(self, turn: Turn) -> bool:
        view, now, over = ClientView(self._history), self._history.last, self._over(turn)
        if not turn.end and (again := view.resent(turn)):
            return bool(self._over(again)) and self._caught_up(again)
        if over is None or (not turn.end and view.says("error", over, now)):
            return True
        if view.busy(turn, over, now) or (self._manual.status and not view.status(over, now)):
            return False
        if not self._facts and view.waiting_command(turn, now):
            return False  # the control is finding out whether the command returns
        if not turn.end:
            awaited = "error" if turn.connection.lost else None
            if awaited and not view.can_tell(awaited) and view.frozen(turn, over, now):
                return False
        else:
            awaited = "cancelled" if not self._facts and turn.cancel else None
            if turn.end.stop_reason in ("max_tokens", "refusal"):
                awaited = turn.end.stop_reason
            said = [marker for at, marker in view.said(turn) if not turn.cancel or at > turn.cancel.at]
            if self._facts.get("text", True) and not all(map(view.shown, view.failure(turn) or said)):
                return False
            if turn.cancel and view.running_tool(turn, over, now):
                return False
        return not (awaited and view.can_tell(awaited) and not view.says(awaited, turn.prompt.at, now))
