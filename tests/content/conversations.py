"""A conversation with tool calls, which the tests of the laws reload, send to the model again, and damage."""

import json

from content.model_side import NEXT_TURN, PROMPTED, REPLY, TEXT, TURN, asks, assistant, begins, model, user, writes

from tracing import ask, ends, says, update, wire

READ_FILE, WRITTEN_FILE = "/w/mk000000f1.txt", "/w/mk000000f2.txt"
HELD, WRITTEN = "tr00000000000a is in the file.", "tr00000000000b is written."
THOUGHT = "tr00000000000c is the plan."
DIFF = {"type": "diff", "path": WRITTEN_FILE, "newText": WRITTEN}
ARGUMENTS = {"call_read": {"path": READ_FILE}, "call_write": {"path": WRITTEN_FILE, "content": WRITTEN}}
GREETING = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}


def text(words):
    return {"type": "content", "content": {"type": "text", "text": words}}


def shown(id, **fields):
    """The tool call of one of the model's two calls."""
    kind, content = ("read", text(HELD)) if id == "call_read" else ("edit", DIFF)
    whole = {"toolCallId": id, "title": kind, "kind": kind, "status": "completed", "content": [content]}
    whole |= {"rawInput": ARGUMENTS[id], "locations": [{"path": ARGUMENTS[id]["path"]}]}
    return update("tool_call", **{key: value for key, value in (whole | fields).items() if value is not None})


READ, WRITE = shown("call_read"), shown("call_write")
CALLS = assistant(calls=[{"id": id, "name": id[5:], "arguments": json.dumps(each)} for id, each in ARGUMENTS.items()])
RESULTS = user(results=[{"id": "call_read", "text": HELD}, {"id": "call_write", "text": "Written."}])
SENT = [PROMPTED, CALLS, RESULTS, assistant(TEXT)]
USER, THINKS, ANSWER = (
    says(f"Check {TURN}.", kind="user_message_chunk"),
    says(THOUGHT, kind="agent_thought_chunk"),
    says(TEXT),
)
REPLAY = [USER, THINKS, READ, WRITE, ANSWER]


def live(*tools):
    read = {"file": "read", "path": READ_FILE, "returns": [HELD.split()[0]]}
    return [
        {"kind": "header", "side": "agent", "observes": {"model": "scripted"}},
        *ask("initialize", GREETING),
        *ask("session/new", {"sessionId": "s"}),
        *begins(),
        asks(PROMPTED),
        model("thought", text=THOUGHT),
        model("call", id="call_read", name="read", arguments=ARGUMENTS["call_read"], **read),
        model(
            "call",
            id="call_write",
            name="write",
            arguments=ARGUMENTS["call_write"],
            file="write",
            path=WRITTEN_FILE,
            after=WRITTEN,
        ),
        model("done", outcome="tool_calls"),
        THINKS,
        *tools,
        {"kind": "effect", "event": "file", "path": WRITTEN_FILE, "text": WRITTEN},
        asks(*SENT[:3], request=2),
        *writes(request=2),
        ANSWER,
        ends("end_turn"),
    ]


def next_turn(*sent):
    said = " ".join(message["text"] for message in sent)
    quoted = {"user": [TURN] * (TURN in said), "assistant": [REPLY] * (REPLY in said)}
    return [*begins(NEXT_TURN, 2), asks(*sent, user(f"Check {NEXT_TURN}."), request=3, turn=NEXT_TURN, quoted=quoted)]


def reloaded(*replay, then=()):
    """In a second process."""
    load = wire("client", id=5, method="session/load", params={"sessionId": "s"})
    records = [*ask("initialize", GREETING), load, *replay, wire("agent", id=5, result={}), *then]
    return [record | {"conn": 2} for record in records]
