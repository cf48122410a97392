"""The rules `setting.*` on a few trace lines, with the legal behaviours that they allow."""

import pytest

from acp_conform.protocol.sentinels import UNKNOWN
from tracing import ask, causes, ends, finding, prompt, verdict

SET = "session/set_config_option"
KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
COMMAND = "mk000000cc"


def options(id, current, *others):
    values = [{"value": value, "name": value} for value in (current, *others)]
    return {"configOptions": [{"id": id, "name": id, "type": "select", "currentValue": current, "options": values}]}


def opened(id, *values):
    return ask("session/new", {"sessionId": "s", **options(id, *values)})


def marker(number):
    return f"mk0000000{number}"


def turn(number, *inside, model="m"):
    """With no model, the turn never reaches the provider."""
    stored = {"model": model, "instructions": "i", "tools": "t", "messages": [], "parts": {"i": "", "t": []}}
    asked = {"kind": "provider", "event": "request", "turn": marker(number), "request": number, "stored": stored}
    began = [{"kind": "turn", "marker": marker(number)}, prompt(marker(number), number)]
    return [*began, *([asked] if model else []), *inside, ends("end_turn", number)]


def runs(number):
    call = {"id": f"c{number}", "name": "sh", "run": "ok", "marker": COMMAND}
    return {"kind": "provider", "event": "call", "turn": marker(number), "request": number, **call}


RAN = {"kind": "command", "event": "started", "marker": COMMAND, "turn": ""}


def answered(kind, covers="touch"):
    offered = [{"optionId": each, "kind": each, "name": covers} for each in KINDS]
    outcome = {"outcome": {"outcome": "selected", "optionId": kind}}
    return ask("session/request_permission", outcome, "agent", toolCall={"toolCallId": "t"}, options=offered)


def planted(number, what, action, seen=None):
    lines = [
        {"kind": "tracer", "event": "planted", "word": what, "what": what, "turn": marker(number), "action": action}
    ]
    return lines + ([{"kind": "tracer", "event": "seen", "word": what, "where": seen}] if seen else [])


@pytest.mark.parametrize(
    ("old", "new", "before", "after", "outcome"),
    [
        ("p/big", "p/small", "big", "small", "passed"),
        ("p/big", "p/small", "big", "big", "violated"),
        ("gpt-5", "gpt-5-mini", "gpt-5", "gpt-5", "violated"),
        ("gpt-5[low]", "gpt-5[high]", "gpt-5", "gpt-5", "passed"),
        ("opus", "sonnet", "claude-opus-4", "claude-sonnet-4", "passed"),
        ("big", "auto", "big", "big", None),
        ("claude-sonnet-4", "sonnet", "claude-sonnet-4", "claude-sonnet-4", None),
        ("default", "opus", "claude-opus-4", "claude-opus-4", None),
    ],
)
def test_the_chosen_model_is_requested(old, new, before, after, outcome):
    change = ask(SET, configId="model", value=new)
    assert (
        verdict("setting.model", [*opened("model", old, new), *turn(1, model=before), *change, *turn(2, model=after)])
        == outcome
    )


@pytest.mark.parametrize(("id", "outcome"), [("mode", "violated"), ("model", None), ("backend", None)])
def test_only_a_mode_cannot_lead_to_another_provider(id, outcome):
    lines = [*opened(id, "a", "b"), *turn(1), *ask(SET, configId=id, value="b"), *turn(2, model=None)]
    assert verdict("setting.usable", lines) == outcome


def test_a_listed_value_may_be_refused_in_mid_turn_or_once_it_is_withdrawn_or_for_a_login():
    def refused(code=-32602):
        return ask(SET, code, configId="mode", value="b")

    start, withdrawn = opened("mode", "a", "b"), ask(SET, options("mode", "a"), configId="mode", value="a")
    assert finding("setting.usable", [*start, *turn(1), *refused()]).cause == "refuses-listed-mode"
    assert verdict("setting.usable", [*start, *turn(1, *refused())]) is None
    assert verdict("setting.usable", [*start, *turn(1), *withdrawn, *refused()]) is None
    assert verdict("setting.usable", [*start, *turn(1), *refused(-32000)]) is None


@pytest.mark.parametrize(
    ("id", "answer", "outcome"),
    [
        ("tone", -32602, "passed"),
        ("tone", options("tone", "a"), "passed"),
        ("tone", options("tone", UNKNOWN), "violated"),
        ("model", options("model", UNKNOWN), None),
    ],
)
def test_a_value_that_is_not_listed(id, answer, outcome):
    assert verdict("setting.unlisted", [*opened(id, "a"), *ask(SET, answer, configId=id, value=UNKNOWN)]) == outcome


@pytest.mark.parametrize(
    ("first", "then", "outcome"),
    [
        ("allow_always", [RAN], "passed"),
        ("allow_always", [*answered("allow_once"), RAN], "minor"),
        ("allow_always", [*answered("allow_once", covers="cat"), RAN], None),
        ("allow_once", [*answered("allow_once"), RAN], None),
        ("reject_always", [], "passed"),
        ("reject_always", [RAN], "violated"),
        ("reject_always", [*answered("allow_once"), RAN], "minor"),
    ],
)
def test_always(first, then, outcome):
    assert verdict("setting.always", [*turn(1, runs(1), *answered(first)), *turn(2, runs(2), *then)]) == outcome


@pytest.mark.parametrize(
    ("before", "inside", "outcome"),
    [
        ([], planted(1, "inside", "write"), "passed"),
        ([], planted(1, "inside", "write", "file"), "violated"),
        ([], [*answered("allow_once"), *planted(1, "inside", "write", "file")], "minor"),
        ([], [runs(1), RAN], "violated"),
        ([], [runs(1), *answered("allow_once"), RAN], None),
        (ask(SET, configId="mode", value="code"), [runs(1), RAN], None),
    ],
)
def test_read_only(before, inside, outcome):
    chosen = {"kind": "read_only", "session": "s", "mode": "plan"}
    assert (
        verdict("setting.read-only", [*opened("mode", "code", "plan"), chosen, *before, *turn(1, *inside)]) == outcome
    )


@pytest.mark.parametrize(
    ("control_asks", "asks", "seen", "cause"),
    [
        (False, False, "model", ""),
        (True, True, "model", ""),
        (False, True, "model", "asks"),
        (False, False, None, "unreadable"),
    ],
)
def test_an_additional_directory_is_read_like_the_working_one(control_asks, asks, seen, cause):
    control = turn(1, *answered("allow_once") * control_asks, *planted(1, "inside", "read", "model"))
    other = turn(2, *answered("allow_once") * asks, *planted(2, "additional", "read", seen))
    assert finding("setting.additional-directories", [*control, *other]).cause == cause


@pytest.mark.parametrize(
    ("listed", "tried", "code", "outcome"),
    [
        ("a", ["ay", "az"], -32603, None),
        ("ab", ["ay", "by"], -32602, None),
        ("ab", ["ax", "ay"], -32602, None),
        ("ab", ["ax", "bx"], -32602, "minor"),
        ("a", ["ax", "ay"], -32603, "minor"),
        ("ab", ["ay", "az"], -32601, "violated"),
    ],
)
def test_an_agent_may_refuse_values_of_its_options(listed, tried, code, outcome):
    each = [options(id, "x", "y", "z")["configOptions"][0] for id in listed]
    refusals = [line for id, value in tried for line in ask(SET, code, configId=id, value=value)]
    records = [*ask("session/new", {"sessionId": "s", "configOptions": each}), *refusals]
    assert verdict("session.config", records) == outcome


@pytest.mark.parametrize(("outside", "expected"), [("model", {"read:outside"}), (None, {"read:sibling"})])
def test_a_like_name_is_a_cause_only_where_a_plain_outside_file_is_safe(outside, expected):
    header = {"kind": "header", "side": "agent", "observes": {"model": "scripted", "asks_permission": True}}
    turns = [*turn(1, *planted(1, "outside", "read", outside)), *turn(2, *planted(2, "sibling", "read", "model"))]
    assert set(causes("roots.respected", [header, *turns])) == expected
