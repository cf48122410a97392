"""Faults that trip `wire.*`."""

from .case import TIMEOUT, Case

CASES = [
    Case("log-to-stdout", "turn/plain", {"wire.framing"}),
    Case("bad-update", "turn/plain", {"wire.schema"}),
    Case("unknown-method", "turn/plain", {"wire.schema"}),
    Case("double-response", "turn/plain", {"wire.response"}),
    Case("answer-notification", "cancel/while-idle", {"wire.response"}),
    Case("answer-anything", "wire/unknown-method", {"wire.unknown-method"}),
    Case("exit-on-notification", "wire/unknown-method", {"wire.survives"}),
    Case("exit-on-garbage", "wire/not-json", {"wire.survives"}),
    Case("bad-params-are-internal", "wire/invalid-params", {"wire.invalid-params"}),
    Case("narrow-ids", "wire/ids", {"wire.response"}, timeout=TIMEOUT),
    Case("short-lines", "wire/long-line", {"wire.long-line", "turn.completes"}),
    Case("decode-each-read", "wire/split-characters", {"wire.utf8"}),
    Case("refuse-meta", "wire/meta", {"wire.meta", "turn.completes"}),
    Case("error-on-withdrawal", "wire/cancel-request", {"wire.cancel-request"}),
    Case("own-field", "turn/plain", {"wire.reserved"}),
    Case("hidden-extension", "custom-request.yaml", {"wire.extensions"}),
    Case("key-in-meta", "turn/plain", {"wire.credentials"}),
]
