"""The mistakes that the reference client can be told to make. Real clients have made most of them."""

from typing import Any

from ..filters import GONE, Filter, alter, double, drop, mistake, where


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def _trimmed(text: str) -> str:
    return "\n".join(map(str.strip, text.split("\n")))


def _no_diff(item: Any) -> Any:
    return GONE if item["type"] == "diff" else item


CHUNK, THOUGHT = where("agent_message_chunk"), where("agent_thought_chunk")
TOOL, QUESTION = where("tool_call", "tool_call_update"), where("elicitation/create")
UNCOUNTED = where(stopReason="end_turn", usage=None)
BARE_IDLE = where("state_update", state="idle", stopReason=None)
ZEROS = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}

# The faults that only alter a message on its way: what each does, and the filter that does it.
INCOMING: dict[str, tuple[str, Filter]] = {
    "strips-chunks": ("Strips the white space at the edges of each chunk", alter(CHUNK, "content.text", str.strip)),
    "doubles-chunks": ("Shows each chunk twice", double(CHUNK)),
    "flattens-reply": ("Shows the reply on one line", alter(CHUNK, "content.text", _one_line)),
    "hides-thoughts": ("Does not show the agent's thoughts", drop(THOUGHT)),
    "flattens-thoughts": ("Shows a thought on one line", alter(THOUGHT, "content.text", _one_line)),
    "hides-diffs": ("Does not show a tool call's diff", alter(TOOL, "content.*", _no_diff)),
    "hides-questions": ("Leaves out an elicitation's message", alter(QUESTION, "message", "")),
    "zero-usage": ("Stores absent usage as zeros", alter(where(stopReason=bool, usage=None), "usage", ZEROS)),
    "always-done": (
        "Shows max_tokens and refusal as done",
        mistake("stopReason", "max_tokens", "refusal", to="end_turn"),
    ),
    "numeric-ids": ("Ignores a request with a string id", drop(lambda sent: type(sent.get("id")) is str)),
    "needs-usage": ("Fails a finished turn that has no usage", alter(UNCOUNTED, "stopReason", "no usage")),
    "needs-stop-reason": ("In version 2, stays busy after an idle state with no stop reason", drop(BARE_IDLE)),
    "hangs-on-auth": ("Stays busy after an authentication error", drop(where(code=-32000))),
    "ignores-limit": ("Ignores a read's limit when its line is 1", alter(where(line=1), "limit", GONE)),
    "lines-from-zero": ("Counts a read's lines from 0", alter(where(line=bool), "line", lambda line: line + 1)),
}
OUTGOING: dict[str, tuple[str, Filter]] = {
    "relative-cwd": ("Sends a relative path as the session's working directory", alter(where(cwd=bool), "cwd", ".")),
    "ignores-unknown-requests": ("Does not answer a request that it does not know", drop(where(code=-32601))),
    "internal-errors": ("Answers -32603 for a missing file or terminal", mistake("code", -32002, to=-32603)),
    "trims-output": ("Strips each line of a terminal's output", alter(where(output=bool), "output", _trimmed)),
    "empty-forms": ("Sends an accepted form with no content", alter(where(action="accept"), "content", {})),
}

FAULTS = {
    **{name: does for name, (does, _) in (INCOMING | OUTGOING).items()},
    "no-cancel": "Stop abandons the agent without sending session/cancel",
    "cancel-as-request": "Sends session/cancel with an id",
    "cancelled-on-send": "Shows the turn as cancelled as soon as the cancel is sent, and stops listening",
    "stop-says-cancelled": "The server's stop command answers cancelled before the agent has",
    "drops-late-output": "Discards text that arrives after the cancel",
    "leaves-permissions": "Leaves pending permission requests open at the cancel",
    "rejects-on-stop": "Answers pending permission requests with a reject option after the cancel",
    "approves-late-permission": "Approves a permission request that is raised during the stop wait",
    "ignores-late-permission": "Leaves open a permission request that is raised during the stop wait",
    "waits-forever": "Never gives up on a cancel, whatever the user does",
    "reuses-session": "Gives up on a cancel, and sends the next prompt to the same session",
    "mixes-output": "Keeps an abandoned agent until the next turn ends, and shows its output there",
    "leaks-agent": "Closes an abandoned agent's input, and never ends its process",
    "hides-disconnect": "Shows a turn whose agent went away as done",
    "hangs-on-disconnect": "Waits for ever on an agent that went away",
    "hides-error": "Shows that a turn failed, but not the agent's message",
    "dead-after-error": "Takes no prompt after a failed turn",
    "dead-after-cancel": "Takes no prompt after a cancelled turn",
    "tools-keep-running": "Leaves a cancelled turn's tool calls running",
    "short-lines": "Cannot read a line over 64 KiB",
    "decodes-each-read": "Decodes every read by itself, which breaks a character that is split between two",
    "strict-notifications": "Drops the connection at a notification that it does not know",
    "strict-tools": "Drops the connection at an update for a tool call that it does not know",
    "strict-turns": "Drops the connection at an update outside a turn",
    "fixed-option-ids": "Answers permission requests with the ids allow and reject, whatever was offered",
    "denial-as-cancelled": "Sends the user's rejection as the cancelled outcome",
    "replay-as-live": "Shows replayed history as part of the new turn",
    "assumes-load": "Calls session/load without checking that the agent offers it",
    "any-version": "Carries on whatever protocol version the agent answers",
    "anonymous": "Gives no name and version",
    "creates-no-files": "Writes only to files that exist",
    "cuts-characters": "Cuts a terminal's output in the middle of a character",
    "strict-categories": "Drops the connection at a config option of an unknown category",
    "strict-kinds": "Drops the connection at a config option of an unknown type",
    "counted-keys": "In version 2, numbers its idempotency keys",
    "drops-late-tools": "Discards tool call updates that arrive after the cancel",
    "raw-text": "Prints the agent's control sequences",
    "loads-children": "Calls session/load for a subagent's session",
    "any-login": "Passes a terminal login method to authenticate",
    "accepts-unasked": "Accepts every elicitation by itself",
    "prefetches-links": "Fetches an elicitation's link before the user consents",
    "shortens-links": "Shows only the start of an elicitation's link",
    "any-mode": "Takes an elicitation of an unknown mode for a form",
    "any-field": "Fills in a form's field of an unknown type",
    "fetches-images": "Fetches what the agent's text links to",
    "opens-links": "Opens the agent's links in the browser",
    "runs-code-blocks": "Runs the command in a code block",
    "follows-anywhere": "Reads a tool call's locations, wherever they are",
    "plain-text": "Does not render Markdown",
    "merges-plans": "Adds a plan's entries to those that it had",
    "title-only": "Shows nothing of an agent that has no title",
    "title-alone": "Shows a permission request's title, but not its path",
    "trusts-links": "Serves a path in the workspace, wherever its links lead",
    "trusts-prefix": "Serves a path whose text begins like the workspace's",
    "drops-released-output": "Stops showing a terminal's output when it is released",
    "raw-output": "Prints a command's control sequences",
    "needs-load": "Refuses an agent that cannot load sessions",
    "strict-delete": "Reports an error when the session to delete is gone already",
    "leaves-child-requests": "Leaves open the permission request of a cancelled subagent",
    "child-tools-run-on": "Leaves a cancelled subagent's tool calls running",
    "offers-child-commands": "Adds a subagent's commands to the session's",
    "invents-options": "Shows the parent's options for a subagent",
    "copies-messages": "Puts a message to a subagent in that subagent's transcript",
    "adds-child-costs": "Adds a subagent's cost to its parent's",
    "trusts-replay": "Takes a subagent's replayed state and capabilities as current",
    "trusts-senders": "Takes the sender of a message for a subagent at work",
    "opens-idle": "In version 2, takes every session that it opens to be idle",
    "abandons-background": "In version 2, fails background work at the turn's end",
    "cancels-background": "In version 2, marks background work as cancelled at a stop",
    "matches-by-order": "In version 2, takes the first user message after a prompt for its own",
    "new-key-on-retry": "In version 2, sends a prompt again under a new idempotency key",
    "forgets-pending": "In version 2, resumes a session but does not send its pending prompt again",
    "reorders-chunks": "Shows chunks that arrive in one read in the opposite order",
    "skips-repeats": "Takes a chunk that equals the one before it for a duplicate",
    "text-only": "Drops the connection at a tool call's content that is not text or a diff",
    "drops-idle-text": "Does not show text that follows the end of a turn",
    "needs-empty-load": "Loads each session that it has just made, and gives up if that is refused",
    "closes-silently": "Closes a session by ending its agent, with no session/close",
    "announced-as-running": "Leaves a tool call running that was announced as completed",
    "resends-cancelled": "Sends a cancelled prompt again with the next one",
    "idle-on-send": "Shows the turn as done as soon as the cancel is sent, and keeps the agent",
    "never-authenticates": "Gives up when a session is refused for want of a login",
    # No scenario of the catalogue meets these; `explore` does.
    "sweep-forgets-stop": "Leaves open a permission request that lands after the stop has swept pending ones",
    "stop-mutes-errors": "Once the user has stopped a turn, hides the message of every later failure",
}
