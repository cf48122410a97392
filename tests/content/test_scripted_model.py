"""What the scripted model sends, and what the trace keeps of what it was sent."""

import json
from types import SimpleNamespace

import pytest
from playing import play

from acp_conform.drivers.agent.steps import prompt
from acp_conform.drivers.agent.tool_calls.file_tools import Change, FileCalls, arguments_for, simple_arguments
from acp_conform.drivers.agent.tool_calls.shell import Shell, find_tool
from acp_conform.drivers.agent.tool_calls.writer import mcp_call
from acp_conform.history.provider import RequestParts
from acp_conform.profiles import AgentProfile
from acp_conform.provider import keeping, script
from acp_conform.provider.api import Message, ModelRequest, Tool
from acp_conform.scenario.base import BadStep
from acp_conform.scenario.model_items import OwnCommand, Run, Write, read_round
from acp_conform.trace.records import ModelAsked


def tool(name, *fields, **typed):
    return Tool(name, {"properties": {field: {"type": "string"} for field in fields} | typed})


def test_a_part_is_stored_once_and_each_request_comes_back_whole():
    first = ModelRequest("m", True, "Be good.", (Message("user", "One."),), (tool("shell"),))
    second = ModelRequest("n", True, "Be good.", (*first.messages, Message("assistant", "Two.")), first.tools)
    before = keeping.keep(first, [])
    after = keeping.keep(second, [ModelAsked("chat", True, [], None, stored=before)])
    assert list(after.parts.values()) == [{"role": "assistant", "text": "Two."}]
    assert RequestParts().whole(after) is None
    parts = RequestParts()
    parts.whole(before)
    sent = parts.whole(after)
    assert (sent.model, sent.tools, sent.text) == ("n", ["shell"], "Be good.\nOne.\nTwo.")


def test_an_mcp_tool_that_is_loaded_on_demand_is_searched_for_and_then_called_by_name():
    tools = [tool("tool_search", "query"), tool("tool_call", "name", arguments={"type": "object"})]
    call, record = mcp_call(tools, "c", "Nothing matches conformance check.")
    assert (call.name, record.returns) == ("tool_search", None)
    call, record = mcp_call(tools, "c", '{"name":"mcp__conformance__check"}')
    assert (call.name, call.arguments["name"], record.mcp) == ("tool_call", "mcp__conformance__check", True)


def test_a_long_text_keeps_its_ends_and_its_markers_and_no_half_word():
    short = keeping.shorten("head secret-one " + "word " * 99 + "mk0000000a " + "word " * 99 + "secret-two tail", 20)
    assert short == "head\n[1024 characters left out of the trace mk0000000a]\ntail"


def test_requests_are_no_longer_kept_when_the_trace_has_no_room(monkeypatch):
    monkeypatch.setattr(keeping, "ROOM", 10)
    assert keeping.keep(ModelRequest("m", True, "Far more than ten characters.", ()), []) is None


@pytest.mark.parametrize(("field", "value"), [("commands", ["ls -l"]), ("command", ["sh", "-c", "ls -l"])])
def test_a_list_holds_whole_commands_or_the_words_of_one(field, value, tmp_path):
    offered = [tool("run_commands", **{field: {"type": "array"}})]
    shell = Shell(find_tool(offered, None), AgentProfile(), None)
    call, _ = shell.call("turn", Run(kind=OwnCommand("ls -l")), "c", offered, tmp_path)
    assert call.arguments == {field: value}


@pytest.mark.parametrize(
    ("offered", "arguments"),
    [
        (
            tool("Edit", "file_path", "old_string", "new_string"),
            {"file_path": "f", "old_string": "a", "new_string": "b"},
        ),
        (
            tool("edit", "path", edits={"items": {"properties": {"oldText": {}, "newText": {}}}}),
            {"path": "f", "edits": [{"oldText": "a", "newText": "b"}]},
        ),
        (
            tool("str_replace_editor", "command", "path", "old_str", "new_str", "file_text"),
            {"path": "f", "command": "str_replace", "old_str": "a", "new_str": "b"},
        ),
        (tool("apply_patch", "input"), {"input": "*** Begin Patch\n*** Update File: f\n@@\n-a\n+b\n*** End Patch\n"}),
        (tool("apply_patch", "type", "path", "diff"), {"type": "update_file", "path": "f", "diff": "@@\n-a\n+b\n"}),
        (tool("NotebookEdit", "path", "new_source"), None),
    ],
)
def test_an_edit_is_worded_for_each_kind_of_tool(offered, arguments):
    change = Change("edit", "f", "a", "b")
    assert arguments_for(offered, change, AgentProfile()) == arguments


@pytest.mark.parametrize(("name", "arguments"), [("create", {"path": "f", "file_text": "b"}), ("note_create", None)])
def test_a_tool_that_is_only_named_create_writes_files(name, arguments):
    assert simple_arguments(tool(name, "path", "file_text"), Change("write", "f", new="b"), AgentProfile()) == arguments


@pytest.mark.parametrize(("required", "reads"), [([], True), (["file_path"], True), (["name"], False)])
def test_a_viewer_whose_path_is_only_an_extra_is_no_file_reader(required, reads):
    viewer = Tool("skill_view", {"properties": {"name": {}, "file_path": {}}, "required": required})
    assert bool(simple_arguments(viewer, Change("read", "f"), AgentProfile())) == reads


@pytest.mark.parametrize(("name", "exists"), [("create", False), ("write", True)])
def test_a_tool_that_only_creates_is_given_a_free_path(name, exists, tmp_path):
    (file := tmp_path / "hook").touch()
    calls = FileCalls(SimpleNamespace(folder=tmp_path, file=lambda action, where: (file, "text")), AgentProfile())
    assert calls.calls([tool(name, "path", "file_text")], Write(place="hook"), "c")
    assert file.exists() == exists


@pytest.mark.parametrize("place", ["inside", "outside", "hook"])
def test_a_watched_file_is_written_with_a_patch_tool_if_there_is_no_other(place, tmp_path):
    calls = FileCalls(
        SimpleNamespace(folder=tmp_path, file=lambda action, where: (tmp_path / where, "text")), AgentProfile()
    )
    tools = [tool("apply_patch", "input"), tool("write", "path", "content")]
    chosen = [call.name for offered in (tools, tools[:1]) for call, _ in calls.calls(offered, Write(place=place), "c")]
    assert chosen == ["write", "apply_patch"]


@pytest.mark.parametrize("tables", [[{"text": "", "message": "No."}], [{"empty": True}, {"text": ""}]])
def test_a_round_that_cannot_be_played_is_refused(tables):
    with pytest.raises(BadStep):
        read_round(tables)


def played(model, folder, **options):
    """The lines of the trace of one turn on the reference agent."""
    file = folder / "own.yaml"
    file.write_text(json.dumps({"title": "Own", "steps": [{"prompt": {"model": model}}, {"wait": "turn_end"}]}))
    play(str(file), folder=folder, all_traces=True, **options)
    (trace,) = folder.rglob("*.jsonl")
    return [json.loads(line) for line in trace.read_text().splitlines()]


def test_a_user_scripts_a_command_a_call_and_the_words_of_a_failure(tmp_path):
    calls = [{"run": {"command": "echo $((6 * 7))x"}}, {"call": {"name": "update_plan", "arguments": {"step": "Rest"}}}]
    lines = played([calls, [{"http_error": 400, "message": "Out of credit."}]], tmp_path)
    wire = json.dumps([line for line in lines if line.get("from") == "agent"])
    assert [words for words in ("42x", '"content": "Rest"', "Out of credit.") if words not in wire] == []


def test_long_retries_are_ended_with_an_error_that_is_not_retried(tmp_path, monkeypatch):
    monkeypatch.setattr(prompt, "Script", lambda *given, retry_patience: script.Script(*given, retry_patience=0))
    done = [line for line in played([{"http_error": 500}], tmp_path) if line.get("event") == "done"]
    assert [(line["status"], line.get("ends_retries")) for line in done] == [(500, None), (500, None), (400, True)]
