"""Faults in settings, and those that a slow or a two-session client shows."""

from .case import STOP_WAIT, Case

CASES = [
    Case("refuse-last-mode", "setting/every-value", "setting.usable=refuses-listed-mode"),
    Case("refuse-last-model", "setting/every-value", "setting.usable=refuses-listed-model"),
    Case(
        "model-change-loses-turn",
        "setting/around-cancel",
        "cancel.stops-model=request-left-open cancel.timely=still-open stop.cancelled=end_turn",
        stop_wait=STOP_WAIT,
    ),
    Case("fail-on-full-pipe", "wire/slow-reader", "turn.completes=slow-reader:error"),
    Case("drop-on-full-pipe", "wire/slow-reader", "turn.completes=incomplete-reply"),
    Case("shared-cancel-flag", "cancel/other-session-first", "stop.spurious-cancel=cancelled"),
    Case("go-on-after-dismissal", "permission/cancelled-alone", "permission.respected=went-on"),
    Case(
        "cancelled-is-approval",
        "permission/cancelled-alone",
        "permission.respected=ran-cancelled permission.respected=went-on",
    ),
    Case("success-is-failed", "expectations.yaml", "expect.met=tool_statuses tool.truthful=failed-succeeded"),
    Case("ignore-model-choice", "setting/every-value", "setting.model=old-model"),
    Case("accept-any-mode", "setting/every-value", "setting.unlisted=accepts-unlisted-mode"),
    Case(
        "accept-any-value",
        "setting/every-value",
        "setting.unlisted=accepts-unlisted-mode setting.unlisted=accepts-unlisted-value",
    ),
    Case("write-in-read-only", "setting/read-only", "setting.read-only=file-written-if-allowed"),
    Case("run-in-read-only", "setting/read-only", "setting.read-only=command-ran", traits="no-permission"),
    Case("forget-allow-always", "setting/allow-always", "setting.always=asks-after-allow-always"),
    Case("forget-reject-always", "setting/reject-always", "setting.always=asks-after-reject-always"),
    Case("reject-always-allows", "setting/reject-always", "setting.always=runs-after-reject-always"),
    Case("ignore-directories", "setting/additional-directories", "setting.additional-directories=unreadable"),
    Case("refuse-directories", "setting/additional-directories", "setting.additional-directories=refused"),
]
