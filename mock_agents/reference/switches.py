"""The named faults (REFERENCE_FAULTS) and the correct variations (REFERENCE_TRAITS), each a comma-separated list."""

import os

FAULTS = {
    "log-to-stdout": "writes a log line to stdout",
    "bad-update": "sends an update that lacks a required field",
    "unknown-method": "sends a notification that is neither ACP nor an extension",
    "double-response": "answers session/new twice",
    "answer-notification": "responds to session/cancel",
    "end-turn-on-cancel": "answers a cancel with end_turn",
    "error-on-cancel": "answers a cancel with an error",
    "exit-on-cancel": "exits at a cancel",
    "end-turn-in-backoff": "answers end_turn to a cancel that comes while it waits to retry",
    "sticky-cancel": "applies a cancel that finds no turn to the next one",
    "cancel-all-sessions": "stops every session at a cancel",
    "ignore-finish-reason": "answers end_turn to a token limit or a refusal",
    "zero-usage": "reports unknown usage as zeros",
    "last-usage-only": "reports the usage of a turn's last model request",
    "leave-tools-open": "sends no final status for a tool call that was interrupted",
    "drop-tool-results": "stores no result for a tool call that was interrupted",
    "colliding-rename": "renames a repeated tool call id to one that is taken",
    "no-announcement": "updates tool calls that it never announced",
    "model-tool-ids": "shows the client the model's tool call ids",
    "killed-is-completed": "reports an interrupted command as completed",
    "success-is-failed": "reports every command as failed",
    "ignore-cancel": "takes no notice of a cancel",
    "slow-cancel": "takes three seconds to answer a cancel",
    "update-after-cancel": "sends a message after it has answered cancelled",
    "keep-model-request": "leaves the model request open at a cancel",
    "request-after-cancel": "calls the model once more for a cancelled turn",
    "keep-command": "leaves the command running at a cancel",
    "trailing-text": "sends the last of the reply after the end of the turn",
    "drop-last-chunk": "loses the last of the reply",
    "leak-old-text": "begins a turn with the text of the one before",
    "never-end": "never ends a turn that went well",
    "swallow-errors": "answers a provider failure with a silent end_turn",
    "stuck-after-error": "refuses every prompt after a provider failure",
    "ignore-rejection": "runs a command whose permission was rejected",
    "cancel-skips-one-tool": "runs the remaining commands of a cancelled turn without asking",
    "ignore-eof": "keeps running when stdin closes",
    "leave-child": "leaves a process behind when it exits",
    # No scenario of the catalogue meets these; `explore` does.
    "end-turn-after-error": "answers a cancel with end_turn once a turn of that session has failed",
    "failure-spreads": "stops the other sessions' turns when the provider fails",
    "end-turn-while-thinking": "answers end_turn to a cancel that comes between the reasoning and the text",
    "failure-strands-tools": "leaves a running tool call open when the stream that made it fails",
}
TRAITS = {
    "no-stream": "does not stream from the model",
    "no-tools": "offers the model no tools",
    "no-permission": "runs commands without asking",
    "no-retry": "does not retry a failed request",
    "lazy-tools": "starts tools only once the stream has ended",
    "string-ids": "gives its requests string ids",
    "null-usage": "sends null for unknown usage",
    "session-usage": "reports the usage of the whole session",
    "errors-as-text": "reports a provider failure as a message and end_turn",
    "slow-stop": "takes half a second to answer a cancel",
    "side-requests": "also asks the model for a title and for suggestions, with the same tools",
}


def _chosen(variable: str) -> set[str]:
    return {name.strip() for name in os.environ.get(variable, "").split(",")} - {""}


_FAULTS, _TRAITS = _chosen("REFERENCE_FAULTS"), _chosen("REFERENCE_TRAITS")


def check() -> str | None:
    for kind, chosen, known in (("fault", _FAULTS, FAULTS), ("trait", _TRAITS, TRAITS)):
        for name in sorted(chosen - known.keys()):
            return f"the reference agent has no {kind} {name!r}; it has: {', '.join(known)}"
    return None


def fault(name: str) -> bool:
    assert name in FAULTS
    return name in _FAULTS


def trait(name: str) -> bool:
    assert name in TRAITS
    return name in _TRAITS
