"""`acp-conform mock`, on its own."""

import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest

import support
from acp_conform.history import fold
from acp_conform.mock_agents.player.script import STEPS, built_in, load
from acp_conform.rules.client.evidence import CROSSING
from acp_conform.trace import io as trace_io
from acp_conform.trace.records import MockEvent, MockNote, Probe
from tracing import history_of

SCRIPTS = [name for name, path in built_in().items() if path.suffix == ".yaml"]
NEVER_END = ("ignore-cancel", "permission-during-stop", "replace-after-ignored-cancel", "stale-output", "stubborn")


def mentions(word):
    return lambda message: word in json.dumps(message)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", SCRIPTS)
def test_every_message_is_valid(start_in_process, name, version):
    """The turn is cancelled, every request is answered, and a second prompt follows."""
    mock = start_in_process(name)

    def serve(until):
        def look(message):
            if "id" in message and "method" in message:
                mock.send(id=message["id"], result={"outcome": {"outcome": "cancelled"}})
            return until(message)

        return mock.until(look)

    session = mock.session(version, login=name == "login")
    mock.prompt(session)
    serve(mentions("agent_message_chunk"))
    if name not in ("crash", "no-capabilities", "replayed-history"):
        mock.cancel(session)
    if name == "lost-answer":
        serve(lambda _: False)
    if name == "permission-during-stop":
        serve(mentions("request_permission"))
    if name in NEVER_END:
        mock.prompt(session)
    serve(lambda message: mentions("stopReason")(message) or mentions('"idle"')(message) or "error" in message)
    history = history_of(list(mock.wire.lines))
    assert history.turns[0].updates
    assert history.protocol == version
    flaws = [flaw for flaw in history.flaws if flaw.sender == "agent"]
    assert len(flaws) == ((name, version) == ("unknown-kinds", 1)), flaws  # that schema allows no unknown type


@pytest.mark.parametrize("scratch", [None, "elsewhere", "link"])
def test_it_touches_nothing_outside_the_scratch_workspace(start, tmp_path, scratch):
    project, folder = tmp_path / "project", tmp_path / "scratch"
    project.mkdir()
    folder.mkdir()
    (folder / "link").symlink_to(project)
    mock = start("mock", "workspace", *(["--set", f"workspace={folder}"] if scratch else []))
    offers = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True}
    mock.call("initialize", protocolVersion=1, clientCapabilities=offers)
    made = mock.call("session/new", cwd=str(folder / "link" if scratch == "link" else project), mcpServers=[])
    assert mock.answer_to(mock.prompt(made["result"]["sessionId"]))["result"] == {"stopReason": "end_turn"}
    assert {message.get("method") for message in mock.heard} == {None, "session/update"}
    assert not list(project.iterdir())


def test_sessions_are_served_side_by_side_and_the_barrier_is_answered(start):
    mock = start("mock", "cooperative")
    first, second = mock.session(), mock.session()
    turns = mock.prompt(first), mock.prompt(second)
    mock.cancel(second)
    assert mock.answer_to(turns[1])["result"] == {"stopReason": "cancelled"}
    assert mock.call("_anything")["error"]["code"] == -32601
    assert not [message for message in mock.heard if message.get("id") == turns[0]]
    assert mock.answer_to(mock.prompt(second))["result"] == {"stopReason": "end_turn"}


def test_a_new_process_loads_the_session_and_plays_the_turn_that_the_prompt_names(start, tmp_path):
    old, new = (start("mock", "stale-output", "--trace", tmp_path / "trace.jsonl") for _ in range(2))
    session = old.session()
    abandoned = old.prompt(session)
    old.cancel(session)
    old.call("_barrier")
    new.call("initialize", protocolVersion=1)
    assert "result" in new.call("session/load", sessionId=session, cwd="/", mcpServers=[])
    new.prompt(session, "turn2")
    assert new.until(mentions("new task"))
    assert old.answer_to(abandoned)["result"] == {"stopReason": "end_turn"}
    history = fold(trace_io.read(tmp_path / "trace.jsonl", print))
    assert len(history.connections) == 2
    assert "stale" in [note.event for note in history.records(MockNote)]


def test_loading_replays_the_conversation(start):
    mock = start("mock", "plain")
    session = mock.session()
    mock.answer_to(mock.prompt(session, "a question"))
    mock.heard.clear()
    mock.call("session/load", sessionId=session, cwd="/", mcpServers=[])
    kinds = [message["params"]["update"]["sessionUpdate"] for message in mock.heard[:-1]]
    assert kinds == ["user_message_chunk", "agent_message_chunk"]


@pytest.mark.parametrize(("how", "code"), [(0, 0), (1, 1), ("stdout", None)])
def test_a_setting_chooses_how_it_goes_away(start, how, code):
    mock = start("mock", "cancel-then-disconnect", "--set", f"how={how}", "--set", "delay=0")
    turn = mock.prompt(session := mock.session())
    mock.cancel(session)
    assert mock.answer_to(turn) is None
    assert (mock.process.poll() if code is None else mock.process.wait()) == code


def test_a_cancel_just_before_sigterm_is_recorded(start, tmp_path):
    mock = start("mock", "ignore-cancel", "--trace", tmp_path / "trace.jsonl")
    mock.prompt(session := mock.session())
    mock.until(mentions("tool_call"))
    mock.process.send_signal(signal.SIGSTOP)
    mock.cancel(session)
    mock.process.terminate()
    mock.process.send_signal(signal.SIGCONT)
    assert mock.process.wait() == 128 + signal.SIGTERM
    assert fold(trace_io.read(tmp_path / "trace.jsonl", print)).turns[0].cancel


def test_bad_messages_get_errors_and_it_carries_on(start):
    mock = start("mock", "plain")
    mock.process.stdin.write(b"{not json\n[]\n")
    assert mock.call("session/prompt", sessionId="unknown", prompt=[])["error"]["code"] == -32002
    assert [message["error"]["code"] for message in mock.heard[:2]] == [-32700, -32600]
    assert mock.session()


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (
            "turns:\n  - - say: hi\n    - wiat: cancel\n",
            ":3: turns[0][1]: there is no step 'wiat'; did you mean 'wait'",
        ),
        ("turns:\n  - - sleep: soon\n", ":2: turns[0][0].sleep: expected a number of seconds"),
        ("turns:\n  - - tool: {title: x}\n", ":2: turns[0][0].tool: the key 'id' is missing"),
        ("turns: []\ngreeting: [3]\n", ":2: greeting[0]: expected a table"),
        ("turns: [\n", ":2: not valid YAML"),
        ("format: 2\nturns: []\n", "upgrade acp-conform"),
    ],
)
def test_a_bad_script_is_named_by_file_and_line(conform, tmp_path, script, complaint):
    (tmp_path / "own.yaml").write_text(script)
    outcome = conform("mock", "own.yaml")
    assert outcome.code == 2
    assert "own.yaml" in outcome.stderr
    assert complaint in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"), [(["ignore-cancle"], "'ignore-cancel'"), (["late-end-turn", "--set", "dealy=1"], "'delay'")]
)
def test_a_misspelt_name_gets_a_suggestion(conform, arguments, hint):
    outcome = conform("mock", *arguments)
    assert outcome.code == 2
    assert f"did you mean {hint}" in outcome.stderr


def test_a_mock_starts_without_the_heavy_imports():
    python, *rest = support.COMMAND
    done = subprocess.run([python, "-X", "importtime", *rest, "mock", "plain"], input=b"", capture_output=True)
    imported = {line.rpartition(b"|")[2].strip().decode() for line in done.stderr.splitlines()}
    assert "yaml" in imported
    assert not imported & {"pytest", "jsonschema", "jsonschema_rs", "anyio", "click", "acp_conform.rules"}


def test_judged_as_an_agent_a_mock_draws_its_finding(conform):
    def run(name):
        stop_wait = 1 if name == "ignore-cancel" else 20
        options = ["--no-model", "--stop-wait", stop_wait, "--scenario", "agent/cancel/mid-stream"]
        return conform("run", *options, "--", *support.COMMAND, "mock", name)

    rules = {"ignore-cancel": "cancel.timely", "late-end-turn": "stop.cancelled"}
    rules["cancel-then-disconnect"] = "stop.cancelled"
    with ThreadPoolExecutor() as pool:  # each warm-up waits in vain for the turn's end
        for rule, outcome in zip(rules.values(), pool.map(run, rules), strict=True):
            assert outcome.findings == {rule}, outcome


def test_the_manual_names_every_mock_and_step():
    manual = (support.ROOT / "docs/reference/mocks.md").read_text(encoding="utf-8")
    assert not [name for name in (*SCRIPTS, *STEPS) if f"`{name}`" not in manual]


def test_the_manual_lists_exactly_the_declared_notes_and_probes():
    section = (support.ROOT / "docs/reference/mocks.md").read_text(encoding="utf-8").partition("\n## Notes\n")[2]
    listed = re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)
    assert sorted(listed) == sorted([*get_args(MockEvent), *get_args(Probe)])


def test_the_built_in_scripts_note_only_declared_events():
    def noted(steps):
        for name, fields in steps:
            yield from [fields["event"]] if name == "note" else noted(fields.get("steps", ()))

    events = {event for name in SCRIPTS for steps in load(name, {}).turns for event in noted(steps)}
    assert "plan" in events
    assert events <= set(get_args(MockEvent))


def test_a_users_script_may_note_any_event(start, tmp_path):
    (tmp_path / "own.yaml").write_text("turns:\n  - - note: {event: my-own, markers: [word]}\n")
    mock = start("mock", tmp_path / "own.yaml", "--trace", tmp_path / "trace.jsonl")
    mock.answer_to(mock.prompt(mock.session()))
    note = fold(trace_io.read(tmp_path / "trace.jsonl", print)).records(MockNote)[-1]
    assert (note.event, note.markers) == ("my-own", ["word"])


@pytest.mark.slow
def test_the_tour_gives_the_failures_of_a_client_that_follows_its_replies(start, conform, tmp_path):
    """This client answers no permission request, and prompts again while its cancelled turn is open."""
    mock = start("mock", "tour", "--trace", tmp_path / "tour.jsonl")
    session, text = mock.session(), "hello"
    for _ in range(5):
        turn = mock.prompt(session, text)
        reply = mock.until(mentions("send: "))["params"]["update"]["content"]["text"]
        if "open permission" in reply:
            mock.until(mentions("request_permission"))
            time.sleep(CROSSING)
        if "Press stop" in reply:
            mock.cancel(session)
        if "ignored stop" in reply:
            mock.until(mentions("request_permission"))
        else:
            mock.answer_to(turn)
        text = re.search(r"send: (\w+)", reply)[1]
    mock.prompt(session, text)
    mock.until(mentions("ends the tour"))
    mock.cancel(session)
    mock.process.wait()
    outcome = conform("check", "tour.jsonl")
    assert outcome.rules("fail") >= {"client.no-overlap", "client.permission-cancelled"}
    assert not outcome.rules("inconclusive")
    listed = set(re.findall(r"client\.(\S+) was not exercised. The recording holds nothing", outcome.stderr))
    assert listed == {"late-output", "error-shown", "confirms-cancel", "no-stale-output", "reports-disconnect"}


def test_a_tour_that_is_broken_off_does_not_pass(start, conform, tmp_path):
    mock = start("mock", "tour", "--trace", tmp_path / "tour.jsonl")
    mock.answer_to(mock.prompt(mock.session(), "hello"))
    outcome = conform("check", "tour.jsonl")
    assert outcome.code == 3
    assert outcome.rules("inconclusive") >= {"client.late-permission", "client.reports-disconnect"}
    assert "In step 4, press stop" in outcome.stdout


def test_a_script_that_exercises_no_known_rule_is_told_so(start, conform, tmp_path):
    (tmp_path / "mine.yaml").write_text("turns: [[{exercises: client.late-ouput}, {say: hello}]]")
    mock = start("mock", tmp_path / "mine.yaml", "--trace", tmp_path / "mine.jsonl")
    mock.answer_to(mock.prompt(mock.session(), "hello"))
    assert "client.late-output" in conform("check", "mine.jsonl").stderr
