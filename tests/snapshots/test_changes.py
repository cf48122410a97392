"""What a snapshot holds of a trace, and how a difference between two is put into words."""

import json
from datetime import datetime

import pytest
from content.conversations import READ, REPLAY, WRITE, live, reloaded, shown
from content.model_side import model

from acp_conform.history.behaviour import behaviour
from acp_conform.history.stand_ins import StandIns
from acp_conform.protocol.sentinels import UNKNOWN
from acp_conform.report.changes import grouped
from acp_conform.results.model import ScenarioResult
from acp_conform.results.snapshot import (
    VARIES,
    agreed,
    differences,
    mask_rare_outcomes,
    with_common,
    with_masks_of,
    without_common,
)
from tracing import ask, history_of, opened, says, update, wire


def of(records):
    return behaviour(history_of(records))


def words(before, after, scenarios=("agent/a",)):
    results = [ScenarioResult(name, None, 1, "", [], []) for name in scenarios]
    return [change.words for change in grouped((r, each) for r in results for each in differences(before, after))]


def commands(*names):
    return update("available_commands_update", availableCommands=[{"name": n, "description": "Does."} for n in names])


def models(*ids):
    return ask("session/new", {"sessionId": "s", "models": {"availableModels": [{"modelId": id} for id in ids]}})


def plan(status):
    return update("plan", entries=[{"content": "Check", "priority": "high", "status": status}])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (live(READ, WRITE), live(READ, shown("call_write", content=None)), "write: the diff is gone"),
        (
            live(READ, WRITE),
            live(shown("call_read", locations=None), shown("call_write", locations=None)),
            "read and write: the locations are gone",
        ),
        (live(READ, WRITE), live(shown("call_read", kind="other"), WRITE), "read: the kind changed"),
        (live(commands("a", "b", "c")), live(commands("b")), "commands: `a` and `c` are gone"),
        (models("a"), models("a", "b", "c"), "models > availableModels: `b` and `c` are new"),
        (live(commands("a")), live(), "the commands are gone"),
        (live(plan("pending"), plan("completed")), live(plan("pending")), "plan > entries: the status changed"),
        (
            [*live(READ, WRITE), *reloaded(*REPLAY)],
            [*live(READ, WRITE), *reloaded(*REPLAY[:2], shown("call_read", content=None), *REPLAY[3:])],
            "replay > read: the output is gone",
        ),
        (
            opened(agentCapabilities={"loadSession": True}),
            opened(agentCapabilities={}),
            "handshake > agentCapabilities: `loadSession` is gone",
        ),
    ],
)
def test_a_slip_is_named_once(before, after, expected):
    assert words(of(before), of(after), ["agent/a", "agent/b"]) == [f"{expected}, in 2 scenarios"]


def test_an_agent_that_stops_asking_has_changed():
    options = [{"optionId": "yes", "kind": "allow_once", "name": "Yes"}]
    asked = ask("session/request_permission", sender="agent", toolCall={"toolCallId": "call_write"}, options=options)
    assert words(of(live(*asked, WRITE)), of(live(WRITE))) == ["write: the permission is gone, in agent/a"]


def test_another_run_on_another_machine_gives_the_same():
    def elsewhere(marker, scratch, version, noise):
        text = f"v{version} at /opt/{noise}/lib/cli.js, in {scratch}/workspace/a.txt, "
        text += f"took {len(noise)}ms on 2026-01-0{len(noise)}."
        greeting = {"protocolVersion": 1, "agentInfo": {"name": "agent", "version": version}}
        opening = [*ask("initialize", greeting), *ask("session/new", {"sessionId": "s"}, cwd=f"{scratch}/workspace")]
        records = [*opening, *live(READ, *map(says, text.partition(noise)), WRITE)[5:]]
        return of(json.loads(json.dumps(records).replace("mk0", marker)))

    one = elsewhere("mk0", "/tmp/acp-conform-aaaaaaaa/acp-bbbbbbbb", "1.2.3", "ann")
    assert one == elsewhere("mk7", "/var/folders/x/acp-conform-cccccccc/acp-dddddddd", "2.0.0-beta.1", "robert")
    assert "v<version>" not in str(one)
    assert "<folder>/cli.js, in <workspace>/a.txt" in one["turn 1"]["message"]


@pytest.mark.parametrize("random", ["abcdefgh", "abc_efgh"])
def test_a_folder_that_is_named_after_the_workspace_is_the_same_whatever_its_random_part(random):
    scratch = f"/tmp/acp-conform-{random}/acp-bbbbbbbb"
    opening = [*ask("initialize", {}), *ask("session/new", {"sessionId": "s"}, cwd=f"{scratch}/workspace")]
    said = says(f"In --{scratch[1:].replace('/', '-')}-workspace--. ")
    assert "In --<scratch>-workspace--." in of([*opening, *live(said)[5:]])["turn 1"]["message"]


def test_the_sessions_of_earlier_scenarios_are_no_change():
    late = update("session_info_update", title="Earlier")
    late["message"]["params"]["sessionId"] = "an earlier session"
    shared = [
        *live()[:3],
        late,
        *live()[3:],
        *ask("session/list", {"sessions": [{"sessionId": "another", "cwd": "/"}]}),
    ]
    assert of(shared) == of([*live(), *ask("session/list", {"sessions": []})])


def test_the_order_of_parallel_calls_is_no_change():
    assert of(live(READ, WRITE)) == of(live(WRITE, READ))


def test_the_order_of_a_commands_stdout_and_stderr_is_no_change():
    out, error = "tr00000000000d is the output.\n", "tr00000000000e is the reason.\n"
    call = model("call", id="c", name="shell", run="fail", returns=[out.split()[0]], stderr=error.split()[0])
    both, swapped, lacking = (of(live(call, says(text))) for text in (out + error, error + out, out))
    assert both == swapped != lacking


def test_a_duration_is_the_same_past_a_minute():
    assert of(live(says("It took 58s. "))) == of(live(says("It took 1m 2s. ")))


def test_a_clock_reading_of_zero_is_no_change():
    quick, slow = (of(live(shown("call_read", rawOutput={"wall_time_seconds": each}))) for each in (0, 0.1))
    assert quick == slow


@pytest.mark.parametrize("stamp", ["%Y-%m-%dT%H-%M-%S-384Z", "%Y-%m-%d", "%Y%m%d_%H%M%S"])
def test_the_time_in_a_files_name_is_masked_but_not_a_models_date(stamp):
    said = of(live(says(f"gpt-2024-08-06 wrote export-{datetime.now():{stamp}}.html ")))["turn 1"]["message"]
    assert "gpt-2024-08-06 wrote export-<date>.html" in said


@pytest.mark.parametrize(
    ("changed", "is_cancelled", "expected"),
    [
        ({"call_write": {"rawInput": None, "title": "Tool"}}, True, []),
        ({"call_write": {"rawInput": None}}, False, ["write: the arguments are gone"]),
        ({"call_read": {"rawInput": None}}, True, ["read: the arguments are gone"]),
        ({"call_write": {"status": "in_progress"}}, True, ["write: the status changed"]),
    ],
)
def test_of_the_later_calls_that_a_cancel_overtakes_only_the_status_is_kept(changed, is_cancelled, expected):
    def recorded(fields):
        calls = [shown(id, **{"status": "pending"} | fields.get(id, {})) for id in ("call_read", "call_write")]
        return of(live(*calls, *[wire("client", method="session/cancel", params={"sessionId": "s"})] * is_cancelled))

    assert words(recorded({}), recorded(changed)) == [f"{each}, in agent/a" for each in expected]


def test_asking_about_an_unknown_session_renames_nothing_else():
    turn = live(says(f"No cursor {UNKNOWN}. "))
    assert of([*turn, *ask("session/close", {}, sessionId=UNKNOWN)])["turn 1"] == of(turn)["turn 1"]


def test_a_masked_word_matches_a_stand_in():
    assert not differences({"turn 1": {"message": f"Session [{VARIES}]"}}, {"turn 1": {"message": "Session [<n>]"}})


def test_a_pattern_of_the_config_masks_more():
    history = history_of(live(says("On linux. ")))
    assert "On <masked>." in behaviour(history, StandIns(history, patterns=["linux|darwin"]))["turn 1"]["message"]


def test_a_client_is_recorded_by_what_it_sent():
    header = {"kind": "header", "side": "client"}
    cancel = {"from": "client", "message": {"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": "s"}}}
    asked = ask("fs/read_text_file", {"content": "Text"}, sender="agent")
    table = of([header, *opened(), *asked, cancel, cancel])
    assert list(table) == ["handshake", "session/new", "answer to fs/read_text_file", "session/cancel"]


@pytest.mark.parametrize(
    ("one", "other", "fits", "differs"),
    [
        ("Process abc ended", "Process def ended", "Process xyz ended", "Process abc failed"),
        ({"a": 1, "b": 2}, {"a": 1}, {"a": 1, "b": 3}, {"a": 2}),
        ([{"a": 1, "b": 1}], [{"a": 1, "b": 2}], [{"a": 1, "b": 3}], []),
    ],
)
def test_only_what_varies_between_two_recordings_is_masked(one, other, fits, differs):
    recorded = agreed({"turn 1": one}, {"turn 1": other})
    assert not differences(recorded, {"turn 1": fits})
    assert differences(recorded, {"turn 1": differs})


@pytest.mark.parametrize(
    ("recorded", "is_change"),
    [
        ("[1] `git diff HEAD` failed", False),
        ("[1] `git diff HEAD` worked", True),
        ("[1] `hg diff HEAD` failed", True),
        ("1 `git diff HEAD` failed", True),
    ],
)
def test_a_third_outcome_of_a_race_is_no_change_but_the_words_around_it_count(recorded, is_change):
    plays = [{"turn 1": f"[1] `git {words} HEAD` failed"} for words in ("diff --name-only", "log --no-decorate")]
    assert bool(differences({"turn 1": recorded}, agreed(*plays))) == is_change


def test_an_update_keeps_the_masks_of_a_race_that_it_did_not_see():
    assert with_masks_of({"a": VARIES, "b": VARIES, "c": 1}, {"a": 1, "c": 2}) == {"a": VARIES, "b": VARIES, "c": 2}


def test_a_race_that_both_recordings_lost_is_masked_if_it_showed_in_another_call():
    won, lost, seen = {"diff": "text"}, {"output": "Written"}, {"diff": VARIES, "output": VARIES}
    behaviours = [{"turn 1": {"tool calls": {"write": dict(each)}}} for each in (won, won, won, lost, seen)]
    behaviours.append({"turn 1": {"tool calls": {"read": dict(lost)}}})
    mask_rare_outcomes(behaviours)
    calls = [call for each in behaviours for call in each["turn 1"]["tool calls"].values()]
    assert calls == [won, won, won, seen, seen, lost]


def test_what_scenarios_have_in_common_is_stored_once():
    behaviours = [of(live(commands(*names))) for names in ("ab", "ab", "bc")]
    common, own = without_common(behaviours)
    assert list(common["commands"]) == ["a", "b"]
    assert [each["session state"]["commands"] for each in own[:2]] == ["as in common"] * 2
    assert [with_common(common, each) for each in own] == behaviours
