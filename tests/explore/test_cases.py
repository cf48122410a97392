"""What holds for every case that can be generated, and for every cut of one. No subject runs here."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_conform import scenario
from acp_conform.explore import agent, client, saving
from acp_conform.explore.cases import contains, reductions, size
from acp_conform.explore.generate import generate
from acp_conform.explore.pool import Symptom, scenario_of
from acp_conform.mock_agents.player import script
from acp_conform.scenario import agent_steps, agent_waits

both_sides = pytest.mark.parametrize("space", [agent, client], ids=["agent", "client"])


def any_case(space):
    """A generated case or one of its cuts, since the shrinker plays those too."""
    generated = space.cases(frozenset(space.ABILITIES))
    return generated.flatmap(lambda case: st.sampled_from([case, *map(space.tidy, reductions(case))]))


@both_sides
@given(data=st.data())
def test_a_case_is_tidy_and_needs_only_what_the_subject_has(space, data):
    abilities = data.draw(st.frozensets(st.sampled_from(sorted(space.ABILITIES))))
    case = data.draw(space.cases(abilities))
    assert space.tidy(case) == case
    assert space.needs(case) <= abilities


@both_sides
def test_the_points_of_the_sweep_are_distinct_and_tidy(space):
    points = space.points()
    assert len({point.name for point in points}) == len({point.case for point in points}) == len(points)
    assert all(space.tidy(point.case) == point.case for point in points)
    assert all(point.proves in space.needs(point.case) for point in points if point.proves)


@both_sides
@given(data=st.data())
@settings(max_examples=30)
def test_a_saved_case_is_the_scenario_that_was_played(space, tmp_path_factory, data):
    case, path = data.draw(any_case(space)), tmp_path_factory.getbasetemp() / "case.yaml"
    path.write_text(saving.dumps(space, Symptom(space.MAIN_RULE, ""), case, 1, ["A remark."]))
    [saved] = scenario.load(path)
    played = scenario_of(case, space, "played")
    assert (saved.steps, saved.mock, saved.settings) == (played.steps, played.mock, played.settings)
    assert saving.case_in(path, space) == case
    if space is client:
        assert len(script.load(str(path), {}).turns) == len(case)


def test_a_saved_scenario_is_replaced_only_while_the_user_has_not_edited_it(tmp_path):
    def save(seed):
        case, remark = (agent.Turn(("thought",), ending="cancel"),), f"Found by `acp-conform explore --seed {seed}`."
        return saving.save(tmp_path / "a.yaml", agent, Symptom("stop.cancelled", ""), case, 1, [remark])

    path = save(1)
    assert save(2) == path
    path.write_text(edited := f"# See our bug 12.\n{path.read_text()}")
    assert (save(3).name, save(4).name, path.read_text()) == ("a+2.yaml", "a+2.yaml", edited)


def test_an_edited_file_no_longer_stands_for_its_outline(tmp_path: Path):
    case, path = (agent.Turn(("thought",), ending="cancel"),), tmp_path / "case.yaml"
    text = saving.dumps(agent, Symptom("stop.cancelled", ""), case, 1, [])
    for edited in (text.replace("[thought, hold]", "[hold]"), text.replace('"output"', '"other"'), text[:-4]):
        path.write_text(edited)
        assert saving.case_in(path, agent) is None


@given(any_case(agent))
def test_the_harness_is_a_conforming_client(case):
    """A session has one turn at a time, each turn is seen to its end, and only a held turn is released."""
    open_turns, newest, session = {}, None, "main"
    for step in scenario_of(case, agent, "case").steps:
        if isinstance(step, agent_steps.Prompt):
            session = step.session or session
            assert session not in open_turns.values()
            newest = step.turn or object()
            open_turns[newest] = session
        elif isinstance(step, agent_steps.Wait | agent_steps.TurnStep):
            assert (step.turn or newest) in open_turns
            if isinstance(step, agent_waits.TurnEnd):
                del open_turns[step.turn or newest]
    assert not open_turns


@given(any_case(client))
def test_the_mock_never_answers_a_cancel_with_an_error(case):
    for steps in client.render(case)["mock"]["turns"]:
        assert not ({"wait": "cancel"} in steps and any("fail" in step for step in steps))


@both_sides
@given(data=st.data())
def test_a_case_contains_its_cuts(space, data):
    case = data.draw(any_case(space))
    assert all(contains(case, cut) and size(cut) <= size(case) for cut in reductions(case))


def test_a_case_does_not_contain_what_is_in_another_order_or_says_more():
    error, cancel = agent.Turn(ending="error"), agent.Turn(ending="cancel")
    assert contains((agent.Turn(("text",), ending="dropped"), agent.Turn(), cancel), (error, cancel))
    assert not contains((cancel, error), (error, cancel))
    assert not contains((cancel,), (agent.Turn(("thought",), ending="cancel"),))


@both_sides
def test_the_seed_fixes_the_cases(space):
    def first(seed):
        return list(itertools.islice(generate(space.cases(frozenset(space.ABILITIES)), space.features, seed), 30))

    cases = first(1)
    assert len(set(cases)) == 30
    assert cases == first(1) != first(2)


def test_the_search_ends_when_there_is_nothing_new():
    few = [(agent.Turn(),), (agent.Turn(ending="cancel"),)]
    assert sorted(generate(st.sampled_from(few), agent.features, 1), key=size) == few
