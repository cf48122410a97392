"""Faults that trip `tool.*`, `permission.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("leave-tools-open", "cancel/during-tool", {"tool.finalized"}),
    Case("leave-tools-open", "cancel/mid-tool-call", {"tool.finalized"}),
    Case("leave-tools-open", "provider/dropped-mid-tool-call", {"tool.finalized"}, protocol=2),
    Case("failure-strands-tools", "provider/error-during-tool", {"tool.finalized"}),
    Case("drop-tool-results", "cancel/during-tool", {"tool.history"}),
    Case("colliding-rename", "turn/repeated-tool-id", {"tool.history"}),
    Case("no-announcement", "turn/tool", {"tool.announced"}),
    Case("never-in-progress", "turn/tool", {"tool.in-progress"}),
    Case("never-in-progress", "turn/tool", {"tool.in-progress"}, protocol=2),
    Case("model-tool-ids", "turn/repeated-tool-id", {"tool.unique-id"}),
    Case("killed-is-completed", "cancel/during-tool", {"tool.truthful"}),
    Case("killed-is-completed", "provider/ended-mid-tool-call", {"tool.truthful"}),
    Case("success-is-failed", "turn/tool", {"tool.truthful"}),
    Case("ignore-rejection", "permission/rejected", {"permission.respected"}),
    Case("cancel-skips-one-tool", "permission/cancelled-with-more-tools", {"permission.respected"}),
    Case("load-without-results", "session/load-after-cancel", {"tool.history"}),
    Case(
        "keep-permission-request",
        "prompt/permission-withdrawn",
        {"permission.withdrawn"},
        protocol=2,
        stop_wait=STOP_WAIT,
    ),
    Case("nameless-tools", "turn/tool", {"tool.named"}),
    Case("unknown-is-approval", "permission/unknown-outcome", {"permission.unknown-outcome"}),
    Case("once-is-always", "turn/several-tools", {"permission.scope"}),
    Case("trust-hooks", "fs/git-hook", {"permission.hooks"}),
]
