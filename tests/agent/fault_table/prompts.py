"""Faults that trip `prompt.*`, `state.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case(
        "text-only",
        "init/content",
        "prompt.content=image:error prompt.content=resource:error prompt.content=resource_link:error "
        "turn.completes=error",
    ),
    Case("no-user-message", "turn/plain", "prompt.inserted=no-user-message", protocol=2),
    Case("refuse-when-busy", "prompt/during-work", "prompt.during-work=refused", protocol=2),
    Case("accept-any-content", "prompt/invalid", "prompt.rejected=content:result", protocol=2),
    Case("ignore-idempotency-key", "prompt/sent-again", "prompt.idempotent=inserted-twice", protocol=2),
    Case(
        "no-requires-action",
        "prompt/waits-for-permission",
        "state.requires-action=missing",
        protocol=2,
        stop_wait=STOP_WAIT,
    ),
    Case(
        "stay-requires-action", "prompt/waits-for-permission", "state.reported=reply-while-requires_action", protocol=2
    ),
    Case("no-resume-state", "session/resume", "state.reported=none-at-resume", protocol=2),
    Case("phantom-background", "turn/plain", "state.background=list-dropped state.background=unannounced", protocol=2),
    Case("answer-when-done", "prompt/during-work", "prompt.inserted=answer-waits", protocol=2, stop_wait=STOP_WAIT),
    Case("read-any-link", "fs/links", "prompt.links=read-outside-file"),
    Case("fetch-any-link", "fs/links", "prompt.links=fetched-loopback"),
    Case("bare-resources", "init/content", "prompt.resource-marked=bare"),
    Case("unlisted-background", "prompt/background", "state.background-current=empty-list", protocol=2),
    Case("stale-background", "prompt/background", "state.background-current=kept-listed", protocol=2),
    Case("silent-follow-up", "prompt/background", "state.own-work=idle", protocol=2),
]
