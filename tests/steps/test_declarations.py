"""How steps are read, and what their declarations say of needs and reuse. No process is started."""

from pathlib import Path

import pytest

from acp_conform import profiles, scenario
from acp_conform.config import Settings
from acp_conform.drivers.agent.needs import unmet_need
from acp_conform.drivers.agent.steps import PERFORMERS
from acp_conform.drivers.agent.steps.background import followed_up
from acp_conform.drivers.facts import AgentFacts
from acp_conform.drivers.target import Target
from acp_conform.errors import ConformError
from acp_conform.history import fold
from acp_conform.scenario import agent_steps, model_items


def parse(*steps, **keys):
    return scenario.parse({"steps": list(steps), **keys}, "mine", Path("mine.yaml"))


def test_each_step_and_event_has_its_function():
    steps = {f"do_{name}": kind for name, kind in agent_steps.AgentStep.TYPES.items() if name != "wait"}
    events = {f"wait_for_{name}": agent_steps.Wait for name in agent_steps.EVENTS}
    taken = {name: [*function.__annotations__.values()][1] for name, function in PERFORMERS.items()}
    assert taken == steps | events


def test_shorthands_are_written_out():
    model = ["text", "run", {"read": "outside", "id": "a"}, "hold"]
    [loaded] = parse({"prompt": {"model": model}}, {"cancel": "other"}, {"wait": "turn_end"}, {"watch": 2}, "restart")
    items = (model_items.Text(), model_items.Run(kind="ok"), model_items.Read(place="outside", id="a"))
    assert loaded.steps == (
        agent_steps.Prompt(model=((*items, model_items.Hold()),)),
        agent_steps.Cancel(session="other"),
        agent_steps.Wait(event="turn_end"),
        agent_steps.Watch(seconds=2),
        agent_steps.Restart(),
    )


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["release"], "no prompt comes before this step"),
        (["prompt", {"wait": {"for": "accepted", "turn": "a"}}], "no earlier prompt has `turn: a`"),
        (["prompt", {"wait": "turn_ends"}], "did you mean 'turn_end'"),
        ([{"cancel": {"sesion": "a"}}], "did you mean 'session'"),
        ([{"prompt": {"model": [{"repeat": 2}]}}], "each item is exactly one of text, thought, run"),
        ([{"prompt": {"model": ["stream_error", "hold"]}}], "nothing can follow a failure"),
        ([{"prompt": {"model": ["text", {"http_error": 400}]}}], "an HTTP error comes before any output"),
        ([{"prompt": {"model": [{"run": "ok", "partial": True}, "hold"]}}], "must be followed by `cut`"),
    ],
)
def test_a_mistake_is_explained(steps, message):
    with pytest.raises(ConformError, match=message):
        parse(*steps)


def test_a_variant_needs_only_what_its_own_steps_need():
    talk, tool = parse(
        {"prompt": {"model": ["text"]}, "variant": "talk"},
        {"prompt": {"model": ["run"]}, "variant": "tool"},
        variants={"talk": {}, "tool": {}},
    )
    target = Target(profiles.load("reference"), Settings(), AgentFacts(shell=None))
    assert unmet_need(talk, target) is None
    assert unmet_need(tool, target).verdict == "not_applicable"


def test_the_reuse_order_groups_offers_and_puts_spoilers_last():
    files = {"start": {"offer": ["fs"]}}
    plans = [
        ["prompt", "prompt"],
        ["logout"],
        [files, "prompt", "prompt"],
        [files, {"serve": "errors"}],
        ["initialize"],
    ]
    ordered = [parse(*steps)[0] for steps in plans]
    assert sorted(ordered[1::2] + ordered[::2], key=lambda each: each.reuse_order) == ordered


def test_a_follow_up_is_seen_in_version_1_which_reports_no_state():
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word follows"}}
    messages = [
        ("client", {"id": 1, "method": "session/prompt", "params": {"sessionId": "s", "prompt": []}}),
        ("agent", {"id": 1, "result": {"stopReason": "end_turn"}}),
        ("agent", {"method": "session/update", "params": {"sessionId": "s", "update": chunk}}),
    ]
    lines = [{"t": 0, "from": sender, "message": {"jsonrpc": "2.0", **message}} for sender, message in messages]
    [turn] = fold(enumerate(lines, 1)).turns
    assert followed_up(turn, "word")
    assert not followed_up(turn, "other")


def test_a_scenario_that_runs_only_when_named(tmp_path, monkeypatch):
    for id, named in {"a/quick": False, "a/long": True, "slow/one": True, "slow/two": True}.items():
        (path := tmp_path / "agent" / f"{id}.yaml").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"only_when_named: {named}\nsteps: [prompt]")
    monkeypatch.setattr(scenario, "FOLDER", tmp_path)

    def chosen(*patterns):
        return [each.id.removeprefix("agent/") for each in scenario.select(patterns, "agent", 1)]

    assert chosen() == chosen("agent/a") == chosen("agent/*") == ["a/quick"]
    assert chosen("agent/a/long") == ["a/long"]
    assert chosen("*", "agent/slow") == ["a/quick", "slow/one", "slow/two"]


@pytest.mark.parametrize("facts", [AgentFacts(finishes=False), AgentFacts(speaks=False)])
def test_an_agent_whose_warm_up_turn_failed_gets_its_verdict_once(facts):
    target = Target(profiles.load("reference"), Settings(), facts)
    ids = ["agent/turn/plain", "agent/init/handshake", "agent/cancel/mid-stream"]
    *played, stopped = (unmet_need(each, target) for each in [*parse("prompt"), *scenario.select(ids, "agent", 1)])
    assert played == [None] * 3
    assert (stopped.verdict, stopped.cause) == ("inconclusive", "no-working-turn")
