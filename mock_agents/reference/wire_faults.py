"""The faults that only alter what the correct agent sends or is sent: what each does, and the filter that does it."""

import os
import uuid
from collections.abc import Callable
from typing import Any

from ..filters import GONE, Filter, Json, Test, alter, body, double, drop, follow, last, mistake, replace, swap, where


class OwnAnswer(Json):
    """A filter's answer to a call. It goes back to the client, and not on to the agent."""


def _answering(**outcome: Json) -> Callable[[Json], Json]:
    return lambda call: OwnAnswer(id=call.get("id"), **outcome)


def _exit(_: Json) -> Json:
    os._exit(1)


def _during(*methods: str, test: Test) -> Test:
    return lambda message: message.get("during") in methods and test(message)


def _answer(*methods: str) -> Test:
    return _during(*methods, test=lambda message: "result" in message)


def _replayed(*kinds: str, **fields: Any) -> Test:
    return _during("session/load", "session/resume", test=where(*kinds, **fields))


def _notice(method: str, **params: Any) -> Callable[[Json], Json]:
    return lambda _: {"method": method, "params": params}


def _update(kind: str, on: str = "", **fields: Any) -> Callable[[Json], Json]:
    """Makes an update for the session of the message that it follows."""

    def make(message: Json) -> Json:
        session = on or (message.get("params") or body(message))["sessionId"]
        return _notice("session/update", sessionId=session, update={"sessionUpdate": kind, **fields})(message)

    return make


def _says(text: str, on: str = "") -> Callable[[Json], Json]:
    return _update("agent_message_chunk", on, messageId="extra", content={"type": "text", "text": text})


def _unfinished(status: Any) -> bool:
    return status in ("failed", "cancelled")


TOOL = CALL, UPDATE = "tool_call", "tool_call_update"
CUT = ("max_tokens", "refusal")
PROMPT = ("user_message", "user_message_chunk")
SAID = (*PROMPT, "agent_message_chunk", "agent_thought_chunk")
GREETING, OPENED, RESTORED = _answer("initialize"), _answer("session/new"), _answer("session/load", "session/resume")
CHUNK, THOUGHT, USAGE = where("agent_message_chunk"), where("agent_thought_chunk"), where("usage_update")
ENDING, RUNNING = where(stopReason=bool), where("state_update", state="running")
MALFORMED = where(code=-32602, message=lambda text: text.startswith("Invalid params"))
ACCEPTED, LISTING = where(messageId=bool, sessionUpdate=None), where(background=bool)
COMPLETED, INTERRUPTED = where(*TOOL, status="completed"), where(*TOOL, status=_unfinished, content=None)
BAD_MODE = _during("session/set_mode", test=where(code=-32602))

PROMPTING, CANCEL, SET_MODE = where("session/prompt"), where("session/cancel"), where("session/set_mode")
BARE_HELLO = where("initialize", clientCapabilities=None, capabilities=None)
ROOTS = where(additionalDirectories=bool)
STATUS_COMMAND = where("session/prompt", prompt=[{"type": "text", "text": "/status"}])
ODD_ERROR = where(code=lambda code: code is not None and code not in range(-32800, -31999))

DONE = _answering(result={})
INVALID = _answering(error={"code": -32602, "message": "That is not supported."})
UNSERVED = _answering(error={"code": -32601, "message": "Method not found"})
LOG_IN = _answering(error={"code": -32000, "message": "Authentication required"})
COMPLETION = _notice("elicitation/complete", elicitationId="login")
PLAN = _update("plan_update", plan={"type": "items", "planId": "plan", "entries": []})
CHILD = _update("subagent_update", sessionId="child")
COMPACTION = [_update("compaction_update", compactionId="one", status=each) for each in ("in_progress", "completed")]
KEY = {"reference/apiKey": f"key1-{uuid.uuid4().hex}"}
PHANTOM = [{"type": "tool_call", "toolCallId": "phantom"}]
ZEROS = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}

WIRE_FAULTS: dict[str, tuple[str, Filter]] = {
    # The handshake and sessions.
    "no-info": ("does not give its name and version", alter(GREETING, "agentInfo", GONE)),
    "undeclared-load": ("loads sessions, but does not say so", alter(GREETING, "agentCapabilities.loadSession", False)),
    "key-in-meta": ("puts an API key in the _meta of its answer to initialize", alter(GREETING, "_meta", KEY)),
    "double-response": ("answers session/new twice", double(OPENED)),
    "own-field": ("adds a field of its own to the answer to session/new", alter(OPENED, "x_pid", 1)),
    "unknown-method": ("sends a notification that is no ACP or extension", follow(OPENED, _notice("agent/ready"))),
    "complete-unasked": ("completes an elicitation that it never sent", follow(OPENED, COMPLETION)),
    "banner": ("greets the user with its name when a session opens", follow(OPENED, _says("reference-agent 1\n"))),
    "list-nothing": ("lists no sessions", alter(_answer("session/list"), "sessions", [])),
    "bad-params-are-internal": ("reports invalid params as an internal error", alter(MALFORMED, "code", -32603)),
    "answer-anything": ("answers an unknown method with a result", replace(where(code=-32601), DONE)),
    "accept-any-mode": ("answers session/set_mode for an unknown mode with success", replace(BAD_MODE, DONE)),
    # Replays.
    "late-replay": ("replays a session after it has answered", swap(_replayed(*SAID, *TOOL), past=RESTORED)),
    "replay-no-prompts": ("leaves the user's messages out of a replay", drop(_replayed(*PROMPT))),
    "replay-open-tools": ("replays an interrupted call with no final status", drop(_replayed(status=_unfinished))),
    "replay-new-ids": ("gives replayed messages new ids (v2)", alter(_replayed(*SAID), "messageId", "new-{}".format)),
    "no-resume-state": ("does not report the state of a resumed session (v2)", drop(_replayed("state_update"))),
    # A turn and its end.
    "end-turn-on-cancel": ("answers a cancel with end_turn", mistake("stopReason", "cancelled", to="end_turn")),
    "ignore-finish-reason": ("takes a token limit or refusal for end_turn", mistake("stopReason", *CUT, to="end_turn")),
    "error-on-withdrawal": ("answers $/cancel_request with an internal error", mistake("code", -32800, to=-32603)),
    "never-end": ("never ends a turn that went well", drop(where(stopReason="end_turn"))),
    "zero-usage": ("reports unknown usage as zeros", alter(where(stopReason=bool, usage=None), "usage", ZEROS)),
    "bare-error": ("gives the stop reason error without an error (v2)", alter(ENDING, "error", GONE)),
    "bad-update": ("sends an update that lacks a required field", alter(USAGE, "size", GONE)),
    "no-user-message": ("does not report the prompt that it has inserted (v2)", drop(where("user_message"))),
    "answer-when-done": ("answers a prompt only when its work is done (v2)", swap(ACCEPTED, past=ENDING)),
    "no-requires-action": ("stays running while it awaits a permission (v2)", drop(where(state="requires_action"))),
    "keep-permission-request": ("withdraws no permission request at a cancel (v2)", drop(where("$/cancel_request"))),
    "phantom-background": ("lists background work that it never announced (v2)", alter(RUNNING, "background", PHANTOM)),
    "unlisted-background": ("lists no background work while a command runs (v2)", alter(LISTING, "background", [])),
    "assume-plans": ("sends plan_update to every client", follow(USAGE, PLAN)),
    "assume-subagents": ("announces a subagent to every client", follow(USAGE, CHILD)),
    "late-subagent": ("sends a subagent's output before it announces it", follow(USAGE, _says("On.", "child"), CHILD)),
    "hidden-child-folder": ("does not report the folder of a subagent", alter(where("subagent_update"), "cwd", GONE)),
    "one-compaction-id": ("gives every compaction the same id", follow(USAGE, *COMPACTION)),
    "endless-compaction": ("gives a compaction no final status", drop(where("compaction_update", status="completed"))),
    # The reply and the reasoning.
    "trailing-text": ("sends the last of the reply after the end of the turn", last(CHUNK, swap(CHUNK, past=ENDING))),
    "drop-last-chunk": ("loses the last of the reply", last(CHUNK, drop(CHUNK))),
    "reorder-chunks": ("lets every other chunk of the reply be overtaken by the next", swap(CHUNK)),
    "strip-chunks": ("strips the whitespace from the edges of each chunk", alter(CHUNK, "content.text", str.strip)),
    "thought-as-message": ("sends reasoning as message text", alter(THOUGHT, "sessionUpdate", "agent_message_chunk")),
    "drop-thoughts": ("does not pass on reasoning", drop(THOUGHT)),
    # Tool calls.
    "no-announcement": ("updates tool calls that it never announced", mistake("sessionUpdate", CALL, to=UPDATE)),
    "nameless-tools": ("gives its tool calls no name", alter(where(*TOOL), "name", GONE)),
    "never-in-progress": ("leaves a running tool call pending", drop(where(*TOOL, status="in_progress"))),
    "success-is-failed": ("reports every command as failed", alter(COMPLETED, "status", "failed")),
    "killed-is-completed": ("reports an interrupted command as completed", alter(INTERRUPTED, "status", "completed")),
    "leave-tools-open": ("sends no final status for a tool call that was interrupted", drop(INTERRUPTED)),
}

# These work on what the client sends, before the agent sees it.
INCOMING_FAULTS: dict[str, tuple[str, Filter]] = {
    # Requests.
    "need-capabilities": ("refuses an initialize that leaves the capabilities out", replace(BARE_HELLO, INVALID)),
    "status-needs-login": ("refuses auth/status until the user has logged in", replace(where("auth/status"), LOG_IN)),
    "no-logout": ("advertises logout, but does not serve it", replace(where("logout", "auth/logout"), UNSERVED)),
    "no-close": ("advertises session/close, but does not serve it", replace(where("session/close"), UNSERVED)),
    "refuse-directories": ("advertises additionalDirectories, but refuses them", replace(ROOTS, INVALID)),
    "forget-new-session": ("does not know a session that it has just opened", alter(PROMPTING, "sessionId", "lost")),
    "list-ignores-cwd": ("lists the sessions of every folder", alter(where("session/list"), "cwd", GONE)),
    "keep-deleted": ("goes on listing a deleted session", replace(where("session/delete"), DONE)),
    "no-set-mode": ("lists modes, but does not serve session/set_mode", replace(SET_MODE, UNSERVED)),
    "stale-mode-option": ("leaves the mode's config option as it was at session/set_mode", replace(SET_MODE, DONE)),
    "refuse-meta": ("refuses a prompt that has _meta", replace(where("session/prompt", _meta=bool), INVALID)),
    "exit-on-command": ("exits at one of the slash commands that it lists", replace(STATUS_COMMAND, _exit)),
    # Cancels.
    "answer-notification": ("responds to session/cancel", follow(CANCEL, DONE)),
    "exit-on-cancel": ("exits at a cancel", replace(CANCEL, _exit)),
    "ignore-cancel": ("takes no notice of a cancel", drop(CANCEL)),
    # The client's answers.
    "hang-on-client-error": ("waits for ever when the client answers with an error", drop(where(code=bool))),
    "exit-on-unknown-code": ("exits when a request fails with a code that it does not know", replace(ODD_ERROR, _exit)),
    "forget-allow-always": ("asks again after allow_always", mistake("outcome.optionId", "always", to="yes")),
    "forget-reject-always": ("asks again after reject_always", mistake("outcome.optionId", "never", to="no")),
}
