"""Each fault of the reference agent trips exactly the rules that it should."""

import pytest

from acp_conform.mock_agents.reference.switches import FAULTS
from support import faults

QUICK = ["--stop-wait", "1"]
SHORT = ["--timeout", "3"]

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
    ("end-turn-on-cancel", "cancel/during-tool", {"stop.cancelled"}, ["--protocol", "2"]),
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
    ("leave-tools-open", "provider/dropped-mid-tool-call", {"tool.finalized"}, ["--protocol", "2"]),
    ("drop-tool-results", "cancel/during-tool", {"tool.history"}, []),
    ("colliding-rename", "turn/repeated-tool-id", {"tool.history"}, []),
    ("no-announcement", "turn/tool", {"tool.announced"}, []),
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
]
FOUND_BY_EXPLORING = {"end-turn-after-error", "failure-spreads", "end-turn-while-thinking", "failure-strands-tools"}


@pytest.mark.parametrize(("fault", "scenario", "rules", "more"), CASES, ids=[f"{c[0]}:{c[1]}" for c in CASES])
def test_a_fault_trips_exactly_its_rules(conform, fault, scenario, rules, more):
    outcome = conform("run", *faults(fault), "--strict", "--scenario", f"agent/{scenario}", *more)
    assert outcome.findings == rules, outcome
    assert outcome.code == 1


def test_every_fault_is_tested():
    assert {case[0] for case in CASES} - {""} | FOUND_BY_EXPLORING == set(FAULTS)
