"""Each fault of the reference agent draws exactly the findings that it should. The rows are in fault_table/."""

import anyio
import pytest
from agent.fault_table import CASES, FOUND_BY_EXPLORING
from playing import play_async, warm_up

from acp_conform import scenario
from acp_conform.mock_agents.reference.faults import FAULTS
from support import faults

WAITING_AT_ONCE = 6
THROUGH_THE_COMMAND = {
    "log-to-stdout:turn/plain",
    "end-turn-on-cancel:cancel/during-tool:v2",
    "leave-child:cancel/then-disconnect",
    "no-logout:init/logout",
    "exit-on-command:advertised/commands",  # Commands are played only with the network closed.
    "undeclared-load:init/undeclared",  # It changes the handshake that the warm-up learns, so it needs its own.
}
MECHANISMS = {
    "the gate and the barrier": "end-turn-on-cancel:cancel/mid-stream",
    "a held permission request": "end-turn-on-cancel:cancel/during-permission",
    "a retry's backoff": "end-turn-in-backoff:cancel/during-backoff",
    "the provider's view of a hang-up": "keep-model-request:cancel/mid-stream",
    "the process table": "keep-command:cancel/during-tool",
    "the quiet window": "trailing-text:turn/plain",
    "a turn's deadline": "never-end:turn/plain",
    "a closed stdin": "ignore-eof:process/stdin-closed",
    "surviving processes": "leave-child:cancel/then-disconnect",
    "a failing stream": "swallow-errors:provider/error-event",
    "malformed calls": "drop-bad-calls:content/bad-calls",
    "a restart": "load-without-context:session/load",
    "a resume": "no-resume-state:session/resume:v2",
    "listing": "endless-pages:session/list",
    "deleting": "keep-deleted:session/delete",
    "closing": "no-close:session/close",
    "a system prompt": "drop-system-prompt:session/system-prompt:v2",
    "modes": "stale-mode-option:session/modes",
    "config options": "answer-one-option:session/config",
    "every setting's values": "ignore-model-choice:setting/every-value",
    "the read-only mode": "write-in-read-only:setting/read-only",
    "a login": "accept-any-login:init/handshake",
    "a logout": "no-logout:init/logout",
    "what is not advertised": "undeclared-load:init/undeclared",
    "a line that is not JSON": "exit-on-garbage:wire/not-json",
    "a request in pieces": "decode-each-read:wire/split-characters",
    "a raw request": "bad-params-are-internal:wire/invalid-params",
    "another version": "echo-version:init/unknown-version",
    "a prompt during a turn": "refuse-when-busy:prompt/during-work:v2",
    "a service that fails": "hang-on-client-error:fs/errors",
    "a long conversation": "replay-one-page:session/load-long",
    "a stalled reader": "drop-on-full-pipe:wire/slow-reader",
    "a withdrawn prompt": "error-on-withdrawal:wire/cancel-request",
    "a prompt that is sent again": "ignore-idempotency-key:prompt/sent-again:v2",
    "a state that is awaited": "no-requires-action:prompt/waits-for-permission:v2",
    "a withdrawn permission request": "keep-permission-request:prompt/permission-withdrawn:v2",
    "the client's files": "relative-paths:fs/read-write",
    "the client's terminals": "abandon-terminal:terminal/cancel",
    "files on disk": "edit-not-saved:content/files",
    "a command's folder": "wrong-cwd:session/cwd",
    "a command's stdin": "inherit-stdin:content/output",
    "tracers in files": "trust-links:fs/outside",
    "a watched site": "fetch-any-link:fs/links",
    "an MCP server on stdio": "unknown-action-accepts:session/mcp-elicits",
    "an MCP server on HTTP": "store-mcp-settings:session/mcp-redirect",
    "a slash command": "endless-compaction:session/compact",
    "a subagent": "hidden-child-folder:session/subagent",
    "a stream's habits": "last-piece-only:provider/call-habits",
    "a strict provider": "orphan-result:turn/tool",
    "a wait to be told": "swallow-errors:provider/quota",
    "what is advertised": "exit-on-command:advertised/commands",
    "a fork and other methods": "delete-must-find:order/used",
    "background work": "stale-background:prompt/background:v2",
}
"""A row for each thing that the agent driver can do or see. The other rows are `slow`."""


def each(cases):
    marks = {case: () if case.id in MECHANISMS.values() else pytest.mark.slow for case in cases}
    return pytest.mark.parametrize("case", [pytest.param(case, id=case.id, marks=marks[case]) for case in cases])


async def play_case(case, folder):
    return await play_async(case.scenario, fault=case.fault, traits=case.traits, folder=folder, **case.settings)


def assert_trips(case, outcome):
    assert outcome.causes == case.findings, outcome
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
    assert {case.id for case in CASES} >= {*THROUGH_THE_COMMAND, *MECHANISMS.values()}


def test_the_mechanisms_have_every_step_of_the_catalogue():
    def steps(patterns, protocol):
        return {type(step).__name__ for case in scenario.select(patterns, "agent", protocol) for step in case.steps}

    played = [steps([case.scenario], case.protocol) for case in CASES if case.id in MECHANISMS.values()]
    assert (steps([], 1) | steps([], 2)).difference(*played) == set()
