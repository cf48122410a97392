"""What a subject can reach: its environment, its network and its disk."""

import os
import sys
from pathlib import Path

import pytest

from acp_conform.config import Settings
from acp_conform.drivers.environment import surround
from acp_conform.drivers.scratch import short_link
from acp_conform.drivers.target import Target
from acp_conform.profiles import AgentProfile
from support import REFERENCE
from surroundings import PLAIN, PRIVILEGED, WANDERING, namespaces, seen_by_the_agent
from watched import Watched


def test_the_subject_gets_a_scratch_home_and_none_of_the_users_keys(tmp_path):
    mine = {"OPENAI_API_KEY": "my own", "OTHER_TOKEN": "my own", "WANTED": "passed on"}
    seen = seen_by_the_agent(tmp_path, "--env", "WANTED", "--env", "WHERE={home}/x", env=mine)
    env = seen["env"]
    assert "my own" not in env.values()
    assert (env["WANTED"], env["WHERE"]) == ("passed on", f"{env['HOME']}/x")
    assert Path(env["XDG_CONFIG_HOME"]).parent == Path(env["HOME"])
    assert Path(env["HOME"]).is_relative_to(tmp_path.resolve())
    assert seen["listening"] == [["127.0.0.1", seen["port"]]]


def test_inherit_env_opts_out_of_the_allow_list(tmp_path):
    mine = {"OTHER_TOKEN": "my own", "XDG_RUNTIME_DIR": "/run/mine", "TMUX": "/tmp/mine,1,0"}
    env = seen_by_the_agent(tmp_path, "--inherit-env", env=mine)["env"]
    assert "TMUX" not in env
    assert env["XDG_RUNTIME_DIR"] != "/run/mine"
    assert env["OTHER_TOKEN"] == "my own"
    assert "PYTHONSAFEPATH" not in env


def test_subjects_share_no_folder_for_sockets(tmp_path):
    target = Target(AgentProfile(), Settings(), None, scratch=tmp_path)
    with short_link(tmp_path), surround(target) as one, surround(target) as other:
        for name in ("XDG_RUNTIME_DIR", "TMUX_TMPDIR", "TMPDIR"):
            assert one.environment()[name] != other.environment()[name]
        sockets = Path(one.environment()["TMUX_TMPDIR"])
        assert sockets.stat().st_mode & 0o777 == 0o700
        assert len(str(sockets.resolve() / "tmux-100000/default")) < 100
    assert not sockets.exists()


def test_what_a_scripted_call_leaves_in_the_start_folder_is_removed(conform, tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "mk00000000.txt").write_text("the user's")
    (tmp_path / "mine.yaml").write_text("steps: [{prompt: {model: [{write: relative}]}}, {wait: turn_end}]")
    chosen = ["--scenario", tmp_path / "mine.yaml", "--traces", tmp_path / "traces", "--all-traces"]
    outcome = conform("run", *chosen, *WANDERING, "ignores-cwd", cwd=folder)
    assert f"writing {folder}/mk" in next(tmp_path.glob("traces/*.jsonl")).read_text(), outcome
    assert [path.read_text() for path in folder.glob("*.txt")] == ["the user's"]


def test_a_tmpdir_that_would_need_quoting_does_no_harm(conform, tmp_path):
    (odd := tmp_path / """it's "odd" (very)""").mkdir()
    outcome = conform("run", "--profile", "reference-client", "--scenario", "client/plain", env={"TMPDIR": str(odd)})
    assert outcome.code == 0, outcome


@namespaces
@pytest.mark.parametrize("filler", ["true", 'cat /dev/zero > "$HOME/filler"'], ids=["before", "by the subject"])
def test_a_full_scratch_disk_is_not_blamed_on_the_subject(tmp_path, filler):
    mount = f'mount -t tmpfs -o size={"64k" if filler == "true" else "4m"} none "$TMPDIR" && exec "$@"'
    agent = ["sh", "-c", f'{filler}; exec "$0" -m acp_conform.mock_agents.reference', sys.executable]
    outcome = Watched(
        tmp_path, *PLAIN, "--timeout", "5", "--", *agent, wrapper=[*PRIVILEGED, "sh", "-c", mount, "sh"]
    ).finish()
    assert (outcome.code, outcome.data["results"]) == (2, [])
    assert "is full" in outcome.stderr
    assert "Traceback" not in outcome.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_an_output_that_cannot_be_written_does_not_cost_the_others(tmp_path):
    wrapper = ["sh", "-c", 'exec "$@" > /dev/full', "sh"]
    outcome = Watched(tmp_path, *PLAIN, *REFERENCE, "--junit", "/dev/full", wrapper=wrapper).finish()
    assert outcome.code == 2
    assert "the standard output cannot be written: No space left" in outcome.stderr
    assert "/dev/full: cannot be written: No space left" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert len(outcome.data["results"]) == 1
