"""Client rules on request ids, an unasked "always", the user's choices and `expect`, on a few trace lines."""

import pytest

from tracing import END, ask, causes, ends, finding, opened, prompt, request, says, verdict, wire

RUN = {"kind": "header", "side": "client", "scenario": "own", "observes": {"control": {"text": True}}}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once")]


def user(action, marker=None):
    return {"kind": "user", "action": action, "marker": marker}


def asking(id):
    return request("agent", "session/request_permission", id, sessionId="s", toolCall={}, options=OPTIONS)


def selects(option, id=7):
    return wire("client", id=id, result={"outcome": {"outcome": "selected", "optionId": option}})


@pytest.mark.parametrize(
    ("then", "expected"),
    [([selects("allow_once", 1)], []), ([{"kind": "closed", "from": "client"}], ["taken-for-answer"]), ([], [])],
)
def test_a_request_with_the_id_of_the_open_prompt(then, expected):
    assert causes("client.request-ids", [RUN, *opened(), prompt(), asking(1), *then, END], "client") == expected


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ([selects("allow_always")], ["unasked-always"]),
        ([user("allow"), selects("allow_always")], []),
        ([selects("allow_once")], []),
    ],
)
def test_an_always_is_for_the_user_to_choose(then, expected):
    assert causes("client.permission-options", [RUN, *opened(), prompt(), asking(7), *then, END], "client") == expected


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ([user("choose_mode", "code"), *ask("session/set_mode", modeId="code")], "passed"),
        ([user("choose_mode", "code")], "violated"),
        ([user("choose_model", "large"), *ask("session/set_config_option", value="small")], "violated"),
        ([user("switch")], "violated"),
        ([user("switch"), user("reopen")], "passed"),
    ],
)
def test_the_wire_follows_the_users_choice(between, expected):
    lines = [RUN, *opened(), prompt(), ends("end_turn"), *between, prompt(id=2), ends("end_turn", 2), END]
    assert verdict("client.follows-user", lines, "client") == expected


@pytest.mark.parametrize(
    ("what", "value", "expected"),
    [
        ("shown", ["Hello"], "passed"),
        ("shown", ["Goodbye"], "violated"),
        ("not_shown", ["Hello"], "violated"),
        ("sent", {"session/prompt": {"prompt": [{"text": "Go*"}]}}, "passed"),
        ("sent", {"session/cancel": {}}, "violated"),
    ],
)
def test_an_expectation_of_a_client(what, value, expected):
    shown, expects = {"kind": "screen", "text": "Hello."}, {"kind": "expect", "turn": "", "what": what, "value": value}
    lines = [RUN, *opened(), prompt("Go on."), says(), ends("end_turn"), shown, expects, END]
    assert verdict("expect.met", lines, "client") == expected


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (ask("session/set_mode", -32601), "The mock refused session/set_mode"),
        ([prompt(), wire("client", method="session/cancel", params={"sessionId": "s"}), user("prompt")], "correct"),
    ],
)
def test_why_a_clients_scenario_stopped(lines, words):
    skip = {"kind": "skip", "verdict": "inconclusive", "reason": "Entry 2 of the profile's `prompt` waited in vain."}
    header = RUN | {"exercises": ["client.no-overlap"]}
    assert words in finding("client.no-overlap", [header, *opened(), *lines, skip, END], "client").message
