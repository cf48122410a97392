"""Faults that are modelled on the pairs of reports/regressions.toml."""

from .case import Case

CASES = [
    Case("image-by-uri", "content/mixed-prompt", "content.prompt=image-as-uri"),
    Case("replay-one-page", "session/load-long", "session.replay=lacks-beginning"),
    Case("load-loses-provider", "session/load", "session.context=provider-lost turn.completes=error"),
    Case("no-load-after-close", "session/reopen", "session.replay=after-close:refused"),
    Case("obscure-missing-cwd", "session/missing-cwd", "wire.invalid-params=missing-cwd-unexplained"),
    Case("shell-needs-terminal", "fs/not-offered", "capability.respected=shell-needs-terminal"),
    Case("end-before-retry", "provider/429-then-ok", "turn.flushed=ended-before-retry"),
]
