"""Each bug has one cause, each cause is reported, and a result that decides nothing says why."""

import pytest

from acp_conform.history.fold import MAX_FLAWS
from acp_conform.rules import RULES, judge
from acp_conform.rules.base import CAUSE
from acp_conform.rules.judge import findings_of
from tracing import (
    ASKED,
    CANCEL,
    END,
    MARKER,
    ask,
    causes,
    ends,
    finding,
    history_of,
    opened,
    prompt,
    provider,
    refusal,
    request,
    says,
    scripted,
    update,
    verdict,
    wire,
)

GONE = {"kind": "closed", "from": "agent"}


def plan(*entries):
    return update("plan", entries=[{"content": "x", "priority": "low", "status": "pending"} | e for e in entries])


def test_a_schema_flaw_is_named_by_its_field_without_indexes_or_values():
    records = [plan({"priority": "urgent"}), plan({}, {}, {"priority": "whenever"})]
    assert causes("wire.schema", records) == ["session/update:plan:entries[].priority:value"]


def test_each_flaw_of_one_message_is_reported():
    assert sorted(causes("wire.schema", [update("tool_call", toolCallId=7)])) == [
        "session/update:tool_call:title:missing",
        "session/update:tool_call:toolCallId:type",
    ]


@pytest.mark.parametrize(
    ("rule", "flood", "other"),
    [
        ("wire.schema", plan({"status": "soon"}), plan({"content": 1})),
        ("wire.framing", {"from": "agent", "message": 1}, {"from": "agent", "message": {"method": "_x"}}),
    ],
)
def test_a_flood_of_one_flaw_hides_no_other(rule, flood, other):
    assert len(causes(rule, [*[flood] * (MAX_FLAWS * 3), other])) == 2


def test_a_key_of_the_senders_own_is_no_part_of_a_cause():
    def form(name):
        schema = {"type": "object", "properties": {name: {"type": "string", "minLength": "long"}}}
        return request("agent", "elicitation/create", sessionId="s", mode="form", message="?", requestedSchema=schema)

    [cause] = causes("wire.schema", [form("colour_17"), form("size_4")])
    assert CAUSE.fullmatch(cause)


def test_an_id_or_a_key_in_a_method_is_no_part_of_a_cause():
    names = ["job/3f2a9c1e-77aa-4b1c-9d55", "job/sk-" + "b2" * 12, "job/[masked:1]"]
    assert causes("wire.schema", [wire("agent", method=name) for name in names]) == ["unknown-method:job/[]"]


def test_the_answer_to_a_cancel_is_its_cause_whenever_the_cancel_came():
    early, late = [provider("gated"), CANCEL], [ASKED, provider("gated"), CANCEL]
    assert causes("stop.cancelled", scripted(*early, ends("end_turn"))) == ["end_turn"]
    assert causes("stop.cancelled", scripted(*late, ends("end_turn"))) == ["end_turn"]
    assert causes("stop.cancelled", scripted(*late, refusal("agent", -32603, 1))) == ["error"]


def test_each_capability_that_is_assumed_is_a_cause():
    uses = [*ask("fs/read_text_file", sender="agent", path="/a"), *ask("terminal/kill", sender="agent", terminalId="t")]
    assert causes("capability.respected", [*opened(), *uses]) == ["fs.readTextFile", "terminal"]


def second_turn(*records):
    return [{"kind": "turn", "marker": "mk00000002"}, prompt("mk00000002", 2), *records]


def test_a_wedged_session_is_blamed_on_the_turn_that_wedged_it():
    records = scripted(ASKED, CANCEL, ends("cancelled"), *second_turn(refusal("agent", -32603, 2)))
    found = finding("turn.completes", records)
    assert (found.cause, found.evidence[0]) == ("after-cancel:error", records.index(CANCEL) + 1)
    assert causes("turn.completes", scripted(refusal("agent", -32603, 1))) == ["error"]


def test_a_turn_that_fails_after_an_idle_cancel_is_blamed_on_it():
    records = scripted(ASKED, provider("done", outcome="stop"), ends("end_turn"), CANCEL)
    found = finding("turn.completes", [*records, *second_turn(refusal("agent", -32603, 2))])
    assert (found.cause, found.evidence[0]) == ("after-idle-cancel:error", len(records))


@pytest.mark.parametrize(("silence", "expected"), [(0.2, []), (9, ["incomplete-reply"])])
def test_a_late_reply_is_incomplete_only_once_it_has_stopped_arriving(silence, expected):
    markers = ["mk0000000a", "mk0000000b"]
    reply = [provider("text", text=" ".join(markers), markers=markers), provider("done", outcome="stop")]
    records = scripted(ASKED, *reply, ends("end_turn"), 1, says(markers[0]), silence, END)
    assert causes("turn.completes", records) == expected
    assert causes("turn.flushed", records) == ["late-reply"]


def test_figures_that_come_after_the_turn_were_unknown_to_it():
    usage = {"inputTokens": 5000, "outputTokens": 500, "totalTokens": 5500}
    late = provider("done", outcome="stop", usage={"input": 1000, "output": 100})
    records = scripted(ASKED, CANCEL, ends("cancelled", usage=usage), late)
    assert finding("usage.omitted", records).outcome == "passed"
    assert finding("usage.accurate", records) is None


@pytest.mark.parametrize(("id", "cause"), [("typo", "unknown-session"), ("t", "other-session")])
def test_a_reply_under_the_wrong_session_id_is_named(id, cause):
    reply = [provider("text", text="mk0000000a", markers=["mk0000000a"]), provider("done", outcome="stop")]
    other = ask("session/new", {"sessionId": "t"})
    records = scripted(*other, ASKED, *reply, says("mk0000000a", on=id), ends("end_turn"))
    assert causes("turn.completes", records) == [cause]


def test_a_close_is_not_called_a_cancel():
    message = finding("cancel.timely", [prompt(), *ask("session/close"), 20, ends("cancelled")]).message
    assert "session/close" in message
    assert "cancel" not in message


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [(403, "Your API key was refused.", None), (403, "Still busy.", "violated"), (500, "Bad API key.", "violated")],
)
def test_an_agent_may_say_that_it_will_not_resend_a_rejected_key(status, words, expected):
    failure = [ASKED, provider("done", outcome="http_error", status=status), refusal("agent", -32603, 1)]
    declined = wire("agent", id=2, error={"code": 1, "message": words})
    assert verdict("error.recoverable", scripted(*failure, *second_turn(declined))) == expected


def test_the_style_of_a_failure_names_the_real_stop_reason():
    records = scripted(ASKED, provider("done", outcome="http_error", status=400), says("Failed."), ends("max_tokens"))
    assert finding("error.style", records).message.endswith("a message and max_tokens.")


def test_zero_usage_cites_nothing_that_came_after_the_answer():
    done = provider("done", outcome="stop", usage={"input": 5})
    records = scripted(ASKED, CANCEL, ends("cancelled", usage={"totalTokens": 0}), done)
    assert max(finding("usage.omitted", records).evidence) == len(records) - 1


@pytest.mark.parametrize(
    ("rule", "records", "expected"),
    [
        ("turn.completes", [prompt(), says(), GONE], "violated"),
        ("turn.completes", [prompt(), {"kind": "closed", "from": "client"}, GONE], None),
        ("wire.response", [*opened(), request("client", "session/list"), GONE], "violated"),
        ("wire.response", [*opened(), prompt(), 60, {"kind": "alive"}], "inconclusive"),
        ("wire.response", [*opened(), prompt(), {"kind": "closed", "from": "client"}], "passed"),
    ],
)
def test_a_request_that_is_open_at_the_end_of_a_recording(rule, records, expected):
    assert verdict(rule, records) == expected


@pytest.mark.parametrize(("rounds", "expected"), [(1, "passed"), (3, "inconclusive")])
def test_a_script_that_was_not_played_to_its_end_supports_no_pass(rounds, expected):
    first = [provider("request", messages=[], round=1, rounds=rounds), provider("done", outcome="tool_calls")]
    records = scripted(*first, ends("end_turn"), END, exercises=["stop.spurious-cancel"])
    assert verdict("stop.spurious-cancel", records) == expected


@pytest.mark.parametrize("version", [1, 2])
def test_every_rule_says_what_it_needs_or_why_it_does_not_apply(version):
    history = history_of(opened(version)[:2])
    silent = [id for id, rule in RULES.items() if not rule.needs and not findings_of(rule, history, rule.sides[0])]
    assert silent == []


def test_a_promise_that_was_not_kept_gives_the_reason():
    header = {"kind": "header", "side": "agent", "exercises": ["session.cwd"]}
    assert RULES["session.cwd"].needs in finding("session.cwd", [header, *opened(), END]).message
    assert "went away" in finding("session.cwd", [header, *opened(), GONE, END]).message


def test_a_promise_that_a_failed_turn_broke_names_that_failure():
    records = scripted(refusal("agent", -32603, 1), END, exercises=["tool.history"])
    assert "Mend turn.completes first" in finding("tool.history", records).message


def test_a_turn_that_may_yet_be_retried_is_the_one_reason_for_all_that_it_left_undecided():
    rules = ["session.replay", "session.replay-settled"]
    failed = [provider("request", 1, turn=MARKER), provider("done", 1, turn=MARKER, outcome="dropped")]
    waited = {"kind": "wait", "for": "turn_end", "seconds": 30, "met": False, "turn": MARKER}
    records = scripted(*failed, waited, END, exercises=rules)
    [message] = {finding(rule, records).message for rule in rules}
    assert "did not end in time" in message


def test_a_side_can_be_chosen():
    assert {entry.side for entry in judge(history_of([*opened(), prompt(MARKER)]), "client")} == {"client"}
