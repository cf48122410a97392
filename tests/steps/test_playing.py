"""Steps played on the reference agent, through the driver and with no run around them."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from acp_conform import profiles, scenario
from acp_conform.config import Settings
from acp_conform.drivers import agent
from acp_conform.drivers.agent.steps import background, handshake
from acp_conform.drivers.facts import AgentFacts
from acp_conform.drivers.target import Target
from acp_conform.rules import judge
from acp_conform.trace.records import Offer, ProcessStarted, Skip, Survivors, Wait

pytestmark = pytest.mark.anyio

END = {"wait": "turn_end"}
FILES = {"start": {"offer": ["fs"]}}
_facts = {}


async def reference(protocol=1, **settings):
    profile = profiles.load("reference")
    if protocol not in _facts:
        _facts[protocol] = (await agent.warm_up(Target(profile, Settings(protocol=protocol), None))).facts
    return agent.start(Target(profile, Settings(protocol=protocol, **settings), _facts[protocol]), reuse=True)


def of(*steps):
    return scenario.parse({"steps": list(steps)}, "mine", Path("mine.yaml"))[0]


def prompt(*model, **fields):
    return {"prompt": {"model": list(model), **fields}}


async def test_a_prompt_after_finish_background_plays_its_script(monkeypatch):
    monkeypatch.setattr(background, "LINGER", 0.3)
    async with await reference(2) as subject:
        steps = prompt({"run": "background"}), END, "finish_background", prompt("text"), END
        history = (await subject.play(of(*steps))).history
    assert history.records(Skip) == []
    assert history.turns[-1].exchanges
    assert [rule.id for rule, _, finding in judge(history) if finding.outcome == "violated"] == []


async def test_a_wait_is_about_the_turn_that_it_names():
    """The first turn has reported `requires_action` and not withdrawn its request. The newest is the opposite."""
    asking = prompt("run", turn="first", permission="hold"), {"wait": "permission"}
    waits = [{"wait": {"for": event, "turn": "first"}} for event in ("requires_action", "withdrawal")]
    async with await reference(2, stop_wait=0.3) as subject:
        history = (await subject.play(of(*asking, prompt("text", session="other"), END, *waits))).history
    assert [wait.awaited for wait in history.records(Wait) if wait.missed] == ["withdrawal"]


@pytest.mark.parametrize(
    ("steps", "reusable"),
    [(["close_stdin"], True), (["logout"], False), ([prompt({"write": "hook"}), END], False)],
)
async def test_a_restart_mends_a_spoiled_process_but_not_spoiled_folders(steps, reusable):
    async with await reference(allow_logout=True) as subject:
        history = (await subject.play(of(*steps, "restart"))).history
        assert len(history.records(ProcessStarted)) == 2
        assert subject.serves(of("prompt")) == reusable


async def test_a_process_serves_only_the_offer_that_it_was_started_with():
    async with await reference() as subject:
        await subject.play(of(FILES))
        assert [subject.serves(of(step)) for step in (FILES, "prompt", "start", "initialize")] == [True, *[False] * 3]
        history = (await subject.play(of(FILES, {"serve": "errors"}))).history
        assert history.records(ProcessStarted) == []
        assert [offer.names for offer in history.records(Offer)] == [["fs"]]
        assert not subject.serves(of(FILES))


async def test_the_header_says_that_a_scenario_is_a_race():
    [racy] = scenario.parse({"racy": True, "steps": ["ping"]}, "mine", Path("mine.yaml"))
    async with await reference() as subject:
        assert [(await subject.play(each)).history.header.racy for each in (racy, of("ping"))] == [True, None]


async def test_initialize_follows_the_answer_to_an_early_request():
    async with await reference() as subject:
        early, greeting = (await subject.play(of({"initialize": {"after": "session/new"}}))).history.calls()
    assert early.answer.at < greeting.at


@pytest.mark.parametrize(("daemons", "left"), [((), ["sleep 97"]), (("sleep 97",), [])])
async def test_a_daemon_that_the_profile_names_is_no_survivor(daemons, left, monkeypatch):
    monkeypatch.setattr(handshake, "GRACE", 0.2)
    plain = profiles.load("reference")
    command = ("sh", "-c", 'sleep 97 >/dev/null 2>&1 & exec "$@"', "sh", *plain.command)
    async with agent.start(
        Target(replace(plain, command=command, daemons=daemons), Settings(), AgentFacts())
    ) as subject:
        history = (await subject.play(of("close_stdin", {"wait": "exit"}))).history
    assert history.first(Survivors).processes == left


async def test_a_call_for_which_the_agent_has_no_tool_does_not_cost_the_calls_after_it():
    async with await reference() as subject:  # it was given no MCP server
        [turn] = (await subject.play(of(prompt(["mcp"], ["run"], ["text"]), END))).history.turns
    assert [exchange.outcome for exchange in turn.exchanges] == ["tool_calls", "stop"]
    assert turn.commands[0].started


async def test_no_step_chooses_a_setting_that_the_profile_skips():
    profile = replace(profiles.load("reference"), skip_settings=("mode",))
    async with agent.start(Target(profile, Settings(), AgentFacts())) as subject:
        history = (await subject.play(of("set_config", "set_mode"))).history
    assert {call.params["configId"] for call in history.calls("session/set_config_option")} == {"tone"}
    [made] = history.calls("session/new")
    first = made.result["modes"]["currentModeId"]
    assert [call.params["modeId"] for call in history.calls("session/set_mode")] == [first]


@pytest.mark.parametrize(("endless_in", "steps"), [("goal", [{"choose": "mode"}]), ("chat", [])])
async def test_a_turn_that_works_on_is_excused_only_under_a_chosen_mode(endless_in, steps):
    command = (sys.executable, str(Path(__file__).with_name("goal_agent.py")), endless_in)
    profile = replace(profiles.load("reference"), command=command)
    async with agent.start(Target(profile, Settings(), AgentFacts())) as subject:
        history = (
            await subject.play(of(*steps, prompt(["text"]), {"wait": {"for": "turn_end", "seconds": 2}}))
        ).history
    accused = {entry.rule.id for entry in judge(history) if entry.finding.outcome == "violated"}
    assert any("works on" in skip.reason for skip in history.records(Skip)) == bool(steps)
    assert ("prompt.answered" in accused or "turn.completes" in accused) != bool(steps)
