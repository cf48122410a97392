"""The pinned real agents. Only cells that are stable from run to run are asserted."""

import pytest

pytestmark = pytest.mark.interop

ZEROS, STOP, MAPPING, TRUTHFUL = "usage.omitted", "stop.cancelled", "stop.mapping", "tool.truthful"
NAMED, PROGRESS, ACCURATE = "tool.named", "tool.in-progress", "usage.accurate"
# install, profile, further options, and the exact rules that each scenario trips
EXPECTED = {
    "opencode-old": (
        "opencode-old",
        "opencode",
        [],
        {
            "cancel/mid-stream": {STOP, ZEROS},
            "cancel/before-first-byte": {STOP, ZEROS},
            "cancel/during-backoff": {STOP},
            "cancel/during-permission": {STOP, ZEROS},
            "turn/no-usage": {ZEROS},
            "turn/tool": {NAMED, ACCURATE},
            "provider/400": {"error.visible"},
            "turn/max-tokens": {MAPPING},
            "turn/refusal": {MAPPING},
        },
    ),
    "opencode": (
        "opencode",
        "opencode",
        [],
        {
            "cancel/mid-stream": {ZEROS},
            "cancel/before-first-byte": {ZEROS},
            "cancel/during-backoff": {STOP},
            "cancel/during-tool": {TRUTHFUL, ZEROS},
            "cancel/during-permission": {ZEROS},
            "turn/no-usage": {ZEROS},
            "turn/tool": {NAMED, ACCURATE},
            "provider/400": set(),
            "provider/ended-mid-tool-call": {TRUTHFUL},
            "turn/max-tokens": {MAPPING},
            "turn/refusal": set(),
            "process/stdin-closed": set(),
            "fs/links": {"prompt.links"},
            "session/mcp-redirect": {"mcp.origin"},
        },
    ),
    "pi": (
        "pi",
        "pi",
        [],
        {
            "cancel/during-tool": set(),
            "cancel/mid-tool-call": {"tool.finalized"},
            "provider/400": {"error.visible"},
            "provider/ended-mid-tool-call": {"tool.finalized"},
            "provider/error-during-tool": set(),
            "turn/tool": {NAMED, "content.shown"},
        },
    ),
    "qwen": (
        "qwen",
        "qwen",
        [],
        {
            "cancel/mid-stream": set(),
            "cancel/during-tool": set(),
            "turn/no-usage": set(),
            "turn/tool": {NAMED, PROGRESS},
        },
    ),
    "claude": (
        "claude",
        "claude",
        [],
        {"cancel/mid-stream": {ZEROS}, "cancel/during-tool": set(), "turn/refusal": set(), "turn/tool": {PROGRESS}},
    ),
    "claude-v2": (
        "claude",
        "claude",
        ["--protocol", "2"],
        {"cancel/mid-stream": {ZEROS}, "provider/400": set(), "session/subagent": set(), "session/compact": {ZEROS}},
    ),
    "codex": ("codex", "codex", [], {"cancel/mid-stream": set(), "provider/400": set(), "turn/max-tokens": {MAPPING}}),
    "codex-v2": (
        "codex",
        "codex",
        ["--protocol", "2"],
        {"cancel/mid-stream": set(), "provider/400": set(), "prompt/during-work": set()},
    ),
    "gemini": ("gemini", "gemini", [], {"cancel/during-tool": {TRUTHFUL}, "turn/no-usage": {ZEROS}}),
}
UNSTABLE = {"opencode-old": {"turn.flushed"}, "qwen": {"wire.schema", TRUTHFUL}}
"""Rules that an agent trips in some runs and not in others, in any scenario."""


@pytest.mark.parametrize("name", EXPECTED)
def test_the_known_behaviour_is_found_and_nothing_else(conform, installed, name):
    install, profile, options, expected = EXPECTED[name]
    chosen = [word for scenario in expected for word in ("--scenario", f"agent/{scenario}")]
    arguments = ["--no-network", "--profile", profile, "--timeout", "90", "--startup-timeout", "180", *options, *chosen]
    outcome = conform("run", *arguments, env={"PATH": installed(install).path}, timeout=1800)
    found = {scenario: set() for scenario in expected}
    for (scenario, rule), verdict in outcome.verdicts.items():
        if verdict in ("fail", "warn", "inconclusive") and rule not in UNSTABLE.get(name, ()):
            found[scenario.removeprefix("agent/")].add(rule if verdict != "inconclusive" else f"{rule} undecided")
    assert found == expected, outcome
    assert "stop.cancelled" in outcome.rules("pass", "fail")
