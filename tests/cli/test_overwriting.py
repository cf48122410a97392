"""No output replaces a file of the user's, and what a run saves stays out of git."""

import json
import os
import shutil
import subprocess
import sys
import threading

import pytest

import support
from acp_conform.cli import outputs
from acp_conform.results import baseline
from acp_conform.trace.folder import reserve
from tests.reports.samples import check, one, result, run, save

STORED = support.ROOT / "tests/compatibility"
TRACE = STORED / "0.1.0/agent-trace.jsonl"
KINDS = ("json", "junit", "html", "markdown")
THEIRS = {
    "an agent": b"#!/bin/sh\ntouch started\n",
    "a binary": b"\x7fELF\xff\xfe\x00",
    "a log": TRACE.read_bytes(),
    "a JSON list": b"[1]",
    "a package.json": b'{"name": "acp-conform", "format": 1}',
    "another JUnit report": b'<?xml version="1.0"?>\n<testsuites name="pytest tests"/>',
    "a page": b"<!doctype html>\n<title>Mine: ACP conformance</title>",
    "a README that quotes a report": b"# Mine\n\n" + outputs.render("markdown", one("passed")).encode(),
    "a report with notes": outputs.render("markdown", one("passed")).encode() + b"\nMy notes.\n",
}


@pytest.mark.parametrize("theirs", THEIRS)
def test_no_report_or_baseline_replaces_a_users_file(invoke, tmp_path, theirs):
    save(tmp_path / "r.json", one("passed"))
    (tmp_path / "index.html").write_bytes(THEIRS[theirs])
    (tmp_path / "link").symlink_to("index.html")
    commands = [[command, f"--{kind}", "link", "r.json"] for kind in KINDS for command in ("check", "report")]
    commands += [["report", "--matrix", ".", "r.json"], ["report", "--matrix", "site", "--markdown", "link", "r.json"]]
    commands += [["report", "--finding", "stop.cancelled", "--markdown", "link", "r.json"]]
    commands += [[command, "--json", "link", "./link"] for command in ("run", "explore")]
    for command in commands:
        outcome = invoke(*command)
        assert (outcome.code, "would overwrite" in outcome.stderr) == (2, True), (command, outcome)
    assert invoke("report", "--baseline", "link", "--update-baseline", "r.json").code == 2
    assert (tmp_path / "index.html").read_bytes() == THEIRS[theirs]
    assert {path.name for path in tmp_path.iterdir()} == {"r.json", "index.html", "link"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_replaces_an_empty_file_or_its_own_kind_and_no_other(invoke, tmp_path, kind):
    save(tmp_path / "r.json", one("violated"))
    (tmp_path / "out").touch()
    assert [invoke("report", "r.json", f"--{kind}", "out").code for _ in range(2)] == [1, 1]
    assert {invoke("report", "r.json", f"--{other}", "out").code for other in KINDS if other != kind} == {2}


def test_a_matrix_a_bug_report_and_a_baseline_are_written_again(invoke, tmp_path):
    save(tmp_path / "nights/1.json", one("passed"))
    save(tmp_path / "nights/2.json", run(result("agent/a", check()), day=2))
    (tmp_path / "known.txt").touch()
    for options in (
        ["nights", "--matrix", "site", "--markdown", "table.md"],
        ["nights/2.json", "--finding", "stop.cancelled", "--markdown", "bug.md"],
        ["nights/2.json", "--baseline", "known.txt", "--update-baseline"],
    ):
        assert [invoke("report", *options).code for _ in range(2)] == [0, 0], options


def test_a_report_on_stdout_is_added_to_the_log_that_the_shell_opened(tmp_path):
    save(tmp_path / "r.json", one("passed"))
    (log := tmp_path / "build.log").write_text("Built.\n")
    with log.open("a") as stream:
        command = [*support.COMMAND, "report", "r.json", "--json", "/dev/stdout", "--junit", os.devnull]
        subprocess.run(command, cwd=tmp_path, stdout=stream, check=True)
    assert json.loads(log.read_text().removeprefix("Built.\n"))["exit_code"] == 0
    assert log.read_text().startswith("Built.\n")


@pytest.mark.parametrize("command", [["mock", "ignore-cancel", "--trace=mine"], ["record", "--trace=mine", "true"]])
def test_a_recording_is_not_added_to_a_users_file(conform, tmp_path, command):
    (tmp_path / "mine").write_text('{"level": "info"}\n')
    assert (conform(*command).code, (tmp_path / "mine").read_text()) == (2, '{"level": "info"}\n')


def test_the_action_deletes_no_file_of_the_users(tmp_path):
    (tmp_path / "junit.xml").write_bytes(THEIRS["another JUnit report"])
    inputs = {"fail": "false", "output-directory": ".", "working-directory": ".", "profile": "reference"}
    env = support.environment({"ACP_CONFORM_INPUTS": json.dumps(inputs), "GITHUB_OUTPUT": os.devnull})
    done = subprocess.run([sys.executable, support.ROOT / "tools/action.py"], cwd=tmp_path, env=env)
    assert (done.returncode, (tmp_path / "junit.xml").read_bytes()) == (2, THEIRS["another JUnit report"])


def test_runs_that_update_one_baseline_at_once_lose_nothing(tmp_path):
    names = ["agent/cancel/mid-stream", "agent/cancel/during-tool", "agent/turn/plain", "agent/turn/tool"]
    together = threading.Barrier(len(names))

    def update(name):
        together.wait()
        outputs.use_baseline(run(result(name, check()), selection=[name]), tmp_path / "known.txt", updating=True)

    threads = [threading.Thread(target=update, args=[name]) for name in names]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    [listed] = baseline.load(tmp_path / "known.txt").entries.values()
    assert [name for name in names if name not in listed] == []
    assert [path.name for path in tmp_path.iterdir()] == ["known.txt"]


@pytest.fixture
def untracked(tmp_path, monkeypatch):
    """Gives what `git status` shows in a new repository, which is the working directory."""
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)
    return lambda: set(subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True).split())


def test_a_failing_run_leaves_git_status_as_it_was(conform, untracked, tmp_path):
    assert conform("run", "--scenario", "agent/turn/no-usage", *support.faults("zero-usage")).code == 1
    assert (untracked(), len(list(tmp_path.glob("acp-conform-traces/*.jsonl")))) == (set(), 1)


def test_a_traces_folder_hides_its_traces_and_nothing_else(untracked, tmp_path):
    (folder := tmp_path / "old").mkdir()
    shutil.copy(TRACE, folder / "earlier.jsonl")
    reserve(folder, "a")
    for name in ("mine.jsonl", "found.yaml"):
        (folder / name).write_text("{}\n")
    reserve(folder, "mine")
    assert untracked() == {"old/mine.jsonl", "old/found.yaml"}


@pytest.mark.parametrize("theirs", ["a.jsonl", "logs/a.jsonl", "logs/.gitignore", "logs/a.png"])
def test_a_users_folder_gets_no_gitignore_and_loses_no_file(untracked, tmp_path, theirs):
    (path := tmp_path / theirs).parent.mkdir(exist_ok=True)
    path.write_text("mine\n")
    saved = reserve(path.parent, "a", replace=True, screenshot=True)
    assert (path.read_text(), saved.with_suffix(".png").exists()) == ("mine\n", False)
    assert untracked() == {theirs, str(saved.relative_to(tmp_path))}
