"""Faults that trip `turn.*`, `usage.*`, `error.*`, `compaction.*`."""

from .case import STOP_WAIT, TIMEOUT, Case

CASES = [
    Case("zero-usage", "cancel/during-tool-before-usage", "usage.omitted=zeros"),
    Case("zero-usage", "turn/no-usage", "usage.omitted=zeros"),
    Case("last-usage-only", "turn/several-tools", "usage.accurate=mismatch"),
    Case("trailing-text", "turn/plain", "turn.flushed=late-reply"),
    Case("drop-last-chunk", "turn/long-reply", "turn.completes=incomplete-reply", stop_wait=STOP_WAIT),
    Case("forget-new-session", "turn/plain", "turn.completes=error"),
    Case("leak-old-text", "turn/plain", "turn.completes=foreign-text"),
    Case("never-end", "turn/plain", "turn.completes=never-ended", timeout=TIMEOUT),
    Case("swallow-errors", "provider/400", "error.visible=silent"),
    Case("swallow-errors", "provider/error-event", "error.visible=silent"),
    Case("stuck-after-error", "provider/400-after-tool", "error.recoverable=error"),
    Case("", "provider/400", "error.style=error", error_style="end-turn"),
    Case("", "provider/400", "error.style=end_turn", error_style="error", traits="errors-as-text"),
    Case("", "provider/400", "error.style=end_turn", protocol=2, traits="errors-as-text"),
    Case("bare-error", "provider/400", "error.described=no-error", protocol=2),
    Case("one-compaction-id", "turn/plain", "compaction.unique-id=reused", protocol=2),
    Case("exit-on-unknown-code", "permission/errors", "error.unknown-code=went-away"),
    Case("endless-compaction", "session/compact", "compaction.finalized=left-open"),
    Case("endless-compaction", "session/compact", "compaction.finalized=left-open", protocol=2),
]
