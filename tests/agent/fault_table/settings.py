"""Faults in settings, and those that a slow or a two-session client shows."""

from .case import STOP_WAIT, Case

IGNORED = {"cancel.timely", "cancel.stops-model", "stop.cancelled"}
CASES = [
    Case("refuse-last-mode", "setting/every-value", {"setting.usable"}),
    Case("refuse-last-model", "setting/every-value", {"setting.usable"}),
    Case("model-change-loses-turn", "setting/around-cancel", IGNORED, stop_wait=STOP_WAIT),
    Case("fail-on-full-pipe", "wire/slow-reader", {"turn.completes"}),
    Case("drop-on-full-pipe", "wire/slow-reader", {"turn.completes"}),
    Case("shared-cancel-flag", "cancel/other-session-first", {"stop.spurious-cancel"}),
    Case("go-on-after-dismissal", "permission/cancelled-alone", {"permission.respected"}),
    Case("cancelled-is-approval", "permission/cancelled-alone", {"permission.respected"}),
    Case("success-is-failed", "expectations.yaml", {"expect.met", "tool.truthful"}),
    Case("ignore-model-choice", "setting/every-value", {"setting.model"}),
    Case("accept-any-mode", "setting/every-value", {"setting.unlisted"}),
    Case("accept-any-value", "setting/every-value", {"setting.unlisted"}),
    Case("write-in-read-only", "setting/read-only", {"setting.read-only"}),
    Case("run-in-read-only", "setting/read-only", {"setting.read-only"}, traits="no-permission"),
    Case("forget-allow-always", "setting/allow-always", {"setting.always"}),
    Case("forget-reject-always", "setting/reject-always", {"setting.always"}),
    Case("reject-always-allows", "setting/reject-always", {"setting.always"}),
    Case("ignore-directories", "setting/additional-directories", {"setting.additional-directories"}),
    Case("refuse-directories", "setting/additional-directories", {"setting.additional-directories"}),
]
