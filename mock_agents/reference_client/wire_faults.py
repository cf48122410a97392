"""The faults that only alter a message on its way: what each does, and the filter that does it."""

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
ZEROS = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}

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
}
OUTGOING: dict[str, tuple[str, Filter]] = {
    "relative-cwd": ("Sends a relative path as the session's working directory", alter(where(cwd=bool), "cwd", ".")),
    "ignores-unknown-requests": ("Does not answer a request that it does not know", drop(where(code=-32601))),
    "internal-errors": ("Answers -32603 for a missing file or terminal", mistake("code", -32002, to=-32603)),
    "trims-output": ("Strips each line of a terminal's output", alter(where(output=bool), "output", _trimmed)),
    "empty-forms": ("Sends an accepted form with no content", alter(where(action="accept"), "content", {})),
}
