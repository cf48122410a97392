"""`acp-conform model` and `acp-conform agent`, as real processes."""

import contextlib
import json
import re
import subprocess
import urllib.request

import psutil
import pytest
from mocks.conftest import Peer
from provider.dialect_sdks import HI, IN_ONE_WORKER, Anthropic, Chat, Gemini, Responses

import support
from acp_conform.drivers.process import is_alive

SCRIPT = """
turns:
  - {when: break, model: [{http_error: 400, message: Broken.}]}
  - model: [[{call: {name: bash, arguments: {command: ls}}}], [{text: Listed $5.}]]
"""


@contextlib.contextmanager
def running(*arguments, cwd, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*support.COMMAND, *arguments], cwd=cwd, env=support.environment(env), **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def address(process):
    return re.search(r"http://127.0.0.1:\d+", process.stdout.readline().decode())[0]


def chat(url, messages):
    body = json.dumps({"model": "m", "messages": messages}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/v1/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]


@IN_ONE_WORKER
def test_each_official_sdk_holds_a_tool_conversation(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "s.yaml").write_text("turns: [{when: hi, model: [[{call: {name: bash}}], [text]]}]")
    with running("model", "s.yaml", cwd=tmp_path) as process:
        url = address(process)
        for kind in (Chat, Responses, Anthropic, Gemini):
            with (sdk := kind(url)).client:
                sdk.converse()
        chat(url, [*HI, {"role": "tool", "tool_call_id": "nobody", "content": "out"}])
        assert "(orphan-result)" in process.stderr.readline().decode(), "and no SDK's request was refusable"


def test_a_script_is_played_in_order_and_by_its_words_and_then_there_are_default_replies(tmp_path):
    (tmp_path / "s.yaml").write_text(SCRIPT)
    with running("model", "s.yaml", cwd=tmp_path) as process:
        url = address(process)
        with pytest.raises(urllib.error.HTTPError, match="400") as refused:
            chat(url, [{"role": "user", "content": "Now break."}])
        refused.value.close()
        called = chat(url, HI)
        [call] = called["tool_calls"]
        said = [*HI, called, {"role": "tool", "tool_call_id": call["id"], "content": "out"}]
        assert (reply := chat(url, said))["content"] == "Listed $5."
        assert chat(url, [*said, reply, *HI])["content"] == "This is the scripted model."


def test_a_bad_script_is_named(tmp_path, conform):
    (tmp_path / "s.yaml").write_text("turns:\n  - model: [txet]")
    done = conform("model", "s.yaml")
    assert (done.code, "s.yaml:2" in done.stderr, "did you mean 'text'" in done.stderr) == (2, True, True), done


def test_an_agent_runs_a_tool_is_recorded_and_leaves_nothing_when_it_is_killed(tmp_path, invoke):
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ("agent", "--profile", "reference", "--trace", "t.jsonl")
    with running(*arguments, cwd=tmp_path, TMPDIR=str(scratch), OPENAI_BASE_URL="http://paid.invalid") as process:
        peer = Peer(process)
        id = peer.prompt(peer.session(), "Please use a tool.")
        asked = peer.until(lambda message: message.get("method") == "session/request_permission")
        peer.send(
            id=asked["id"],
            result={"outcome": {"outcome": "selected", "optionId": asked["params"]["options"][0]["optionId"]}},
        )
        assert peer.answer_to(id)["result"]["stopReason"] == "end_turn"
        assert "Hello from the scripted model\\n" in json.dumps(peer.heard)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert process.stderr.read() == b""  # it ends when the last of them has
    assert not list(filter(is_alive, psutil.wait_procs(family, 2)[1]))
    assert not list(scratch.iterdir())
    assert "tool.finalized" in invoke("check", "t.jsonl", "--side", "agent").rules("pass")
