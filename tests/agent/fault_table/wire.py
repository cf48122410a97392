"""Faults that trip `wire.*`."""

from .case import TIMEOUT, Case

CASES = [
    Case("log-to-stdout", "turn/plain", "wire.framing=not-json"),
    Case("bad-update", "turn/plain", "wire.schema=session/update:usage_update:size:missing"),
    Case("unknown-method", "turn/plain", "wire.schema=unknown-method:agent/ready"),
    Case("double-response", "turn/plain", "wire.response=second-response"),
    Case("answer-notification", "cancel/while-idle", "wire.response=unknown-id"),
    Case("answer-anything", "wire/unknown-method", "wire.unknown-method=result"),
    Case("exit-on-notification", "wire/unknown-method", "wire.survives=_acp_conform/notice"),
    Case("exit-on-garbage", "wire/not-json", "wire.survives=not-json"),
    Case(
        "bad-params-are-internal",
        "wire/invalid-params",
        "wire.invalid-params=session/new:error-32603 wire.invalid-params=session/prompt:error-32603",
    ),
    Case("narrow-ids", "wire/ids", "wire.response=unanswered:session/new wire.response=unknown-id", timeout=TIMEOUT),
    Case("short-lines", "wire/long-line", "turn.completes=went-away wire.long-line=went-away"),
    Case("decode-each-read", "wire/split-characters", "wire.utf8=garbled"),
    Case("refuse-meta", "wire/meta", "turn.completes=error wire.meta=error"),
    Case("error-on-withdrawal", "wire/cancel-request", "wire.cancel-request=wrong-error"),
    Case("own-field", "turn/plain", "wire.reserved=session/new:x_pid"),
    Case("hidden-extension", "custom-request.yaml", "wire.extensions=undeclared"),
    Case("key-in-meta", "turn/plain", "wire.credentials=apiKey"),
]
