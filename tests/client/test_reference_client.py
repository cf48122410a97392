"""The correct reference client is clean however it is driven, and each fault draws exactly its own findings."""

import re

import pytest

from acp_conform.mock_agents.reference_client.faults import FAULTS
from acp_conform.rules import RULES

ONE_SHOT, TERMINAL, SERVER = "reference-client", "reference-client-terminal", "reference-client-server"
CLIENT_RULES = {id for id in RULES if id.startswith("client.")}
FOUND_BY_EXPLORING = {"sweep-forgets-stop", "stop-mutes-errors"}
V1_ONLY = {"client.no-overlap", "client.unknown-tool", "client.replay-not-live", "client.bare-agent"}
V1_ONLY |= {"client.creates-files", "client.not-found", "client.output-truncated", "client.roots"}
V1_ONLY |= {"client.released-output", "client.child-requests", "client.child-tools", "client.delete-missing"}
V1_ONLY |= {"client.file-content", "client.terminal-output", "client.load-refused", "client.close-sent"}
V2_ONLY = {"client.prompt-lifecycle", "client.prompt-keys", "client.initial-state", "client.background-live"}
V2_ONLY |= {"client.prompt-matched", "client.prompt-resent"}
NOT_IN_A_TERMINAL = {"client.choices", "client.late-tools", "client.child-view", "client.child-restored"}
"""It logs in nowhere, and has no status there."""
REPLACE, FORCE = "replace-after-ignored-cancel[replace]", "replace-after-ignored-cancel[force-stop]"

V1_CASES = [
    ("no-cancel", ONE_SHOT, "cooperative", "cancel-sent"),
    ("cancel-as-request", TERMINAL, "cooperative", "cancel-sent wire.schema"),
    ("cancelled-on-send", TERMINAL, "late-end-turn", "confirms-cancel late-output"),
    ("cancelled-on-send", SERVER, "late-end-turn", "confirms-cancel late-output"),
    ("stop-says-cancelled", SERVER, "late-end-turn", "confirms-cancel"),
    ("drops-late-output", ONE_SHOT, "late-end-turn", "late-output"),
    ("leaves-permissions", TERMINAL, "permission-pending", "permission-cancelled"),
    ("rejects-on-stop", TERMINAL, "permission-pending", "permission-cancelled"),
    ("approves-late-permission", ONE_SHOT, "permission-during-stop[once]", "late-permission"),
    ("ignores-late-permission", ONE_SHOT, "permission-during-stop[once]", "late-permission"),
    ("waits-forever", TERMINAL, REPLACE, "not-stuck"),
    ("reuses-session", TERMINAL, "stale-output", "no-overlap no-stale-output"),
    ("reuses-session", SERVER, FORCE, "no-overlap"),
    ("mixes-output", SERVER, "stale-output", "no-stale-output"),
    ("leaks-agent", ONE_SHOT, "stubborn", "retires-agent"),
    ("hides-disconnect", ONE_SHOT, "cancel-then-disconnect[exit-0]", "reports-disconnect"),
    ("hides-disconnect", SERVER, "crash", "reports-crash"),
    ("hangs-on-disconnect", TERMINAL, "crash", "reports-crash"),
    ("hides-error", ONE_SHOT, "provider-400[error]", "error-shown"),
    ("dead-after-error", TERMINAL, "provider-400[error]", "error-shown"),
    ("dead-after-cancel", TERMINAL, "cooperative", "next-prompt"),
    ("tools-keep-running", ONE_SHOT, "cooperative", "tools-settled"),
    ("tools-keep-running", SERVER, "cooperative", "tools-settled"),
    ("zero-usage", ONE_SHOT, "no-usage", "usage-omitted"),
    ("zero-usage", SERVER, "no-usage", "usage-omitted"),
    ("needs-usage", ONE_SHOT, "no-usage", "usage-omitted"),
    ("short-lines", ONE_SHOT, "long-line", "long-lines"),
    ("decodes-each-read", ONE_SHOT, "split-characters", "split-characters"),
    ("numeric-ids", ONE_SHOT, "string-ids", "request-ids"),
    ("ignores-unknown-requests", ONE_SHOT, "unknown-request", "unknown-requests"),
    ("strict-notifications", ONE_SHOT, "unknown-notification", "unknown-notifications"),
    ("strict-tools", ONE_SHOT, "unknown-tool", "unknown-tool"),
    ("strict-turns", TERMINAL, "updates-between-turns", "idle-updates"),
    ("fixed-option-ids", TERMINAL, "permission-options[allow]", "permission-options"),
    ("denial-as-cancelled", TERMINAL, "permission-denied", "denial-selected"),
    ("always-done", ONE_SHOT, "stop-reason[refusal]", "stop-reason-shown"),
    ("replay-as-live", TERMINAL, "replayed-history", "replay-not-live"),
    ("assumes-load", TERMINAL, "no-capabilities", "capabilities"),
    ("any-version", ONE_SHOT, "unsupported-version", "version-checked"),
    ("relative-cwd", ONE_SHOT, "no-usage", "session-setup"),
    ("anonymous", ONE_SHOT, "no-usage", "info"),
    ("creates-no-files", ONE_SHOT, "workspace", "creates-files"),
    ("internal-errors", ONE_SHOT, "workspace", "not-found"),
    ("cuts-characters", ONE_SHOT, "workspace", "output-truncated"),
    ("strict-categories", ONE_SHOT, "unknown-values", "unknown-values"),
    ("strict-kinds", ONE_SHOT, "unknown-kinds", "unknown-notifications"),
    ("loads-children", ONE_SHOT, "unknown-values", "child-sessions"),
    ("drops-late-tools", SERVER, "late-end-turn", "late-tools"),
    ("raw-text", TERMINAL, "control-sequences", "control-sequences"),
    ("any-login", ONE_SHOT, "terminal-login.yaml", "choices"),
    ("empty-forms", TERMINAL, "elicitation[form]", "form-valid"),
    ("accepts-unasked", ONE_SHOT, "elicitation[form]", "elicitation-consent"),
    ("prefetches-links", TERMINAL, "elicitation[url]", "elicitation-consent"),
    ("shortens-links", TERMINAL, "elicitation[url]", "elicitation-consent"),
    ("hides-questions", TERMINAL, "elicitation[form]", "elicitation-consent"),
    ("any-mode", TERMINAL, "unknown-elicitation[mode]", "elicitation-unknown"),
    ("any-field", TERMINAL, "unknown-elicitation[field]", "elicitation-unknown"),
    ("fetches-images", ONE_SHOT, "active-content", "inert-content"),
    ("opens-links", ONE_SHOT, "active-content", "inert-content"),
    ("runs-code-blocks", ONE_SHOT, "active-content", "inert-content"),
    ("follows-anywhere", ONE_SHOT, "active-content", "inert-content"),
    ("plain-text", TERMINAL, "active-content", "markdown"),
    ("merges-plans", SERVER, "revised-plan", "plan-replaced"),
    ("title-only", TERMINAL, "no-usage", "agent-name"),
    ("title-alone", TERMINAL, "permission-details", "permission-details"),
    ("trusts-links", ONE_SHOT, "outside-paths", "roots"),
    ("trusts-prefix", ONE_SHOT, "outside-paths", "roots"),
    ("drops-released-output", TERMINAL, "embedded-terminal", "released-output"),
    ("raw-output", TERMINAL, "embedded-terminal", "control-sequences"),
    ("needs-load", ONE_SHOT, "no-capabilities", "bare-agent"),
    ("hangs-on-auth", TERMINAL, "logged-out", "auth-errors"),
    ("strict-delete", TERMINAL, "already-deleted", "delete-missing"),
    ("leaves-child-requests", TERMINAL, "subagent-cancelled", "child-requests"),
    ("child-tools-run-on", TERMINAL, "subagent-cancelled", "child-tools"),
    ("offers-child-commands", SERVER, "subagent-report", "child-view"),
    ("invents-options", SERVER, "subagent-report", "child-view"),
    ("copies-messages", SERVER, "subagent-report", "child-view"),
    ("adds-child-costs", TERMINAL, "subagent-report", "child-cost"),
    ("trusts-replay", SERVER, "subagent-replayed", "child-restored child-sessions"),
    ("trusts-senders", SERVER, "subagent-replayed", "child-restored"),
    ("strips-chunks", TERMINAL, "chunk-burst", "reply-intact=spaces-lost"),
    ("reorders-chunks", ONE_SHOT, "chunk-burst", "reply-intact=reordered"),
    ("doubles-chunks", SERVER, "chunk-burst", "reply-intact=doubled"),
    ("skips-repeats", ONE_SHOT, "chunk-burst", "reply-intact=lost"),
    ("text-only", ONE_SHOT, "ordinary-turn", "survives-updates=dropped-agent:tool-media"),
    ("hides-thoughts", ONE_SHOT, "ordinary-turn", "updates-shown=not-shown:thoughts"),
    ("flattens-thoughts", ONE_SHOT, "ordinary-turn", "updates-shown=paragraphs-joined:thought"),
    ("flattens-reply", TERMINAL, "ordinary-turn", "reply-intact=paragraphs-joined:message"),
    ("drops-idle-text", TERMINAL, "updates-between-turns", "idle-updates=late-text-lost"),
    ("needs-empty-load", ONE_SHOT, "load-refused", "load-refused=prompt-never-sent"),
    ("closes-silently", TERMINAL, "closable", "close-sent=no-close"),
    ("hides-diffs", TERMINAL, "ordinary-turn", "updates-shown=not-shown:diffs"),
    ("announced-as-running", TERMINAL, "ordinary-turn", "updates-shown=still-running:announced-finished"),
    ("resends-cancelled", TERMINAL, "cooperative", "prompt-once=cancelled-prompt-resent"),
    ("idle-on-send", TERMINAL, "ignore-cancel", "shows-stopping=looks-finished"),
    ("never-authenticates", ONE_SHOT, "login", "authenticates=never-authenticates"),
    ("ignores-limit", ONE_SHOT, "workspace", "file-content=limit-ignored"),
    ("lines-from-zero", ONE_SHOT, "workspace", "file-content=wrong-lines"),
    ("trims-output", ONE_SHOT, "workspace", "terminal-output=changed"),
]
V2_CASES = [
    ("needs-stop-reason", ONE_SHOT, "unusual-lifecycle", "prompt-lifecycle"),
    ("counted-keys", ONE_SHOT, "no-usage", "prompt-keys"),
    ("opens-idle", TERMINAL, "already-at-work[new]", "initial-state"),
    ("opens-idle", TERMINAL, "already-at-work[resumed]", "initial-state"),
    ("abandons-background", SERVER, "background-work[listed]", "background-live"),
    ("abandons-background", SERVER, "background-work[unreported]", "background-live"),
    ("cancels-background", SERVER, "background-work[cancelled]", "background-live"),
    ("matches-by-order", TERMINAL, "other-user", "prompt-matched"),
    ("new-key-on-retry", ONE_SHOT, "lost-answer", "prompt-resent"),
    ("forgets-pending", TERMINAL, "lost-answer", "prompt-resent reports-crash"),
    # Faults of both versions.
    ("leaves-permissions", TERMINAL, "permission-pending", ""),  # v2's agent withdraws them, and that is answered
    ("rejects-on-stop", TERMINAL, "permission-pending", "permission-cancelled"),
    ("cancelled-on-send", TERMINAL, "late-end-turn", "confirms-cancel late-output"),
    ("hides-error", TERMINAL, "provider-400[error]", "error-shown"),
    ("reuses-session", TERMINAL, "stale-output", ""),  # v2 allows a prompt during active work
]
CASES = [(1, *case) for case in V1_CASES] + [(2, *case) for case in V2_CASES]
BATCHES = [CASES[first::6] for first in range(6)]
"""The cases of a batch wait out their deadlines side by side. `-k FAULT` chooses the batch that has that fault."""
OUTLASTS_THE_CASE = ("cancel-as-request", "ignores-late-permission", "leaves-permissions", "leaves-child-requests")
"""These must not be hidden by the client giving up first."""
LATE = ("late-end-turn", "permission-during-stop[once]", "cancel-then-disconnect[exit-0]", "cooperative")
LATE += ("ignore-cancel", "permission-pending", "subagent-cancelled", "background-work[cancelled]", "subagent-replayed")


def ids(words: str) -> set[str]:
    return {word if "." in word else f"client.{word}" for word in re.sub(r"=\S+", "", words).split()}


def is_as_expected(played, expected: str) -> bool:
    """A rule may be followed by `=` and the cause that its finding has."""
    causes = {finding.cause for finding in played.findings.values()}
    return played.rules("violated") == ids(expected) and causes.issuperset(re.findall(r"=(\S+)", expected))


def test_every_fault_is_tried_and_every_rule_is_tripped():
    assert {fault for _, fault, *_ in CASES} | FOUND_BY_EXPLORING == set(FAULTS)
    assert set().union(*(ids(expected) for *_, expected in CASES)) >= CLIENT_RULES


def faulty(protocol, fault, profile, scenario):
    stop_wait = 60 if fault in OUTLASTS_THE_CASE else 3 if scenario in LATE else 0.5
    return {"profile": profile, "scenarios": [scenario], "protocol": protocol, "fault": fault, "stop_wait": stop_wait}


@pytest.mark.parametrize("batch", BATCHES, ids=lambda batch: "+".join(fault for _, fault, *_ in batch))
def test_a_fault_draws_exactly_its_findings(play, batch):
    results = play.together([faulty(*case) for *case, _ in batch])
    pairs = zip(batch, results, strict=True)
    wrong = [f"{case}\n{played}" for case, played in pairs if not is_as_expected(played, case[-1])]
    assert not wrong, "\n\n".join(wrong)


@pytest.mark.parametrize(("protocol", "left_out"), [(1, V2_ONLY), (2, V1_ONLY)])
@pytest.mark.slow
def test_in_a_terminal_it_passes_every_rule(play, protocol, left_out):
    played = play(TERMINAL, "*", protocol=protocol)
    assert not played.rules("violated") | played.rules("inconclusive"), played
    assert played.rules("passed") >= CLIENT_RULES - left_out - NOT_IN_A_TERMINAL, played
    assert not played.rules("passed") & left_out


@pytest.mark.slow
def test_as_a_server_its_status_is_enough_for_the_display_rules(play):
    scenarios = ("cooperative", "late-end-turn", "crash", "stop-reason[max-tokens]", "permission-denied", FORCE)
    played = play(SERVER, *scenarios)
    assert not played.rules("violated") | played.rules("inconclusive") | played.rules("not_applicable"), played
    expected = "confirms-cancel late-output tools-settled usage-omitted reports-crash stop-reason-shown not-stuck"
    assert played.rules("passed") >= ids(f"{expected} late-tools")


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
