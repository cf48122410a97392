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
    "failure-strands-tools": "leaves a running tool call open when the stream that made it fails",
    "drop-tool-results": "stores no result for a tool call that was interrupted",
    "colliding-rename": "renames a repeated tool call id to one that is taken",
    "no-announcement": "updates tool calls that it never announced",
    "never-in-progress": "leaves a running tool call pending",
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
    "echo-version": "claims to speak whatever version it is asked for",
    "retract-version": "offers version 2, but answers a request for it with 1",
    "no-info": "does not give its name and version",
    "ignore-early-request": "never answers a request that comes before initialize",
    "terminal-login": "advertises a terminal login to every client",
    "accept-any-login": "accepts any authentication method",
    "no-logout": "advertises logout, but does not serve it",
    "text-only": "refuses all content but text",
    "answer-anything": "answers an unknown method with a result",
    "exit-on-notification": "exits at an unknown notification",
    "exit-on-garbage": "exits at a line that is not JSON",
    "bad-params-are-internal": "reports invalid params as an internal error",
    "invent-sessions": "takes a prompt for a session that does not exist",
    "narrow-ids": "keeps a request's id in 32 bits",
    "short-lines": "cannot read a line of more than 64 KiB",
    "decode-each-read": "decodes each read of stdin by itself",
    "refuse-meta": "refuses a prompt that has _meta",
    "error-on-withdrawal": "answers $/cancel_request with an internal error",
    "one-session-id": "gives every session the same id",
    "wrong-cwd": "runs commands in the folder above the session's",
    "one-conversation": "keeps one conversation for all sessions",
    "no-close": "advertises session/close, but does not serve it",
    "close-keeps-turn": "lets the turn of a closed session go on",
    "list-ignores-cwd": "lists the sessions of every folder",
    "list-nothing": "lists no sessions",
    "endless-pages": "answers every cursor with the first page",
    "accept-any-cursor": "accepts a cursor that it never gave out",
    "keep-deleted": "goes on listing a deleted session",
    "delete-must-find": "refuses to delete a session that does not exist",
    "no-set-mode": "lists modes, but does not serve session/set_mode",
    "stale-mode-option": "leaves the mode's config option as it was at session/set_mode",
    "answer-one-option": "answers session/set_config_option with that option alone",
    "boolean-option": "sends a boolean config option to every client",
    "ignore-mcp": "does not start the client's MCP servers",
    "drop-mcp-env": "starts an MCP server without its environment",
    "late-replay": "replays a session after it has answered",
    "replay-no-prompts": "leaves the user's messages out of a replay",
    "replay-open-tools": "replays an interrupted tool call with no final status",
    "replay-on-resume": "replays a session that is only resumed",
    "load-without-context": "restores a session for the client, but not for the model",
    "load-without-results": "restores a session without its tool results",
    "assume-capabilities": "uses the client's files and terminals whether or not it offers them",
    "assume-plans": "sends plan_update to every client",
    "assume-subagents": "announces a subagent to every client",
    "relative-paths": "passes the model's relative paths on to the client",
    "hang-on-client-error": "waits for ever when the client answers with an error",
    "keep-terminal": "never releases a terminal",
    "abandon-terminal": "neither kills nor releases its terminal at a cancel",
    "no-user-message": "does not report the prompt that it has inserted (v2)",
    "refuse-when-busy": "refuses a prompt during a turn",
    "accept-any-content": "takes content of a type that it does not know",
    "ignore-idempotency-key": "inserts a prompt again that is sent again (v2)",
    "no-requires-action": "stays running while it waits for a permission (v2)",
    "stay-requires-action": "does not report running again after a permission (v2)",
    "replay-new-ids": "gives replayed messages new ids (v2)",
    "no-resume-state": "does not report the state of a resumed session (v2)",
    "phantom-background": "lists background work that it never announced (v2)",
    "keep-permission-request": "does not withdraw a permission request at a cancel (v2)",
    "answer-when-done": "answers a prompt only when its work is done (v2)",
    "bare-error": "gives the stop reason error without an error (v2)",
    "late-subagent": "sends a subagent's output before it announces it",
    "one-compaction-id": "gives every compaction the same id",
    "complete-unasked": "completes an elicitation that it never sent",
    "own-field": "adds a field of its own to the answer to session/new",
    "nameless-tools": "gives its tool calls no name",
    "unknown-is-approval": "takes every outcome but cancelled and a rejection for a permission",
    "any-system-prompt": "accepts a system prompt of any mode and content",
    "drop-system-prompt": "accepts a system prompt, but does not give it to the model",
    "refuse-system-prompt": "advertises systemPrompt, but refuses each one",
    "resolve-in-parent": "resolves the model's relative paths against the folder above the session's",
    "all-files-or-none": "refuses a client that reads files but does not write them",
    "undeclared-load": "loads sessions, but does not advertise that",
    "bare-terminal-login": "advertises a terminal login with no arguments",
    "old-plans": "sends the plan update to a client that takes plan_update",
    "hidden-extension": "serves a custom request, but advertises no extension",
    "key-in-meta": "puts an API key in the _meta of its answer to initialize",
    "once-is-always": "asks no more in a turn once one call has been allowed",
    "exit-on-unknown-code": "exits when a permission request fails with a code that it does not know",
    "endless-compaction": "gives a compaction no final status",
    "command-without-reason": "ends a slash command with no stop reason (v2)",
    # No scenario of the catalogue meets these; `explore` does.
    "end-turn-after-error": "answers a cancel with end_turn once a turn of that session has failed",
    "failure-spreads": "stops the other sessions' turns when the provider fails",
    "end-turn-while-thinking": "answers end_turn to a cancel that comes between the reasoning and the text",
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
