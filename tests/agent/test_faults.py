"""Each fault of the reference agent trips exactly the rules that it should. The rows are in fault_table/."""

import anyio
import pytest
from agent.fault_table import CASES, FOUND_BY_EXPLORING
from playing import play_async, warm_up

from acp_conform.mock_agents.reference.faults import FAULTS
from acp_conform.rules import RULES
from support import faults

WAITING_AT_ONCE = 6
THROUGH_THE_COMMAND = {
    "log-to-stdout:turn/plain",
    "end-turn-on-cancel:cancel/during-tool:v2",
    "leave-child:cancel/then-disconnect",
    "no-logout:init/logout",
    "undeclared-load:init/undeclared",  # It changes the handshake that the warm-up learns, so it needs its own.
}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.id)


async def play_case(case, folder):
    return await play_async(case.scenario, fault=case.fault, traits=case.traits, folder=folder, **case.settings)


def assert_trips(case, outcome):
    assert outcome.findings == case.rules, outcome
    assert outcome.code == 1, outcome


@pytest.fixture(scope="module")
def waited(request, tmp_path_factory):
    """The outcome or exception of each selected case that waits out a deadline. They wait side by side."""
    own = (item for item in request.session.items if item.module is request.module)
    selected = [item.callspec.params["case"] for item in own if "waited" in item.fixturenames]
    outcomes = {}

    async def play_one(case, room):
        async with room:
            try:
                outcomes[case] = await play_case(case, tmp_path_factory.mktemp("traces"))
            except Exception as error:
                outcomes[case] = error

    async def play_all():
        room = anyio.CapacityLimiter(WAITING_AT_ONCE)
        for case in selected:
            await warm_up(case.traits, case.protocol)
        async with anyio.create_task_group() as tasks:
            for case in selected:
                tasks.start_soon(play_one, case, room)

    anyio.run(play_all)
    return outcomes


@pytest.mark.xdist_group("waited")  # or each worker would play them all
@each([case for case in CASES if case.waits])
def test_a_fault_that_misses_a_deadline_trips_exactly_its_rules(case, waited):
    if isinstance(waited[case], Exception):
        raise waited[case]
    assert_trips(case, waited[case])


@each([case for case in CASES if not case.waits and case.id not in THROUGH_THE_COMMAND])
def test_a_fault_trips_exactly_its_rules(case, tmp_path):
    assert_trips(case, anyio.run(play_case, case, tmp_path))


@each([case for case in CASES if case.id in THROUGH_THE_COMMAND])
def test_a_fault_trips_exactly_its_rules_through_the_command(case, conform):
    assert_trips(case, conform("run", *faults(case.fault), "--strict", *case.arguments))


def test_every_fault_is_tested():
    assert {case.fault for case in CASES} - {""} | FOUND_BY_EXPLORING == set(FAULTS)
    assert {case.id for case in CASES} >= THROUGH_THE_COMMAND


def test_every_agent_rule_has_a_fault():
    assert set().union(*(case.rules for case in CASES)) == {id for id, rule in RULES.items() if "agent" in rule.sides}
