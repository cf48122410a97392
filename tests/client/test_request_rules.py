"""Each branch of the rules on a client's requests and services: the violation, and the nearest correct behaviour."""

import pytest

from tracing import ask, update, verdict, wire

UUID = "0b6f3c1e-8d2a-4c57-9a41-5e2f7d90c3ab"


def hello(version=1, info=None, **result):
    return ask("initialize", {"protocolVersion": version, **result}, protocolVersion=version, clientInfo=info)


def able(**capabilities):
    return hello(agentCapabilities={"loadSession": True, "sessionCapabilities": capabilities})


def new(result=None, **params):
    return ask("session/new", {"sessionId": "s", **(result or {})}, cwd="/", **params)


def system(mode="append", content=({"type": "text", "text": "Be brief."},)):
    return {"systemPrompt": {"mode": mode, "content": list(content)}}


def probe(name, result):
    call = ask("fs/read_text_file", result, "agent")
    return [{"kind": "mock", "event": "probe", "probe": name, "id": call[0]["message"]["id"]}, *call]


def child(**fields):
    return [update("subagent_update", **{"sessionId": "c", **fields})]


def keyed(key, text="Run the migration", **params):
    return ask("session/prompt", idempotencyKey=key, prompt=[{"type": "text", "text": text}], **params)


def form(field, content, action="accept"):
    schema = {"properties": {"a": field}, "required": ["a"]}
    return ask(
        "elicitation/create", {"action": action, "content": content}, "agent", mode="form", requestedSchema=schema
    )


HELLO, V2, ABLE = hello(), hello(2), able(systemPrompt={})
MODES = {"modes": {"availableModes": [{"id": "ask"}]}}
BOTH = MODES | {"configOptions": [{"category": "mode", "options": [{"value": "ask"}]}]}
LOGINS = hello(authMethods=[{"id": "tui", "type": "terminal"}, {"id": "web"}])
PAGE = ask("session/list", {"nextCursor": "x"})
STOP_CHILD = [wire("client", method="session/cancel", params={"sessionId": "c"})]
CANCELLABLE = child(capabilities={"cancel": {}})
LOAD = ask("session/load")
WRITTEN, PRESENT = probe("new-file", {}), probe("present-file", {"content": "x"})
OUTPUT = probe("cut-output", {"output": "€", "truncated": True})

CASES = {
    "info": [
        ("passed", hello(info={"name": "n", "version": "1"})),
        ("violated", hello(info={"name": "n"})),
    ],
    "capabilities": [
        ("violated", able() + new(**system())),
        (None, ABLE + new(**system())),
        ("violated", ABLE + new(**system("override"))),
        (None, able(systemPrompt={"mode": {"override": {}}}) + new(**system("override"))),
    ],
    "session-setup": [
        ("violated", ask("session/list") + HELLO),
        ("violated", ask("session/delete") + HELLO),
        ("violated", HELLO[:1] + new() + HELLO[1:]),
        ("violated", HELLO + new(additionalDirectories=["lib"])),
        ("passed", HELLO + new(additionalDirectories=["/lib", "C:\\lib"])),
        ("violated", HELLO + ask("session/prompt", -32002)),
        ("passed", HELLO + new() + ask("session/prompt", -32603)),
        (None, HELLO + ask("_own/open") + ask("session/prompt", -32603)),
        ("violated", ABLE + new(**system(content=[]))),
        ("violated", ABLE + new(**system(content=[{"type": "image"}]))),
        ("minor", ABLE + new(**system()) + ask("session/load")),
        ("passed", ABLE + new(**system()) + ask("session/load", **system())),
    ],
    "choices": [
        ("violated", LOGINS + ask("authenticate", methodId="tui")),
        ("passed", LOGINS + ask("authenticate", methodId="web")),
        ("violated", new(MODES) + ask("session/set_mode", modeId="code")),
        ("passed", new(BOTH) + ask("session/set_mode", modeId="ask")),
        (None, ask("session/set_mode", modeId="code")),
        ("minor", new(BOTH) + ask("session/set_config_option") + ask("session/set_mode", modeId="ask")),
        ("passed", new(MODES) + ask("session/set_config_option") + ask("session/set_mode", modeId="ask")),
        ("violated", HELLO + PAGE + ask("session/list", cursor="y")),
        ("passed", HELLO + PAGE + ask("session/list", cursor="x")),
        (None, ask("session/list", cursor="y")),
    ],
    "child-sessions": [
        ("violated", CANCELLABLE + ask("session/close", sessionId="c")),
        ("passed", CANCELLABLE + ask("session/close")),
        ("violated", child() + child(sessionId="d") + ask("session/load", sessionId="c")),
        ("violated", child() + STOP_CHILD),
        ("passed", CANCELLABLE + STOP_CHILD),
        ("passed", CANCELLABLE + child(title="Helper") + STOP_CHILD),
        ("passed", CANCELLABLE + child(capabilities={}) + STOP_CHILD),  # the two may have crossed
        ("violated", [LOAD[0], *CANCELLABLE, LOAD[1], *STOP_CHILD]),
        ("passed", [LOAD[0], *CANCELLABLE, LOAD[1], *CANCELLABLE, *STOP_CHILD]),
    ],
    "prompt-keys": [
        ("violated", V2 + keyed(UUID) + keyed(UUID, "Something else")),
        ("passed", V2 + keyed(UUID) + keyed(UUID)),
        ("passed", V2 + keyed(UUID) + keyed(UUID, "Something else", sessionId="other")),
        ("minor", V2 + keyed("7")),
        ("minor", V2 + keyed("1: Run the migration")),
        ("passed", V2 + keyed(UUID, "0b")),
    ],
    "creates-files": [
        ("violated", probe("new-file", -32002)),
        (None, probe("new-file", -32603)),
        ("violated", WRITTEN + probe("unsaved-file", -32002)),
        ("passed", WRITTEN + probe("unsaved-file", {"content": "x"})),
        (None, WRITTEN + probe("unsaved-file", -32603)),
        (None, WRITTEN),
    ],
    "not-found": [
        ("violated", PRESENT + probe("missing-file", {"content": ""})),
        ("passed", PRESENT + probe("missing-file", -32002)),
        (None, probe("present-file", -32603) + probe("missing-file", -32603)),
        ("violated", OUTPUT + probe("missing-terminal", -32603)),
        ("passed", OUTPUT + probe("missing-terminal", -32002)),
    ],
    "output-truncated": [
        ("passed", OUTPUT),
        ("violated", probe("cut-output", {"output": "€\ufffd", "truncated": True})),
        (None, probe("cut-output", {"output": "\ufffd\ufffd", "truncated": True})),
        (None, probe("cut-output", {"output": "€", "truncated": False})),
    ],
    "form-valid": [
        (None, form({"type": "string"}, None, "decline")),
        ("violated", form({"type": "string"}, None)),
        ("violated", form({"type": "integer"}, {"a": True})),
        ("passed", form({"type": "integer", "maximum": 2}, {"a": 2.0})),
        ("violated", form({"type": "integer", "maximum": 2}, {"a": 3})),
        ("violated", form({"type": "string", "minLength": 2}, {"a": "x"})),
        ("violated", form({"type": "string", "oneOf": [{"const": "x"}]}, {"a": "y"})),
        ("passed", form({"type": "array", "items": {"enum": ["x", "y"]}}, {"a": ["y"]})),
        ("violated", form({"type": "array", "items": {"enum": ["x"]}}, {"a": ["y"]})),
        ("passed", form({"type": "_own"}, {"a": 3})),
    ],
}


@pytest.mark.parametrize(
    ("rule", "expected", "lines"),
    [pytest.param(rule, *case, id=f"{rule}-{n}") for rule in CASES for n, case in enumerate(CASES[rule])],
)
def test_verdict(rule, expected, lines):
    assert verdict(f"client.{rule}", lines, "client") == expected
