"""The correct reference client is clean however it is driven, and each fault draws exactly its own findings."""

import pytest
from client.fault_table import (
    CASES,
    FORCE,
    FOUND_BY_EXPLORING,
    ONE_SHOT,
    OUTLASTS_THE_CASE,
    SERVER,
    TERMINAL,
    findings,
    ids,
)

from acp_conform.mock_agents.reference_client.faults import FAULTS

TRIPPED = {rule for *_, expected in CASES for rule in ids(expected) if rule.startswith("client.")}
V1_ONLY = {"client.no-overlap", "client.unknown-tool", "client.replay-not-live", "client.bare-agent"}
V1_ONLY |= {"client.creates-files", "client.not-found", "client.output-truncated", "client.roots"}
V1_ONLY |= {"client.released-output", "client.child-requests", "client.child-tools", "client.delete-missing"}
V1_ONLY |= {"client.file-content", "client.terminal-output", "client.load-refused", "client.close-sent"}
V2_ONLY = {"client.prompt-lifecycle", "client.prompt-keys", "client.initial-state", "client.background-live"}
V2_ONLY |= {"client.prompt-matched", "client.prompt-resent"}
NOT_IN_A_TERMINAL = {"client.choices", "client.late-tools", "client.child-view", "client.child-restored"}
"""It logs in nowhere, and has no status there."""
MECHANISMS = {
    "a stop by signal": (1, "drops-late-output", ONE_SHOT),
    "a stop by key, and the screen": (1, "cancelled-on-send", TERMINAL),
    "commands, and the status": (1, "stop-says-cancelled", SERVER),
    "a replaced turn": (1, "waits-forever", TERMINAL),
    "a forced stop": (1, "reuses-session", SERVER),
    "the agent's process": (1, "leaks-agent", ONE_SHOT),
    "the agent's crash": (1, "hangs-on-disconnect", TERMINAL),
    "an allowed request": (1, "fixed-option-ids", TERMINAL),
    "a rejected request": (1, "denial-as-cancelled", TERMINAL),
    "an accepted form": (1, "empty-forms", TERMINAL),
    "a closed session": (1, "closes-silently", TERMINAL),
    "a deleted session": (1, "strict-delete", TERMINAL),
    "a second start": (1, "replay-as-live", TERMINAL),
    "writes that cut a character": (1, "decodes-each-read", ONE_SHOT),
    "the workspace's probes": (1, "creates-no-files", ONE_SHOT),
    "a watched link": (1, "fetches-images", ONE_SHOT),
    "the clipboard": (1, "raw-output", TERMINAL),
    "version 2": (2, "new-key-on-retry", ONE_SHOT),
}
"""A row for each thing that the client driver can do or see. The other rows are `slow`."""
OTHERS = [case for case in CASES if case[:3] not in MECHANISMS.values()]
BATCHES = [
    pytest.param([case for case in CASES if case[:3] in MECHANISMS.values()], id="mechanisms"),
    *(
        pytest.param(batch, id="+".join(fault for _, fault, *_ in batch), marks=pytest.mark.slow)
        for batch in (OTHERS[first::5] for first in range(5))
    ),
]
"""The cases of a batch wait out their deadlines side by side. `-k FAULT` chooses the batch that has that fault."""
LATE = ("late-end-turn", "permission-during-stop[once]", "cancel-then-disconnect[exit-0]", "cooperative")
LATE += ("ignore-cancel", "permission-pending", "subagent-cancelled", "background-work[cancelled]", "subagent-replayed")


def test_every_fault_is_tried():
    assert {fault for _, fault, *_ in CASES} | FOUND_BY_EXPLORING == set(FAULTS)
    assert {case[:3] for case in CASES} >= set(MECHANISMS.values())


def faulty(protocol, fault, profile, scenario):
    stop_wait = 60 if fault in OUTLASTS_THE_CASE else 3 if scenario in LATE else 0.5
    return {"profile": profile, "scenarios": [scenario], "protocol": protocol, "fault": fault, "stop_wait": stop_wait}


@pytest.mark.parametrize("batch", BATCHES)
def test_a_fault_draws_exactly_its_findings(play, batch):
    results = play.together([faulty(*case) for *case, _ in batch])
    pairs = zip(batch, results, strict=True)
    wrong = [f"{case}\n{played}" for case, played in pairs if played.causes != findings(case[-1])]
    assert not wrong, "\n\n".join(wrong)


@pytest.mark.parametrize(("protocol", "left_out"), [(1, V2_ONLY), (2, V1_ONLY)])
@pytest.mark.slow
def test_in_a_terminal_it_passes_every_rule_that_a_fault_trips(play, protocol, left_out):
    played = play(TERMINAL, "*", protocol=protocol)
    assert not played.rules("violated") | played.rules("inconclusive"), played
    assert played.rules("passed") >= TRIPPED - left_out - NOT_IN_A_TERMINAL, played
    assert not played.rules("passed") & left_out


@pytest.mark.slow
def test_as_a_server_its_status_is_enough_for_the_display_rules(play):
    scenarios = ("cooperative", "late-end-turn", "crash", "stop-reason[max-tokens]", "permission-denied", FORCE)
    played = play(SERVER, *scenarios)
    assert not played.rules("violated") | played.rules("inconclusive") | played.rules("not_applicable"), played
    expected = "confirms-cancel late-output tools-settled usage-omitted reports-crash stop-reason-shown not-stuck"
    assert played.rules("passed") >= ids(f"{expected} late-tools")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "scenarios", "expected"),
    [
        (1, "revised-plan subagent-*", "plan-replaced child-view child-cost child-restored child-tools child-requests"),
        (2, "revised-plan subagent-report background-work", "plan-replaced child-view background-live"),
    ],
)
def test_as_a_server_its_status_tells_of_plans_subagents_and_background_work(play, protocol, scenarios, expected):
    played = play(SERVER, *scenarios.split(), protocol=protocol)
    assert not played.rules("violated") | played.rules("inconclusive") | played.rules("not_applicable"), played
    assert played.rules("passed") >= ids(expected), played


def test_it_is_clean_when_it_is_offered_a_login(play):
    played = play(ONE_SHOT, "terminal-login.yaml")
    assert not played.rules("violated") | played.rules("inconclusive"), played


def test_a_hang_fails_with_no_patterns(play):
    hang = {"scenarios": ["cancel-then-disconnect[stdout-closed]"], "fault": "hangs-on-disconnect", "stop_wait": 2}
    for played in play.together([{"profile": profile, "shows": {}, **hang} for profile in (ONE_SHOT, TERMINAL)]):
        assert played.rules("violated") == {"client.reports-disconnect"}, played


def test_a_client_with_no_stop_wait_loses_the_late_answer(play):
    played = play(ONE_SHOT, "late-end-turn", stop_wait=0, declared_wait=3)
    assert played.rules("violated") == {"client.late-output"}, played


def test_a_users_script_needs_no_note_for_a_rule_that_its_scenario_promises(play):
    played = play(TERMINAL, "without-notes.yaml", fault="title-only,needs-usage")
    assert played.rules("violated") == {"client.agent-name", "client.usage-omitted"}, played


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [1, 2])
@pytest.mark.parametrize("profile", [ONE_SHOT, TERMINAL, SERVER])
def test_it_passes_on_what_goes_through_it_however_it_is_driven(play, profile, protocol):
    by_version = "workspace" if protocol == 1 else "already-at-work[new]"
    played = play(profile, "chunk-burst", "ordinary-turn", "login", "ignore-cancel", by_version, protocol=protocol)
    assert not played.rules("violated") | played.rules("inconclusive"), played
    assert played.rules("passed") >= ids("reply-intact survives-updates updates-shown authenticates prompt-once"), (
        played
    )
