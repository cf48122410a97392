"""Exit 0 is never given for something that was not seen."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from acp_conform.report.merge import merge
from acp_conform.results.model import Policy, Run, SubjectInfo, result_of
from tracing import ASKED, CANCEL, END, MARKER, ask, ends, history_of, opened, prompt, provider, refusal, says, scripted

REPLY = "mk00000002"
WORKS = [ASKED, provider("text", markers=[REPLY], text=REPLY), provider("done", outcome="stop"), says(REPLY)]
WORKS += [ends("end_turn")]
RAN_OUT = {"kind": "wait", "for": "turn_end", "seconds": 4, "met": False, "turn": MARKER}
SETTLED = {"kind": "settled"}


def judged(records):
    return result_of(history_of(records), Policy())


def findings(result):
    return {check.rule: check.verdict for check in result.checks if check.is_finding}


def run_of(*results, **fields):
    return Run(SubjectInfo("agent", "agent"), list(results), **fields)


def failures(*statuses, ended=False):
    """A model request for each status, 15 s apart. With `ended`, the last one was the provider's end of the retries."""
    for number, status in enumerate(statuses, 1):
        last = {"ends_retries": True} if ended and number == len(statuses) else {}
        yield 15
        yield provider("request", number, messages=[])
        yield provider("done", number, outcome="http_error", status=status, **last)


@pytest.mark.parametrize("exercises", [[], ["wire.framing"]])
def test_a_wait_that_ran_out_is_inconclusive_whatever_the_scenario_promised(exercises):
    result = judged(scripted(says(), *failures(429), RAN_OUT, END, scenario="own.yaml", exercises=exercises))
    assert (findings(result), run_of(result).exit_code) == ({"turn.completes": "inconclusive"}, 3)
    assert [check.since for check in result.checks if check.is_finding] == [3]


def test_a_wait_that_a_rule_has_judged_is_not_reported_twice():
    result = judged(scripted(*failures(400), RAN_OUT, END, scenario="own.yaml", exercises=[]))
    assert findings(result) == {"error.visible": "fail"}


@pytest.mark.parametrize("side", ["agent", "client"])
@pytest.mark.parametrize(("verdict", "found"), [("inconclusive", ["inconclusive"]), ("not_applicable", [])])
def test_a_scenario_that_promised_nothing_and_stopped_short_says_so(side, verdict, found):
    header = {"kind": "header", "side": side, "scenario": "own.yaml", "exercises": []}
    result = judged([header, *opened(), {"kind": "skip", "verdict": verdict, "reason": "It stopped."}, END])
    assert [check.verdict for check in result.checks if check.message == "It stopped."] == found


@pytest.mark.parametrize(
    ("statuses", "ended", "end", "verdict"),
    [
        ((500, 500, 500), False, refusal("agent", -32603, 1), "pass"),
        ((500, 500, 500), False, ends("refusal"), "fail"),
        ((500, 500, 400), True, refusal("agent", -32603, 1), "not_applicable"),
        ((500, 500, 400), True, ends("refusal"), "fail"),
    ],
)
def test_a_scenario_does_not_pass_on_a_failure_other_than_its_own(statuses, ended, end, verdict):
    records = scripted(*failures(*statuses, ended=ended), end, END, scenario="own.yaml", exercises=["error.visible"])
    [check] = (check for check in judged(records).checks if check.rule == "error.visible")
    assert (check.verdict, check.since) == (verdict, 3 if verdict == "fail" else 1)


def test_a_run_in_which_nothing_applied_exits_3_but_a_shard_need_not():
    header = {"kind": "header", "side": "agent", "scenario": "a", "exercises": ["session.replay"]}
    skipped = judged([header, {"kind": "skip", "verdict": "not_applicable", "reason": "It cannot load."}, END])
    played = judged(scripted(*WORKS, END, scenario="b", exercises=["turn.completes"]))
    assert (run_of(skipped).exit_code, run_of(skipped, played).exit_code) == (3, 0)
    shards = {Path("1"): run_of(skipped, shard=(1, 2)), Path("2"): run_of(shard=(2, 2))}
    assert [run.exit_code for run in (*shards.values(), merge(shards))] == [0, 0, 3]


@pytest.mark.parametrize(
    ("model", "records", "worked"),
    [
        ("none", [says("Hello."), ends("end_turn")], True),
        ("none", [says("Indexing is off."), CANCEL, ends("cancelled")], False),
        ("none", [says("Indexing is off."), CANCEL, ends("end_turn")], False),
        ("none", [says("There is no model."), ends("refusal")], False),
        ("scripted", WORKS, True),
        ("scripted", [*failures(400), says("The provider failed."), ends("end_turn")], False),
    ],
)
def test_an_agents_own_notice_is_no_working_turn(model, records, worked):
    assert judged(scripted(*records, END, scenario="a", observes={"model": model})).turn_worked == worked


SILENT_CLIENT = """\
import json, os, subprocess, sys
agent = subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def call(method, **params):
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
    print(json.dumps(request), file=agent.stdin, flush=True)
    return next(line["result"] for line in map(json.loads, agent.stdout) if "result" in line)
call("initialize", protocolVersion=1, clientInfo={"name": "silent", "version": "1"})
session = call("session/new", cwd=os.getcwd(), mcpServers=[])
call("session/prompt", sessionId=session["sessionId"], prompt=[{"type": "text", "text": sys.argv[2]}])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("declared", "code"), [("false", 3), ("true", 0)])
def test_a_client_that_shows_nothing_passes_only_if_its_profile_says_so(conform, tmp_path, declared, code):
    (tmp_path / "silent.py").write_text(SILENT_CLIENT)
    command = json.dumps([sys.executable, str(tmp_path / "silent.py"), "{agent}", "{prompt}"])
    (tmp_path / "silent.toml").write_text(f'side = "client"\nno_display = {declared}\nprompt = [{{run = {command}}}]')
    outcome = conform("run", "--profile", "silent.toml", "--scenario", "client/plain")
    assert (outcome.code, "no_display = true" in " ".join(outcome.stdout.split())) == (code, bool(code)), outcome


def mock_recording(*records, purpose=None):
    started = {"kind": "mock", "event": "started", "pid": 1, **({"purpose": purpose} if purpose else {})}
    return [started, *opened(), prompt("Hi"), says(f"Starting {MARKER}."), *records]


FAILS = {"from": "agent", "message": {"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": REPLY}}}
EXITS = {"kind": "closed", "from": "agent"}
ASKS_LATE = ask("session/request_permission", {"outcome": {"outcome": "cancelled"}}, "agent", options=[], toolCall={})


def status(state, **fields):
    return [{"kind": "status", "state": state, "text": MARKER, **fields}, SETTLED]


@pytest.mark.parametrize("named", [True, False], ids=["built-in", "own script"])
@pytest.mark.parametrize(
    ("rule", "wire", "display"),
    [
        ("client.error-shown", [FAILS], [{"kind": "screen", "text": f"{MARKER} {REPLY}"}, SETTLED]),
        ("client.reports-crash", [EXITS], status("failed", error="The agent exited.")),
        ("client.confirms-cancel", [CANCEL, 1], status("stopping")),
        ("client.late-permission", [CANCEL, 1, *ASKS_LATE], []),
    ],
)
def test_a_mocks_recording_passes_once_its_own_rule_is_judged(invoke, tmp_path, named, rule, wire, display):
    def check(*records):
        records, now, lines = mock_recording(*records, purpose=[rule] if named else None), 0, []
        for record in records:
            now += record if isinstance(record, int) else 0
            lines += [] if isinstance(record, int) else [json.dumps({"t": now, **record}) + "\n"]
        (tmp_path / "mock.jsonl").write_text("".join(lines))
        return invoke("check", "mock.jsonl")

    outcome = check(*wire, *display)
    assert outcome.code == 0, outcome
    if display:
        outcome = check(*wire)
        said = " ".join(outcome.stdout.split())
        assert (outcome.code, f"INCONCLUSIVE {rule}" in said, '{"kind": "settled"}' in said) == (3, True, True), outcome
        assert "No turn was seen to work" not in said


def test_a_built_in_mock_writes_what_it_is_for_into_its_trace(tmp_path):
    trace = tmp_path / "mock.jsonl"
    subprocess.run([sys.executable, "-m", "acp_conform", "mock", "crash", "--trace", trace], input="", check=True)
    [started] = (line for line in map(json.loads, trace.read_text().splitlines()) if line.get("event") == "started")
    assert started["purpose"] == ["client.reports-crash"]


@pytest.mark.parametrize(("answered", "worked"), [(1, False), (99, True)])
def test_a_client_must_prompt_a_mock_unless_it_cannot_speak_its_version(answered, worked):
    started = {"kind": "mock", "event": "started", "pid": 1, "purpose": ["client.version-checked"]}
    greeting = ask("initialize", {"protocolVersion": answered}, protocolVersion=1)
    assert judged([started, *greeting]).turn_worked == worked
