"""A log as people save it gets the verdicts of a clean one, and a damaged line accuses nobody."""

import json
import tracemalloc

import pytest

from acp_conform.history import fold
from acp_conform.rules import judge
from acp_conform.trace import logs
from support import invoke
from tracing import CANCEL, ends, prompt, refusal, request, says, update, wire

OPTIONS = [{"optionId": "o", "name": "O", "kind": "allow_once"}]
ASKS = request("agent", "session/request_permission", 1, sessionId="s", toolCall={"toolCallId": "t"}, options=OPTIONS)
ALLOWS = wire("client", id=1, result={"outcome": {"outcome": "selected", "optionId": "o"}})
CALL = update("tool_call", toolCallId="t", title="Run", status="pending", rawInput={"command": "ls"})
DONE = update("tool_call_update", toolCallId="t", status="completed", rawOutput="a long listing")
WITHDRAWS = wire("client", method="$/cancel_request", params={"requestId": 1})
INFO = {"name": "n", "version": "1"}
OPENED = [
    request("client", "initialize", 10, protocolVersion=1, clientInfo=INFO),
    wire("agent", id=10, result={"protocolVersion": 1, "agentInfo": INFO}),
    request("client", "session/new", 11, cwd="/w", mcpServers=[]),
    wire("agent", id=11, result={"sessionId": "s"}),
]
CORRECT = [
    *(*OPENED, prompt(), says("Café"), CALL, ASKS, ALLOWS, DONE, ends("end_turn")),
    *(prompt(id=2), says(), CANCEL, ends("cancelled", 2)),
]
LEAVES_OPEN = [prompt(id=3), says("Wait"), update("tool_call", toolCallId="u", title="Run"), ends("end_turn", 3)]
FAULTY = [*CORRECT, *LEAVES_OPEN]


def each_line(form):
    return lambda records: "".join(f"{form(each['message'], each['from'] == 'client')}\n" for each in records)


def as_zed(records, indent=2):
    def entry(sender, sent):
        kind = "notification" if "id" not in sent else "request" if "method" in sent else "response"
        body = next(sent[key] for key in ("params", "result", "error") if key in sent)
        head = {"_direction": "incoming" if sender == "agent" else "outgoing", "_type": kind, "id": sent.get("id")}
        return head | {"method": sent.get("method", "x"), "params": body}

    return json.dumps([entry(each["from"], each["message"]) for each in records], indent=indent)


bare = each_line(lambda sent, _: json.dumps(sent))
FORMS = {
    "bare": bare,
    "arrows": each_line(lambda sent, out: f"{'->' if out else '←'} {json.dumps(sent)}"),
    "logger": each_line(lambda sent, _: f'10:02 \x1b[2mDEBUG\x1b[0m {{"pid": 1}} {json.dumps(sent)} (3 ms)\nwaiting'),
    "wrapped": each_line(lambda sent, out: json.dumps({"id": 1, "kind": "rpc", "out": out, "message": sent})),
    "in a string": each_line(lambda sent, _: json.dumps({"level": 20, "msg": f"got {json.dumps(sent)}"})),
    "quoted": each_line(lambda sent, _: f"TRACE acp: line={json.dumps(json.dumps(sent))}"),
    "printed by Python": each_line(lambda sent, out: f"[client] {sent}" if out else f"[agent] {json.dumps(sent)}"),
    "pretty": each_line(lambda sent, _: f"Sent: {json.dumps(sent, indent=2)}"),
    "no jsonrpc": each_line(lambda sent, _: json.dumps({key: sent[key] for key in sent if key != "jsonrpc"})),
    "one array": lambda records: json.dumps([each["message"] for each in records]),
    "Zed": as_zed,
    "Zed on one line": lambda records: as_zed(records, None),
    "Zed in an issue": lambda records: f"It hangs:\n\n```json\n{as_zed(records, 0)}\n```\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "log").write_text(text, encoding)
        return list(logs.read(tmp_path / "log", lambda _: None))

    return read


def rules(records, outcome):
    return {each.rule.id for each in judge(fold(records)) if each.finding.outcome == outcome}


def messages(records):
    return [(each["from"], each["message"]) for each in records if "message" in each]


def shortened(records, record, keep):
    lines = bare(records).split("\n")
    place = records.index(record)
    return "\n".join([*lines[:place], f"{lines[place][:keep]}…", *lines[place + 1 :]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_messages_and_their_senders(read, form, encoding):
    records = read(FORMS[form](FAULTY), encoding)
    assert messages(record for _, record in records) == messages(FAULTY)
    assert rules(records, "violated") == {"tool.finalized"}
    assert not rules(records, "inconclusive")
    assert "wire.framing" not in rules(records, "passed")


def test_a_record_has_the_number_of_its_line_or_of_zeds_entry(read):
    assert [number for number, each in read(FORMS["logger"](OPENED)) if "message" in each] == [1, 3, 5, 7]
    assert [number for number, _ in read(FORMS["Zed in an issue"](OPENED))] == [1, 2, 3, 4]


def test_a_framing_fault_that_a_log_does_show_is_found(read):
    assert rules(read(bare(CORRECT).replace('"2.0"', '"1.0"')), "violated") == {"wire.framing"}


@pytest.mark.parametrize("keep", [3, 30, 60, 100, -12, -1])
def test_no_shortened_line_accuses(read, keep):
    for record in CORRECT:
        if len(json.dumps(record["message"])) > keep:
            assert not rules(read(shortened(CORRECT, record, keep)), "violated"), record


@pytest.mark.parametrize(("record", "rule"), [(CALL, "tool.announced"), (DONE, "tool.finalized")])
def test_what_depends_on_a_shortened_line_is_inconclusive(read, record, rule):
    assert rules(read(shortened(CORRECT, record, -12)), "inconclusive") == {rule, "wire.schema"}


@pytest.mark.parametrize("record", [*OPENED, prompt(), CALL, DONE, says("Wait")], ids=range(8))
def test_a_violation_that_does_not_need_the_shortened_line_stands(read, record):
    assert rules(read(shortened(FAULTY, record, -5)), "violated") == {"tool.finalized"}


@pytest.mark.parametrize("instead", ["...", "[… 3 more lines]", json.dumps(DONE["message"] | {"params": "..."})])
def test_dots_in_place_of_a_message_accuse_nobody(read, instead):
    records = read(bare(CORRECT).replace(json.dumps(DONE["message"]), instead))
    assert (rules(records, "violated"), "tool.finalized" in rules(records, "inconclusive")) == (set(), True)


@pytest.mark.parametrize("note", [{"id": 1, "method": "session/prompt"}, {"method": "session/prompt", "params": {}}])
def test_a_loggers_own_note_of_a_message_accuses_nobody(read, note):
    assert not rules(read(bare(OPENED) + f"handling {json.dumps(note)}\n" + bare(CORRECT[4:])), "violated")


def test_dots_that_leave_a_message_valid_change_nothing(read):
    assert not rules(read(bare(CORRECT).replace("a long listing", "...")), "inconclusive")


def test_a_shortened_entry_of_zeds_costs_only_itself(read):
    records = read(as_zed(FAULTY).replace('a long listing"', "a long…"))
    assert [each.get("tool") for _, each in records if "kind" in each] == ["t"]
    assert (len(records), rules(records, "violated")) == (len(FAULTY), {"tool.finalized"})


@pytest.mark.parametrize(
    "records",
    [
        [prompt(), CALL, ASKS, refusal("client", -32603, 1), DONE, ends("end_turn")],
        [prompt(), CALL, ASKS, refusal("agent", -32603, 1), ALLOWS],
        [prompt(), WITHDRAWS, ends("cancelled")],
    ],
    ids=["the client's error", "the agent's error", "a withdrawal"],
)
def test_the_ids_tell_what_the_method_does_not(read, records):
    assert messages(each for _, each in read(bare([*OPENED, *records]))) == messages([*OPENED, *records])


@pytest.mark.parametrize(
    "records",
    [
        [prompt(), CALL, ASKS, refusal("client", -32603, 1), refusal("agent", -32603, 1), prompt(id=2)],
        [prompt(), CALL, DONE, ASKS, WITHDRAWS, ALLOWS, ends("cancelled")],
        [
            request("client", "_x/open", 5),
            wire("agent", id=5, result={"sessionId": "z"}),
            request("client", "session/prompt", 6, sessionId="z", prompt=[]),
            refusal("agent", -32603, 6),
        ],
        [request("agent", "initialize", 9, protocolVersion="2025-06-18", capabilities={}), *CORRECT[4:]],
        [prompt(), prompt(), says(), ends("end_turn")],
    ],
    ids=["two errors", "a withdrawal", "an extension", "MCP", "a request logged twice"],
)
def test_what_either_side_may_have_sent_accuses_nobody(read, records):
    assert not rules(read(bare([*OPENED, *records])), "violated")


@pytest.mark.parametrize(("side", "code", "missing"), [("agent", 2, "client"), ("client", 3, "agent")])
def test_a_missing_side_is_named(tmp_path, side, code, missing):
    (tmp_path / "log").write_text(bare(each for each in CORRECT if each["from"] == side))
    outcome = invoke("check", "log", cwd=tmp_path)
    assert (outcome.code, f"{missing}'s side is missing" in outcome.stdout + outcome.stderr) == (code, True)


def test_a_secret_in_a_shortened_line_is_not_repeated(read):
    new = request("client", "session/new", 12, mcpServers=[{"env": [{"name": "MY_TOKEN", "value": "hunter2"}]}])
    records = read(shortened([*OPENED, new], new, -3))
    assert (records[-1][1]["method"], "hunter2" in str(records)) == ("session/new", False)


def test_a_log_is_not_held_in_memory(tmp_path):
    (log := tmp_path / "log").write_text(bare([*OPENED, prompt(), *[says("x" * 10_000)] * 500]))
    list(logs.read(log, print))
    tracemalloc.start()
    count = sum(1 for _ in logs.read(log, print))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < log.stat().st_size / 5) == (505, True)
