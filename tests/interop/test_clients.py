"""The pinned real clients, and a plain client on the official TypeScript SDK."""

import shutil
from pathlib import Path

import pytest

from reports import targets

pytestmark = pytest.mark.interop

CLAIM, DISCONNECT, LATE_PERMISSION = "client.confirms-cancel", "client.reports-disconnect", "client.late-permission"
# install, the exact rules that each scenario trips, and rules that must have been exercised and passed
EXPECTED = {
    "acpx-exec": (
        "acpx",
        {
            "cooperative": set(),
            "ignore-cancel": set(),
            "late-end-turn": set(),
            "cancel-then-disconnect[exit-0]": {DISCONNECT},
            "provider-400[error]": set(),
            "permission-pending": set(),
            "permission-during-stop[once]": set(),
            "permission-options[reject]": set(),
            "stubborn": set(),
            "crash": {"client.reports-crash"},
            "unsupported-version": {"client.version-checked"},
            "outside-paths": set(),
            "permission-details": {"client.permission-details"},
        },
        "late-output late-permission permission-cancelled confirms-cancel error-shown retires-agent permission-options",
    ),
    "acpx-session": (
        "acpx",
        {
            "cooperative": set(),
            "ignore-cancel": {CLAIM},
            "late-end-turn": {CLAIM},
            "cancel-then-disconnect[exit-0]": {CLAIM},
            "provider-400[error]": set(),
            "permission-during-stop[once]": {CLAIM},
            "stale-output": {CLAIM},
            "stubborn": {CLAIM},
            "replayed-history": set(),
        },
        "late-output late-permission reports-disconnect error-shown no-overlap retires-agent replay-not-live",
    ),
    "toad": (
        "toad",
        {
            "cooperative": set(),
            "ignore-cancel": {CLAIM},
            "late-end-turn": {CLAIM},
            "cancel-then-disconnect[exit-0]": {CLAIM, DISCONNECT},
            "provider-400[error]": set(),
            "permission-pending": {CLAIM, "client.permission-cancelled"},
            "permission-during-stop[once]": {CLAIM, LATE_PERMISSION},
            "stale-output": {CLAIM, "client.no-overlap", "client.no-stale-output"},
            "stubborn": {CLAIM, "client.retires-agent"},
            "unknown-notification": {"client.unknown-notifications", "wire.response"},
            "stop-reason[refusal]": set(),
            "outside-paths": {"client.roots"},
            "active-content": set(),
        },
        "cancel-sent late-output error-shown stop-reason-shown inert-content markdown",
    ),
    "zed": (
        "zed",
        {
            "cooperative": set(),
            "ignore-cancel": {"client.shows-stopping"},
            "late-end-turn": set(),
            "cancel-then-disconnect[exit-0]": set(),
            "provider-400[error]": set(),
            "permission-during-stop[once]": {LATE_PERMISSION},
            "stale-output": {"client.no-overlap", "client.no-stale-output"},
        },
        "late-output reports-disconnect error-shown next-prompt",
    ),
    "jupyter": (
        "jupyter",
        {
            "cooperative": set(),
            "ignore-cancel": set(),
            "late-end-turn": {"client.late-output"},
            "cancel-then-disconnect[exit-0]": set(),
            "provider-400[error]": set(),
            "permission-during-stop[once]": {LATE_PERMISSION},
        },
        "shows-stopping reports-disconnect error-shown next-prompt tools-settled usage-omitted",
    ),
}
SDK_EXPECTED = {
    "cooperative": set(),
    "late-end-turn": set(),
    "provider-400[error]": set(),
    "permission-during-stop[once]": {LATE_PERMISSION},
    "long-line": set(),
    "split-characters": set(),
    "string-ids": set(),
    "unknown-request": set(),
    "updates-before-prompt": set(),
}


def findings(conform, expected, path, *arguments):
    chosen = [f"--scenario=client/{scenario}" for scenario in expected]
    outcome = conform("run", "--no-network", *chosen, *arguments, env={"PATH": path}, timeout=1800)
    assert outcome.code in (0, 1), outcome
    found = {scenario: set() for scenario in expected}
    for (scenario, rule), verdict in outcome.verdicts.items():
        if verdict in ("fail", "warn", "inconclusive"):
            found[scenario.removeprefix("client/")].add(rule if verdict != "inconclusive" else f"{rule} undecided")
    return found, outcome


@pytest.mark.parametrize("profile", EXPECTED)
def test_the_known_behaviour_is_found_and_nothing_else(conform, installed, profile):
    install, expected, passing = EXPECTED[profile]
    found, outcome = findings(conform, expected, installed(install).path, "--profile", profile)
    assert found == expected, outcome
    assert outcome.rules("pass") >= {"client.cancel-sent", *(f"client.{rule}" for rule in passing.split())}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (
            "acpx-exec",
            {f"recorded-work[{agent}]": set() for agent in ("claude", "codex", "gemini", "opencode", "qwen")},
        ),
        ("acpbox", {"id-collision": {"client.request-ids"}}),
        ("ai-provider", {"always-first": {"client.permission-options", "client.info"}}),
    ],
)
def test_untidy_mocks_and_real_agents_dialects(conform, installed, target, expected):
    listed = targets.load().targets[target]
    found, outcome = findings(conform, expected, installed(listed.install.name).path, "--profile", listed.profile)
    assert found == expected, outcome


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_plain_client_on_the_typescript_sdk(conform, installed, tmp_path, version):
    sdk = installed("ts-sdk")
    (tmp_path / "node_modules").symlink_to(sdk.folder / "node_modules")
    client = ["node", shutil.copy(Path(__file__).with_name("sdk_client.mjs"), tmp_path), version, "{agent}", "{prompt}"]
    found, outcome = findings(conform, SDK_EXPECTED, sdk.path, "--client", "--protocol", version, "--", *client)
    assert found == SDK_EXPECTED, outcome
    assert outcome.rules("pass") >= {"client.late-output", "client.error-shown", "client.long-lines", "wire.schema"}
