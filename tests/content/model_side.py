"""The provider's lines of a trace, for the tests of the content rules."""

from acp_conform.rules import RULES
from acp_conform.rules.judge import findings_of
from tracing import ends, history_of, prompt, provider

TURN, NEXT_TURN, REPLY = "mk00000001", "mk00000002", "mk0000000a"
TEXT = f"Herewith follows\n\n {REPLY}, part of the reply.\n"


def begins(marker=TURN, id=1, *blocks):
    asked = prompt(f"Check {marker}.", id)
    asked["message"]["params"]["prompt"] += blocks
    return [{"kind": "turn", "marker": marker}, asked]


def user(text="", **more):
    return {"role": "user", "text": text, **more}


def assistant(text="", **more):
    return {"role": "assistant", "text": text, **more}


PROMPTED = user(f"Check {TURN}.")


def asks(*messages, request=1, turn=TURN, tools=("shell",), **fields):
    parts = {"i": "Be good.", "t": list(tools)} | {f"{request}.{n}": each for n, each in enumerate(messages)}
    stored = {"model": "m", "instructions": "i", "tools": "t", "messages": list(parts)[2:], "parts": parts}
    return provider("request", request, messages=[], stored=stored, **fields) | {"turn": turn}


def model(event, request=1, turn=TURN, **fields):
    return provider(event, request, **fields) | {"turn": turn}


def writes(text=TEXT, marker=REPLY, request=1, turn=TURN, outcome="stop", **done):
    return [
        model("text", request, turn, markers=[marker], text=text),
        model("done", request, turn, outcome=outcome, **done),
    ]


def plain_turn(*updates):
    return [*begins(), asks(PROMPTED), *writes(), *updates, ends("end_turn")]


def said(rule, records):
    """The causes of a rule's violations, with `?` after one that only warns; or else its first outcome."""
    findings = findings_of(RULES[rule], history_of(records), "agent")
    causes = {finding.cause + "?" * finding.minor for finding in findings if finding.outcome == "violated"}
    return " ".join(sorted(causes)) or next((finding.outcome for finding in findings), None)
