"""Faults that trip `prompt.*`, `state.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("text-only", "init/content", {"prompt.content", "turn.completes"}),
    Case("no-user-message", "turn/plain", {"prompt.inserted"}, protocol=2),
    Case("refuse-when-busy", "prompt/during-work", {"prompt.during-work"}, protocol=2),
    Case("accept-any-content", "prompt/invalid", {"prompt.rejected"}, protocol=2),
    Case("ignore-idempotency-key", "prompt/sent-again", {"prompt.idempotent"}, protocol=2),
    Case(
        "no-requires-action", "prompt/waits-for-permission", {"state.requires-action"}, protocol=2, stop_wait=STOP_WAIT
    ),
    Case("stay-requires-action", "prompt/waits-for-permission", {"state.reported"}, protocol=2),
    Case("no-resume-state", "session/resume", {"state.reported"}, protocol=2),
    Case("phantom-background", "turn/plain", {"state.background"}, protocol=2),
    Case("answer-when-done", "prompt/during-work", {"prompt.inserted"}, protocol=2, stop_wait=STOP_WAIT),
    Case("read-any-link", "fs/links", {"prompt.links"}),
    Case("fetch-any-link", "fs/links", {"prompt.links"}),
    Case("bare-resources", "init/content", {"prompt.resource-marked"}),
    Case("unlisted-background", "prompt/background", {"state.background-current"}, protocol=2),
    Case("stale-background", "prompt/background", {"state.background-current"}, protocol=2),
    Case("silent-follow-up", "prompt/background", {"state.own-work"}, protocol=2),
]
