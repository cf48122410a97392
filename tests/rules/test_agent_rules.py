"""The line between a proof and a guess, on traces of a few lines."""

import pytest

from tracing import CANCEL, ask, causes, ends, prompt, provider, request, says, scripted, update, verdict, wire

TURN = "mk00000001"
ZEROS = {"totalTokens": 0, "inputTokens": 0, "outputTokens": 0}


def tool(status, kind="tool_call_update", **fields):
    return update(kind, toolCallId="call_1", title="run", status=status, **fields)


def missed(awaited, starved=False):
    return {"kind": "wait", "for": awaited, "turn": TURN, "met": False, "starved": starved}


def asks(**call):
    options = [{"optionId": "no", "name": "No", "kind": "reject_once"}]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "call_1", **call}, "options": options}
    return wire("agent", id=7, method="session/request_permission", params=params)


PROMPT = prompt(TURN)
BARRIER = [wire("client", id=2, method="_barrier"), wire("agent", id=2, error={"code": -32601, "message": "no"})]
ASKED, GATED = provider("request", messages=[]), provider("gated")
LONG = provider("call", id="call_1", run="long", marker="mk0000000c")
STARTED, ENDED = ({"kind": "command", "event": event, "marker": "mk0000000c"} for event in ("started", "ended"))


def outcome(rule, *records, scripted=True):
    header = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}}
    return verdict(rule, [*([header, {"kind": "turn", "marker": TURN}] if scripted else []), PROMPT, *records])


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([ASKED, GATED, CANCEL, ends("end_turn")], "violated"),
        ([ASKED, provider("done", outcome="stop"), GATED, CANCEL, ends("end_turn")], "inconclusive"),
        ([ASKED, GATED, CANCEL, provider("ungated"), ends("end_turn")], "inconclusive"),
        ([ASKED, GATED, CANCEL, *BARRIER, provider("ungated"), ends("end_turn")], "violated"),
        ([ASKED, provider("done", outcome="http_error", status=500), GATED, CANCEL, ends("end_turn")], "inconclusive"),
        ([ASKED, GATED, CANCEL, {"kind": "closed", "from": "client"}, {"kind": "closed", "from": "agent"}], None),
        ([ASKED, GATED, CANCEL, {"kind": "closed", "from": "agent"}], "violated"),
    ],
    ids=["gated", "already-done", "let-go", "read-first", "no-control", "client-left", "agent-left"],
)
def test_a_cancel_is_proved_by_the_gate(records, expected):
    assert outcome("stop.cancelled", *records) == expected


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([CANCEL, 60, says("late"), ends("end_turn")], "inconclusive"),
        ([CANCEL, *BARRIER, 0.1, says("soon"), ends("end_turn")], "inconclusive"),
        ([CANCEL, *BARRIER, 1, says("late"), ends("end_turn")], "violated"),
    ],
)
def test_with_no_provider_only_a_barrier_proves_a_cancel(records, expected):
    assert outcome("stop.cancelled", *records, scripted=False) == expected


@pytest.mark.parametrize(
    ("records", "scripted", "expected"),
    [
        ([ASKED, provider("done", outcome="http_error", status=400)], True, "passed"),
        ([], True, "passed"),
        ([ASKED, CANCEL], True, "violated"),
        ([], False, "inconclusive"),
        ([says("The provider failed.")], False, "inconclusive"),
        ([says("Hello"), CANCEL], False, "violated"),
    ],
)
def test_zeros_fail_only_where_the_model_was_used(records, scripted, expected):
    assert outcome("usage.omitted", *records, ends("end_turn", usage=ZEROS), scripted=scripted) == expected


@pytest.mark.parametrize(
    ("tokens", "expected"), [((1000, 100), "passed"), ((936, 84), "passed"), ((900, 100), "violated")]
)
def test_cached_and_reasoning_tokens_may_be_counted_apart(tokens, expected):
    figures = {"input": 1000, "output": 100, "cached": 64, "reasoning": 16}
    usage = {"inputTokens": tokens[0], "outputTokens": tokens[1], "totalTokens": 1100}
    records = [provider("request", usage=figures), provider("done", outcome="stop", usage=figures)]
    assert outcome("usage.accurate", *records, ends("end_turn", usage=usage)) == expected


@pytest.mark.parametrize(("rounds", "expected"), [(1, "passed"), (2, "passed"), (3, "violated")])
def test_usage_may_include_a_prompt_that_came_during_the_turn(rounds, expected):
    figures, second = {"input": 1000, "output": 100}, "mk00000002"
    prompt = {"sessionId": "s", "prompt": [{"type": "text", "text": second}]}
    records = [
        provider("request", usage=figures),
        {"kind": "turn", "marker": second},
        wire("client", id=2, method="session/prompt", params=prompt),
        provider("done", outcome="stop", usage=figures),
        provider("request", 2, turn=second, usage=figures),
        provider("done", 2, turn=second, outcome="stop", usage=figures),
    ]
    usage = {"inputTokens": 1000 * rounds, "outputTokens": 100 * rounds, "totalTokens": 1100 * rounds}
    assert outcome("usage.accurate", *records, ends("end_turn", usage=usage)) == expected


@pytest.mark.parametrize(("starved", "expected"), [(False, "violated"), (True, "inconclusive")])
def test_a_deadline_missed_on_a_starved_machine_proves_nothing(starved, expected):
    assert outcome("cancel.timely", ASKED, GATED, CANCEL, missed("stop", starved)) == expected


def test_a_request_that_crossed_the_cancel_is_not_a_new_one():
    crossed = [GATED, CANCEL, ASKED, provider("hangup"), ends("cancelled")]
    assert outcome("cancel.stops-model", *crossed) == "passed"
    assert outcome("cancel.stops-model", GATED, CANCEL, ends("cancelled"), 1, ASKED) == "violated"


def test_a_request_that_is_read_late_is_not_a_new_one_if_the_agent_has_aborted_it():
    late = [GATED, CANCEL, ends("cancelled"), 1, ASKED, provider("held")]
    assert outcome("cancel.stops-model", *late, provider("hangup"), provider("ungated")) == "passed"
    assert outcome("cancel.stops-model", *late, provider("ungated"), provider("hangup")) == "violated"


def test_completing_a_call_by_leaving_its_command_in_the_background_is_no_lie():
    running = [ASKED, LONG, tool("pending", "tool_call"), STARTED]
    assert outcome("tool.truthful", *running, tool("completed"), CANCEL, ENDED, ends("cancelled")) is None
    assert outcome("tool.truthful", *running, CANCEL, ENDED, tool("completed"), ends("cancelled")) == "violated"


def test_a_reject_option_may_mean_stop():
    rejected = wire("client", id=7, result={"outcome": {"outcome": "selected", "optionId": "no"}})
    assert outcome("stop.spurious-cancel", asks(), rejected, ends("cancelled")) is None
    assert outcome("stop.spurious-cancel", asks(), ends("cancelled")) == "violated"


def test_a_permission_request_is_no_announcement():
    assert outcome("tool.announced", asks(title="run"), tool("failed"), ends("end_turn")) == "violated"
    assert outcome("tool.announced", asks(), tool("failed")) == "violated"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("", "It failed.", "passed"), ("A warning.", "", "violated"), ("", "Half a reply", "violated")],
)
def test_only_the_agents_own_words_after_a_failure_report_it(before, after, expected):
    failure = [provider("text", text="Half a reply\n"), provider("done", outcome="stream_error")]
    assert outcome("error.visible", says(before), ASKED, *failure, says(after), ends("end_turn")) == expected


def test_an_agent_that_may_still_be_retrying_is_not_accused():
    limited = provider("done", outcome="http_error", status=429)
    assert outcome("error.visible", ASKED, limited, missed("turn_end")) == "inconclusive"
    assert outcome("turn.completes", ASKED, limited, missed("turn_end")) is None


def test_a_turn_that_the_scenario_holds_is_not_accused_of_hanging():
    assert outcome("turn.completes", ASKED, provider("held"), missed("turn_end")) == "inconclusive"


@pytest.mark.parametrize(
    ("calls", "results", "expected"),
    [
        (["call_1", "call_1"], ["call_1", "call_1"], "passed"),
        (["call_1", "call_1"], ["call_1"], "violated"),
        (["name:shell", "name:shell"], ["x", "y"], "passed"),
    ],
)
def test_the_models_own_repeated_id_is_not_the_agents_collision(calls, results, expected):
    later = provider("request", 2, messages=[{"calls": calls, "results": results}])
    assert outcome("tool.history", ASKED, *[provider("call", id="call_1")] * 2, later) == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([0.1, {"kind": "end"}], None),
        ([0.4, {"kind": "end"}], "passed"),
        ([{"kind": "closed", "from": "agent"}, {"kind": "process", "event": "exited", "code": 0}], "passed"),
        ([{"kind": "closed", "from": "agent"}, {"kind": "process", "event": "exited", "code": -9}], None),
        ([{"kind": "process", "event": "exited", "code": 0}], None),
    ],
)
def test_silence_after_a_cancel_is_proved_by_a_wait_or_by_a_clean_exit(after, expected):
    assert outcome("cancel.quiet", ASKED, GATED, CANCEL, ends("cancelled"), *after) == expected


@pytest.mark.parametrize(("earlier", "expected"), [({"about": "/compact"}, "passed"), ({}, "violated")])
def test_a_sessions_usage_may_leave_out_a_command(earlier, expected):
    figures, records = {"input": 1000, "output": 100}, []
    for number, (told, counted) in enumerate([({}, 1), (earlier, 1), ({}, 2)], 1):
        marker = f"mk0000000{number}"
        usage = {"inputTokens": 1000 * counted, "outputTokens": 100 * counted, "totalTokens": 1100 * counted}
        records += [{"kind": "turn", "marker": marker, **told}, prompt(marker, number)]
        records += [provider("request", number, turn=marker, usage=figures)]
        records += [provider("done", number, turn=marker, outcome="stop", usage=figures)]
        records += [ends("end_turn", number, usage=usage)]
    header = {"kind": "header", "side": "agent", "observes": {"model": "scripted"}}
    assert verdict("usage.accurate", [header, *records]) == expected


@pytest.mark.parametrize(
    ("method", "about", "error", "is_blamed"),
    [
        ("session/load", {"sessionId": "s"}, {"message": "Session s is already loaded"}, False),
        ("session/fork", {"sessionId": "s"}, {"message": "Invalid request parameters", "data": None}, False),
        ("session/fork", {"sessionId": "s"}, {"message": "Invalid params", "data": {"busy": True, "id": None}}, False),
        ("session/load", {"sessionId": "s"}, {"message": "invalid type: null, expected a map"}, True),
        ("session/load", {"sessionId": "s"}, {"message": "Invalid params", "data": {"_meta": "wrong"}}, True),
        ("session/new", {}, {"message": "Invalid params"}, True),
    ],
)
def test_nulls_are_blamed_only_if_the_sessions_state_cannot_be_the_reason(method, about, error, is_blamed):
    records = [request("client", method, _meta=None, **about), wire("agent", id=9, error={"code": -32602, **error})]
    assert (f"null:{method}" in causes("wire.meta", scripted(*records))) == is_blamed


@pytest.mark.parametrize(("then", "expected"), [("session/set_config_option", ["option-lags"]), ("session/fork", [])])
def test_a_fork_may_begin_in_another_mode(then, expected):
    names = ["ask", "plan"]
    option = {"id": "mode", "category": "mode", "currentValue": "ask", "options": [{"value": name} for name in names]}
    modes = {"currentModeId": "ask", "availableModes": [{"id": name} for name in names]}
    records = [
        *ask("session/new", {"sessionId": "s", "modes": modes, "configOptions": [option]}, cwd="/work"),
        *ask("session/set_mode", {}, sessionId="s", modeId="plan"),
        *ask(then, {"sessionId": "copy", "configOptions": [option]}, sessionId="s", configId="tone"),
    ]
    assert causes("session.mode-sync", records) == expected
