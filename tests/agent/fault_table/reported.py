"""Faults that are modelled on the pairs of reports/regressions.toml."""

from .case import Case

CASES = [
    Case("image-by-uri", "content/mixed-prompt", {"content.prompt"}),
    Case("replay-one-page", "session/load-long", {"session.replay"}),
    Case("load-loses-provider", "session/load", {"session.context", "turn.completes"}),
    Case("no-load-after-close", "session/reopen", {"session.replay"}),
    Case("obscure-missing-cwd", "session/missing-cwd", {"wire.invalid-params"}),
    Case("shell-needs-terminal", "fs/not-offered", {"capability.respected"}),
    Case("end-before-retry", "provider/429-then-ok", {"turn.flushed"}),
]
