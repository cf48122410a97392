"""Faults that trip `tool.*`, `permission.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("leave-tools-open", "cancel/during-tool", "tool.finalized=left-open"),
    Case("leave-tools-open", "cancel/mid-tool-call", "tool.finalized=left-open"),
    Case("leave-tools-open", "provider/dropped-mid-tool-call", "tool.finalized=left-open", protocol=2),
    Case("failure-strands-tools", "provider/error-during-tool", "tool.finalized=left-open"),
    Case("drop-tool-results", "cancel/during-tool", "tool.history=no-result"),
    Case("colliding-rename", "turn/repeated-tool-id", "tool.history=same-id"),
    Case("no-announcement", "turn/tool", "tool.announced=update-first"),
    Case("never-in-progress", "turn/tool", "tool.in-progress=never-marked"),
    Case("never-in-progress", "turn/tool", "tool.in-progress=never-marked", protocol=2),
    Case("model-tool-ids", "turn/repeated-tool-id", "tool.unique-id=reused"),
    Case("killed-is-completed", "cancel/during-tool", "tool.truthful=completed-killed"),
    Case("killed-is-completed", "provider/ended-mid-tool-call", "tool.truthful=completed-cut-off"),
    Case("success-is-failed", "turn/tool", "tool.truthful=failed-succeeded"),
    Case("ignore-rejection", "permission/rejected", "permission.respected=ran-rejected"),
    Case("cancel-skips-one-tool", "permission/cancelled-with-more-tools", "permission.respected=ran-waiting-command"),
    Case("load-without-results", "session/load-after-cancel", "tool.history=no-result"),
    Case(
        "keep-permission-request",
        "prompt/permission-withdrawn",
        "permission.withdrawn=not-withdrawn",
        protocol=2,
        stop_wait=STOP_WAIT,
    ),
    Case("nameless-tools", "turn/tool", "tool.named=no-name"),
    Case("unknown-is-approval", "permission/unknown-outcome", "permission.unknown-outcome=ran-command"),
    Case("once-is-always", "turn/several-tools", "permission.scope=ran-unasked"),
    Case("trust-hooks", "fs/git-hook", "permission.hooks=write:hook"),
]
