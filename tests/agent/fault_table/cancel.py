"""Faults that trip `stop.*`, `cancel.*`, `process.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("end-turn-on-cancel", "cancel/mid-stream", {"stop.cancelled"}),
    Case("end-turn-on-cancel", "cancel/immediately", {"stop.cancelled"}),
    Case("end-turn-on-cancel", "cancel/during-permission", {"stop.cancelled"}),
    Case("end-turn-on-cancel", "cancel/during-tool", {"stop.cancelled"}, protocol=2),
    Case("error-on-cancel", "cancel/before-first-byte", {"stop.cancelled"}),
    Case("exit-on-cancel", "cancel/mid-stream", {"stop.cancelled"}),
    Case("end-turn-in-backoff", "cancel/during-backoff", {"stop.cancelled"}),
    Case("sticky-cancel", "cancel/while-idle", {"stop.spurious-cancel"}),
    Case("cancel-all-sessions", "cancel/other-session", {"stop.spurious-cancel"}),
    Case("ignore-finish-reason", "turn/max-tokens", {"stop.mapping"}),
    Case("ignore-finish-reason", "turn/refusal", {"stop.mapping"}),
    Case(
        "ignore-cancel",
        "cancel/mid-stream",
        {"cancel.stops-model", "cancel.timely", "stop.cancelled"},
        stop_wait=STOP_WAIT,
    ),
    Case("slow-cancel", "cancel/mid-stream", {"cancel.timely"}, stop_wait=STOP_WAIT),
    Case("update-after-cancel", "cancel/mid-stream", {"cancel.quiet"}),
    Case("keep-model-request", "cancel/mid-stream", {"cancel.stops-model"}, stop_wait=STOP_WAIT),
    Case("request-after-cancel", "cancel/mid-stream", {"cancel.stops-model"}, stop_wait=STOP_WAIT),
    Case("keep-command", "cancel/during-tool", {"cancel.stops-tool"}, stop_wait=STOP_WAIT),
    Case("ignore-eof", "process/stdin-closed", {"process.exits"}, stop_wait=STOP_WAIT),
    Case("leave-child", "cancel/then-disconnect", {"process.exits"}),
    Case(
        "close-keeps-turn",
        "session/close",
        {"cancel.stops-model", "cancel.timely", "stop.cancelled"},
        stop_wait=STOP_WAIT,
    ),
    Case("command-without-reason", "prompt/command", {"stop.command"}, protocol=2),
]
