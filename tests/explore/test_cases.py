"""What holds for every case that can be generated, and for every cut of one. No subject runs here."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_conform import scenario
from acp_conform.explore import saving
from acp_conform.explore.generate import generate
from acp_conform.explore.pool import scenario_of
from acp_conform.explore.rendering import render
from acp_conform.explore.space import Space
from acp_conform.mock_agents.player import script
from acp_conform.scenario import agent_steps

agent, client = Space("agent"), Space("client")
both_sides = pytest.mark.parametrize("space", [agent, client], ids=["agent", "client"])
THINKING = ("prompt", "thought", "hold", "cancel")


def any_case(space):
    """A generated case or one of its cuts, since the shrinker plays those too."""
    generated = space.cases(frozenset(space.abilities))
    cuts = generated.flatmap(lambda case: st.sampled_from([case, *space.reductions(case)]))
    return cuts.map(space.tidy).filter(bool)


@both_sides
@given(data=st.data())
def test_a_case_is_tidy_and_needs_only_what_the_subject_has(space, data):
    abilities = data.draw(st.frozensets(st.sampled_from(sorted(space.abilities))))
    case = data.draw(space.cases(abilities))
    assert space.tidy(case) == case
    assert space.needs(case) <= abilities


@both_sides
def test_the_points_of_the_sweep_are_distinct_and_tidy(space):
    points = space.points
    assert len({point.case for point in points}) == len(points)
    assert [point.name for point in points if space.tidy(point.case) != point.case] == []
    assert all(point.proves in space.needs(point.case) for point in points if point.proves)


@both_sides
@given(data=st.data())
@settings(max_examples=30)
def test_a_saved_case_is_the_scenario_that_was_played(space, tmp_path_factory, data):
    case, path = data.draw(any_case(space)), tmp_path_factory.getbasetemp() / "case.yaml"
    path.write_text(saving.dumps(space, space.main_rule, case, 1, ["A remark."]))
    [saved] = scenario.load(path)
    played = scenario_of(case, space, "played")
    assert (saved.steps, saved.mock, saved.settings) == (played.steps, played.mock, played.settings)
    assert saving.case_in(path, space) == case
    if space is client:
        assert len(script.load(str(path), {}).turns) == sum(
            getattr(step, "action", "") == "prompt" for step in saved.steps
        )


def test_a_saved_scenario_is_replaced_only_while_the_user_has_not_edited_it(tmp_path):
    def save(seed):
        remark = f"Found by `acp-conform explore --seed {seed}`."
        return saving.save(tmp_path / "a.yaml", agent, "stop.cancelled", THINKING, 1, [remark])

    path = save(1)
    assert save(2) == path
    path.write_text(edited := f"# See our bug 12.\n{path.read_text()}")
    assert (save(3).name, save(4).name, path.read_text()) == ("a+2.yaml", "a+2.yaml", edited)


def test_an_edited_file_no_longer_stands_for_its_moves(tmp_path: Path):
    text = saving.dumps(agent, "stop.cancelled", THINKING, 1, [])
    for edited in (text.replace("[thought, hold]", "[hold]"), text.replace("moves:", "outline:"), text[:-4]):
        (path := tmp_path / "case.yaml").write_text(edited)
        assert saving.case_in(path, agent) is None


@given(any_case(agent))
def test_the_harness_is_a_conforming_client(case):
    """A session has one turn at a time, each turn is seen to its end, and only an open turn is released."""
    open_turns, newest, session = {}, None, "main"
    for step in scenario_of(case, agent, "case").steps:
        if isinstance(step, agent_steps.Prompt):
            session = step.session or session
            assert session not in open_turns.values()
            newest = step.turn or object()
            open_turns[newest] = session
        elif isinstance(step, agent_steps.TurnStep):
            assert (step.turn or newest) in open_turns
            if isinstance(step, agent_steps.Wait) and step.event == "turn_end":
                del open_turns[step.turn or newest]
    assert not open_turns


@given(any_case(client))
def test_the_mock_never_answers_a_cancel_with_an_error(case):
    for steps in render(client, case)["mock"]["turns"]:
        assert not ({"wait": "cancel"} in steps and any("fail" in step for step in steps))


def test_a_case_contains_its_cuts_but_not_what_is_in_another_order_or_says_more():
    error, cancel = ("prompt", "error"), ("prompt", "hold", "cancel")
    assert agent.contains(("prompt", "text", "dropped", "list", *THINKING), error + cancel)
    assert agent.contains(("prompt", "reply", "+prompt", "+hold", "+cancel"), cancel)
    assert not agent.contains(cancel + error, error + cancel)
    assert not agent.contains(cancel, THINKING)


@both_sides
def test_the_seed_fixes_the_cases(space):
    def first(seed):
        return list(itertools.islice(generate(space.cases(frozenset(space.abilities)), space.features, seed), 30))

    cases = first(1)
    assert len(set(cases)) == 30
    assert cases == first(1) != first(2)


def test_the_search_ends_when_there_is_nothing_new():
    few = [("prompt",), THINKING]
    assert sorted(generate(st.sampled_from(few), agent.features, 1), key=len) == few


def test_the_default_run_covers_each_session_method_in_each_state():
    methods = {"list", "fork", "load", "resume", "close", "delete"}
    leads_to = {"open": "new", "close": "closed", "delete": "deleted", "load": "idle", "resume": "idle"}
    leads_to |= {"turn_end": "idle", "model_held": "streaming"}
    played = set()
    for each in scenario.select(["agent/order", "agent/session/close"], "agent", 1):
        state = "none"
        for step in each.steps:
            name = getattr(step, "event", step.NAME)
            played.add((state, name))
            stays = name in ("load", "resume") and state in ("new", "deleted")
            state = state if stays or (state, name) == ("deleted", "close") else leads_to.get(name, state)
    wanted = {(state, move.name) for move in agent.moves for state in move.when if move.name in methods}
    states = ("new", "idle", "closed", "deleted", "streaming")
    assert {pair for pair in wanted - played if pair[0] in states} == {("new", "delete"), ("idle", "delete")}
