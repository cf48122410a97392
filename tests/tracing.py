"""Builds traces of a few lines, and judges them, for the tests of rules."""

import itertools

from acp_conform.history import fold
from acp_conform.rules import judge

_IDS = itertools.count(1000)


def wire(sender, **message):
    return {"from": sender, "message": {"jsonrpc": "2.0", **message}}


def request(sender, method, id=9, **params):
    return wire(sender, id=id, method=method, params=params)


def refusal(sender, code, id=9):
    return wire(sender, id=id, error={"code": code, "message": "No."})


def ask(method, result=None, sender="client", **params):
    """A request about the session `s`, and its answer. A number is an error's code."""
    id, peer = next(_IDS), "agent" if sender == "client" else "client"
    answer = refusal(peer, result, id) if isinstance(result, int) else wire(peer, id=id, result=result or {})
    return [wire(sender, id=id, method=method, params={"sessionId": "s", **params}), answer]


def prompt(text=None, id=1):
    blocks = [] if text is None else [{"type": "text", "text": text}]
    return request("client", "session/prompt", id, sessionId="s", prompt=blocks)


def update(kind, /, on="s", **fields):
    return wire("agent", method="session/update", params={"sessionId": on, "update": {"sessionUpdate": kind, **fields}})


def says(text="Hello.", on="s", kind="agent_message_chunk", **fields):
    return update(kind, on, content={"type": "text", "text": text}, **fields)


def ends(reason, id=1, **fields):
    """The answer to a prompt of version 1."""
    return wire("agent", id=id, result={"stopReason": reason, **fields})


CANCEL = wire("client", method="session/cancel", params={"sessionId": "s"})


def history_of(records, step=0.0):
    """A number among the records lets that many seconds pass, and `step` seconds pass before each record."""
    lines, now = [], 0.0
    for record in records:
        if isinstance(record, dict):
            now += step
            lines.append({"t": now, **record})
        else:
            now += record
    return fold(enumerate(lines, 1))


def finding(rule, records, side="agent", step=0.0):
    """What one rule says of one side. None if its situation did not arise."""
    judged = judge(history_of(records, step))
    return next((entry.finding for entry in judged if (entry.rule.id, entry.side) == (rule, side)), None)


def verdict(rule, records, side="agent", step=0.0):
    """The finding's outcome, or `minor` for a violation that only warns."""
    found = finding(rule, records, side, step)
    return found and ("minor" if found.minor else found.outcome)


def causes(rule, records, side="agent"):
    """Those of the rule's violations."""
    found = (entry.finding for entry in judge(history_of(records)) if (entry.rule.id, entry.side) == (rule, side))
    return [each.cause for each in found if each.outcome == "violated"]


def opened(version=1, **greeting):
    """The handshake, and the session `s`."""
    handshake = ask("initialize", {"protocolVersion": version, **greeting}, protocolVersion=version)
    return [*handshake, *ask("session/new", {"sessionId": "s"}, cwd="/work", mcpServers=[])]


def provider(event, request=1, **fields):
    return {"kind": "provider", "event": event, "turn": MARKER, "request": request, **fields}


MARKER = "mk00000001"
ASKED = provider("request", messages=[])
END = {"kind": "end"}


def scripted(*records, **header):
    """A run on an agent, in which these records follow the prompt of a turn whose model is scripted."""
    header = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}, **header}
    return [header, {"kind": "turn", "marker": MARKER}, prompt(MARKER), *records]
