"""Each fault of the reference agent trips exactly the rules that it should."""

from pathlib import Path

import pytest

from acp_conform.mock_agents.reference.switches import FAULTS
from acp_conform.rules import RULES
from support import faults

QUICK = ["--stop-wait", "1"]
SHORT = ["--timeout", "3"]
V2 = ["--protocol", "2"]

# fault, scenario, the rules that it trips, further arguments
CASES = [
    ("log-to-stdout", "turn/plain", {"wire.framing"}, []),
    ("bad-update", "turn/plain", {"wire.schema"}, []),
    ("unknown-method", "turn/plain", {"wire.schema"}, []),
    ("double-response", "turn/plain", {"wire.response"}, []),
    ("answer-notification", "cancel/while-idle", {"wire.response"}, []),
    ("end-turn-on-cancel", "cancel/mid-stream", {"stop.cancelled"}, []),
    ("end-turn-on-cancel", "cancel/immediately", {"stop.cancelled"}, []),
    ("end-turn-on-cancel", "cancel/during-permission", {"stop.cancelled"}, []),
    ("end-turn-on-cancel", "cancel/during-tool", {"stop.cancelled"}, V2),
    ("error-on-cancel", "cancel/before-first-byte", {"stop.cancelled"}, []),
    ("exit-on-cancel", "cancel/mid-stream", {"stop.cancelled"}, []),
    ("end-turn-in-backoff", "cancel/during-backoff", {"stop.cancelled"}, []),
    ("sticky-cancel", "cancel/while-idle", {"stop.spurious-cancel"}, []),
    ("cancel-all-sessions", "cancel/other-session", {"stop.spurious-cancel"}, []),
    ("ignore-finish-reason", "turn/max-tokens", {"stop.mapping"}, []),
    ("ignore-finish-reason", "turn/refusal", {"stop.mapping"}, []),
    ("zero-usage", "cancel/during-tool-before-usage", {"usage.omitted"}, []),
    ("zero-usage", "turn/no-usage", {"usage.omitted"}, []),
    ("last-usage-only", "turn/several-tools", {"usage.accurate"}, []),
    ("leave-tools-open", "cancel/during-tool", {"tool.finalized"}, []),
    ("leave-tools-open", "cancel/mid-tool-call", {"tool.finalized"}, []),
    ("leave-tools-open", "provider/dropped-mid-tool-call", {"tool.finalized"}, V2),
    ("failure-strands-tools", "provider/error-during-tool", {"tool.finalized"}, []),
    ("drop-tool-results", "cancel/during-tool", {"tool.history"}, []),
    ("colliding-rename", "turn/repeated-tool-id", {"tool.history"}, []),
    ("no-announcement", "turn/tool", {"tool.announced"}, []),
    ("never-in-progress", "turn/tool", {"tool.in-progress"}, []),
    ("never-in-progress", "turn/tool", {"tool.in-progress"}, V2),
    ("model-tool-ids", "turn/repeated-tool-id", {"tool.unique-id"}, []),
    ("killed-is-completed", "cancel/during-tool", {"tool.truthful"}, []),
    ("killed-is-completed", "provider/ended-mid-tool-call", {"tool.truthful"}, []),
    ("success-is-failed", "turn/tool", {"tool.truthful"}, []),
    ("ignore-cancel", "cancel/mid-stream", {"cancel.timely", "cancel.stops-model", "stop.cancelled"}, QUICK),
    ("slow-cancel", "cancel/mid-stream", {"cancel.timely"}, QUICK),
    ("update-after-cancel", "cancel/mid-stream", {"cancel.quiet"}, []),
    ("keep-model-request", "cancel/mid-stream", {"cancel.stops-model"}, QUICK),
    ("request-after-cancel", "cancel/mid-stream", {"cancel.stops-model"}, QUICK),
    ("keep-command", "cancel/during-tool", {"cancel.stops-tool"}, QUICK),
    ("trailing-text", "turn/plain", {"turn.flushed"}, []),
    ("drop-last-chunk", "turn/long-reply", {"turn.completes"}, QUICK),
    ("leak-old-text", "turn/plain", {"turn.completes"}, []),
    ("never-end", "turn/plain", {"turn.completes"}, SHORT),
    ("swallow-errors", "provider/400", {"error.visible"}, []),
    ("swallow-errors", "provider/error-event", {"error.visible"}, []),
    ("stuck-after-error", "provider/400-after-tool", {"error.recoverable"}, []),
    ("", "provider/400", {"error.style"}, ["--error-style", "end-turn"]),
    ("", "provider/400", {"error.style"}, ["--error-style", "error", "--env", "REFERENCE_TRAITS=errors-as-text"]),
    ("", "provider/400", {"error.style"}, ["--protocol", "2", "--env", "REFERENCE_TRAITS=errors-as-text"]),
    ("ignore-rejection", "permission/rejected", {"permission.respected"}, []),
    ("cancel-skips-one-tool", "permission/cancelled-with-more-tools", {"permission.respected"}, []),
    ("ignore-eof", "process/stdin-closed", {"process.exits"}, QUICK),
    ("leave-child", "cancel/then-disconnect", {"process.exits"}, []),
    ("echo-version", "init/unknown-version", {"init.version"}, []),
    ("retract-version", "init/unknown-version", {"init.version"}, []),
    ("no-info", "init/handshake", {"init.info"}, []),
    ("ignore-early-request", "init/early-request", {"init.early-request"}, SHORT),
    ("terminal-login", "init/handshake", {"auth.terminal-offered"}, []),
    ("accept-any-login", "init/handshake", {"auth.unknown-method"}, []),
    ("no-logout", "init/logout", {"auth.logout"}, ["--allow-logout"]),
    ("text-only", "init/content", {"prompt.content", "turn.completes"}, []),
    ("answer-anything", "wire/unknown-method", {"wire.unknown-method"}, []),
    ("exit-on-notification", "wire/unknown-method", {"wire.survives"}, []),
    ("exit-on-garbage", "wire/not-json", {"wire.survives"}, []),
    ("bad-params-are-internal", "wire/invalid-params", {"wire.invalid-params"}, []),
    ("invent-sessions", "wire/unknown-session", {"session.unknown"}, []),
    ("narrow-ids", "wire/ids", {"wire.response"}, SHORT),
    ("short-lines", "wire/long-line", {"wire.long-line", "turn.completes"}, []),
    ("decode-each-read", "wire/split-characters", {"wire.utf8"}, []),
    ("refuse-meta", "wire/meta", {"wire.meta", "turn.completes"}, []),
    ("error-on-withdrawal", "wire/cancel-request", {"wire.cancel-request"}, []),
    ("one-session-id", "session/concurrent", {"session.unique-id"}, []),
    ("wrong-cwd", "session/cwd", {"session.cwd"}, []),
    ("one-conversation", "session/concurrent", {"session.isolated"}, []),
    ("no-close", "session/close", {"session.close"}, []),
    ("close-keeps-turn", "session/close", {"cancel.timely", "cancel.stops-model", "stop.cancelled"}, QUICK),
    ("list-ignores-cwd", "session/list", {"session.list"}, []),
    ("list-nothing", "session/list", {"session.listed"}, []),
    ("endless-pages", "session/list", {"session.list"}, []),
    ("accept-any-cursor", "session/list", {"session.list-cursor"}, []),
    ("keep-deleted", "session/delete", {"session.delete"}, []),
    ("delete-must-find", "session/delete", {"session.delete-again"}, []),
    ("no-set-mode", "session/modes", {"session.modes"}, []),
    ("stale-mode-option", "session/modes", {"session.mode-sync"}, []),
    ("answer-one-option", "session/config", {"session.config"}, []),
    ("boolean-option", "session/config", {"capability.respected"}, []),
    ("ignore-mcp", "session/mcp", {"mcp.connected"}, QUICK),
    ("drop-mcp-env", "session/mcp", {"mcp.connected"}, []),
    ("late-replay", "session/load", {"session.replay"}, []),
    ("replay-no-prompts", "session/load", {"session.replay"}, []),
    ("replay-open-tools", "session/load-after-cancel", {"session.replay-settled"}, []),
    ("replay-open-tools", "session/load-after-failure", {"session.replay-settled"}, V2),
    ("replay-on-resume", "session/resume", {"session.resume"}, []),
    ("load-without-context", "session/load", {"session.context"}, []),
    ("load-without-results", "session/load-after-cancel", {"tool.history"}, []),
    ("assume-capabilities", "fs/not-offered", {"capability.respected"}, []),
    ("assume-plans", "turn/plain", {"capability.respected"}, []),
    ("assume-subagents", "turn/plain", {"capability.respected"}, []),
    ("relative-paths", "fs/read-write", {"path.absolute"}, []),
    ("hang-on-client-error", "fs/errors", {"service.errors"}, SHORT),
    ("hang-on-client-error", "terminal/errors", {"service.errors"}, SHORT),
    ("keep-terminal", "terminal/run", {"terminal.released"}, QUICK),
    ("abandon-terminal", "terminal/cancel", {"terminal.released", "cancel.stops-tool"}, QUICK),
    ("no-user-message", "turn/plain", {"prompt.inserted"}, V2),
    ("refuse-when-busy", "prompt/during-work", {"prompt.during-work"}, V2),
    ("accept-any-content", "prompt/invalid", {"prompt.rejected"}, V2),
    ("ignore-idempotency-key", "prompt/sent-again", {"prompt.idempotent"}, V2),
    ("no-requires-action", "prompt/waits-for-permission", {"state.requires-action"}, V2 + QUICK),
    ("stay-requires-action", "prompt/waits-for-permission", {"state.reported"}, V2),
    ("replay-new-ids", "session/load", {"session.replay-ids"}, V2),
    ("no-resume-state", "session/resume", {"state.reported"}, V2),
    ("phantom-background", "turn/plain", {"state.background"}, V2),
    ("keep-permission-request", "prompt/permission-withdrawn", {"permission.withdrawn"}, V2 + QUICK),
    ("answer-when-done", "prompt/during-work", {"prompt.inserted"}, V2 + QUICK),
    ("bare-error", "provider/400", {"error.described"}, V2),
    ("late-subagent", "turn/plain", {"session.subagents"}, V2),
    ("one-compaction-id", "turn/plain", {"compaction.unique-id"}, V2),
    ("complete-unasked", "turn/plain", {"elicitation.valid"}, []),
    ("own-field", "turn/plain", {"wire.reserved"}, []),
    ("nameless-tools", "turn/tool", {"tool.named"}, []),
    ("unknown-is-approval", "permission/unknown-outcome", {"permission.unknown-outcome"}, []),
    ("any-system-prompt", "session/system-prompt", {"session.system-prompt"}, []),
    ("drop-system-prompt", "session/system-prompt", {"session.system-prompt"}, V2),
    ("refuse-system-prompt", "session/system-prompt", {"session.system-prompt"}, []),
    ("resolve-in-parent", "fs/read-write", {"path.absolute"}, []),
    ("all-files-or-none", "init/capabilities", {"capability.any-mix"}, []),
    ("undeclared-load", "init/undeclared", {"capability.declared"}, []),
    ("bare-terminal-login", "init/capabilities", {"auth.terminal-args"}, V2),
    ("old-plans", "init/capabilities", {"plan.preferred"}, []),
    ("hidden-extension", "custom-request.yaml", {"wire.extensions"}, []),
    ("key-in-meta", "turn/plain", {"wire.credentials"}, []),
    ("once-is-always", "turn/several-tools", {"permission.scope"}, []),
    ("exit-on-unknown-code", "permission/errors", {"error.unknown-code"}, []),
    ("endless-compaction", "session/compact", {"compaction.finalized"}, []),
    ("endless-compaction", "session/compact", {"compaction.finalized"}, V2),
    ("command-without-reason", "prompt/command", {"stop.command"}, V2),
]
FOUND_BY_EXPLORING = {"end-turn-after-error", "failure-spreads", "end-turn-while-thinking"}


@pytest.mark.parametrize(("fault", "scenario", "rules", "more"), CASES, ids=[f"{c[0]}:{c[1]}" for c in CASES])
def test_a_fault_trips_exactly_its_rules(conform, fault, scenario, rules, more):
    chosen = Path(__file__).with_name(scenario) if scenario.endswith(".yaml") else f"agent/{scenario}"
    outcome = conform("run", *faults(fault), "--strict", "--scenario", chosen, *more)
    assert outcome.findings == rules, outcome
    assert outcome.code == 1


def test_every_fault_is_tested():
    assert {case[0] for case in CASES} - {""} | FOUND_BY_EXPLORING == set(FAULTS)


def test_every_agent_rule_has_a_fault():
    assert set().union(*(case[2] for case in CASES)) == {id for id, rule in RULES.items() if "agent" in rule.sides}
