"""Faults that trip `turn.*`, `usage.*`, `error.*`, `compaction.*`."""

from .case import STOP_WAIT, TIMEOUT, Case

CASES = [
    Case("zero-usage", "cancel/during-tool-before-usage", {"usage.omitted"}),
    Case("zero-usage", "turn/no-usage", {"usage.omitted"}),
    Case("last-usage-only", "turn/several-tools", {"usage.accurate"}),
    Case("trailing-text", "turn/plain", {"turn.flushed"}),
    Case("drop-last-chunk", "turn/long-reply", {"turn.completes"}, stop_wait=STOP_WAIT),
    Case("forget-new-session", "turn/plain", {"turn.completes"}),
    Case("leak-old-text", "turn/plain", {"turn.completes"}),
    Case("never-end", "turn/plain", {"turn.completes"}, timeout=TIMEOUT),
    Case("swallow-errors", "provider/400", {"error.visible"}),
    Case("swallow-errors", "provider/error-event", {"error.visible"}),
    Case("stuck-after-error", "provider/400-after-tool", {"error.recoverable"}),
    Case("", "provider/400", {"error.style"}, error_style="end-turn"),
    Case("", "provider/400", {"error.style"}, error_style="error", traits="errors-as-text"),
    Case("", "provider/400", {"error.style"}, protocol=2, traits="errors-as-text"),
    Case("bare-error", "provider/400", {"error.described"}, protocol=2),
    Case("one-compaction-id", "turn/plain", {"compaction.unique-id"}, protocol=2),
    Case("exit-on-unknown-code", "permission/errors", {"error.unknown-code"}),
    Case("endless-compaction", "session/compact", {"compaction.finalized"}),
    Case("endless-compaction", "session/compact", {"compaction.finalized"}, protocol=2),
]
