"""Faults that only a stream as real services send it, or a provider as strict as they are, can show."""

from .case import Case

CASES = [
    Case("latin-1", "turn/plain", "content.reply=garbled"),
    Case("crash-on-comment", "provider/habits", "content.habits=comments"),
    Case("crash-on-null-usage", "provider/habits", "content.habits=null-usage"),
    Case(
        "last-piece-only",
        "provider/call-habits",
        "content.habits=pieces content.habits=interleaved",
    ),
    Case("pieces-to-newest-call", "provider/call-habits", "content.habits=interleaved"),
    Case("calls-need-finish-reason", "provider/call-habits", "content.habits=stop-after-calls"),
    Case("orphan-result", "turn/tool", "provider.request=orphan-result content.history=call-lost"),
    Case("message-before-result", "turn/tool", "provider.request=results-not-next"),
    Case("swallow-errors", "provider/quota", "content.odd-reply=quota-silent"),
]
