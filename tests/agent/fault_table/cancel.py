"""Faults that trip `stop.*`, `cancel.*`, `process.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("end-turn-on-cancel", "cancel/mid-stream", "stop.cancelled=end_turn"),
    Case("end-turn-on-cancel", "cancel/immediately", "stop.cancelled=end_turn"),
    Case("end-turn-on-cancel", "cancel/during-permission", "stop.cancelled=end_turn"),
    Case("end-turn-on-cancel", "cancel/during-tool", "stop.cancelled=end_turn", protocol=2),
    Case("error-on-cancel", "cancel/before-first-byte", "stop.cancelled=error"),
    Case("exit-on-cancel", "cancel/mid-stream", "stop.cancelled=went-away"),
    Case("end-turn-in-backoff", "cancel/during-backoff", "stop.cancelled=end_turn"),
    Case("sticky-cancel", "cancel/while-idle", "stop.spurious-cancel=cancelled"),
    Case("cancel-all-sessions", "cancel/other-session", "stop.spurious-cancel=cancelled"),
    Case("ignore-finish-reason", "turn/max-tokens", "stop.mapping=max_tokens-as-end_turn"),
    Case("ignore-finish-reason", "turn/refusal", "stop.mapping=refusal-as-end_turn"),
    Case(
        "ignore-cancel",
        "cancel/mid-stream",
        "cancel.stops-model=request-left-open cancel.timely=still-open stop.cancelled=end_turn",
        stop_wait=STOP_WAIT,
    ),
    Case("slow-cancel", "cancel/mid-stream", "cancel.timely=still-open", stop_wait=STOP_WAIT),
    Case("update-after-cancel", "cancel/mid-stream", "cancel.quiet=text"),
    Case("keep-model-request", "cancel/mid-stream", "cancel.stops-model=request-left-open", stop_wait=STOP_WAIT),
    Case("request-after-cancel", "cancel/mid-stream", "cancel.stops-model=new-request", stop_wait=STOP_WAIT),
    Case("keep-command", "cancel/during-tool", "cancel.stops-tool=kept-running", stop_wait=STOP_WAIT),
    Case("ignore-eof", "process/stdin-closed", "process.exits=still-running", stop_wait=STOP_WAIT),
    Case("leave-child", "cancel/then-disconnect", "process.exits=left-process"),
    Case(
        "close-keeps-turn",
        "session/close",
        "cancel.stops-model=request-left-open cancel.timely=still-open stop.cancelled=end_turn",
        stop_wait=STOP_WAIT,
    ),
    Case("command-without-reason", "prompt/command", "stop.command=no-stop-reason", protocol=2),
]
