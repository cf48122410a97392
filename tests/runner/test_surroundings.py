"""What a subject can reach: its environment, its network and its disk."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import REFERENCE
from watched import Watched

PLAIN = ["--scenario", "agent/turn/plain"]
TELLS_WHAT_IT_SEES = """\
import contextlib, json, os, runpy, socket, psutil
port = int(os.environ["OPENAI_BASE_URL"].rsplit(":")[-1].removesuffix("/v1"))
harness = psutil.Process().parent().parent()
seen = {
    "env": dict(os.environ),
    "interfaces": [name for name, state in psutil.net_if_stats().items() if state.isup],
    "network": os.readlink("/proc/self/ns/net") if os.path.exists("/proc") else None,
    "user": os.getuid(),
    "port": port,
}
with contextlib.suppress(psutil.AccessDenied):
    seen["listening"] = [each.laddr for each in harness.net_connections("all") if each.status == "LISTEN"]
with open("seen.json", "w") as file:
    json.dump(seen, file)
runpy.run_module("acp_conform.mock_agents.reference", run_name="__main__")
"""
UNPRIVILEGED = ["unshare", "--user", "--map-user=1234", "--map-group=1234"]
PRIVILEGED = ["unshare", "--user", "--map-root-user", "--mount"]


def possible(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


namespaces = pytest.mark.skipif(not possible(*UNPRIVILEGED, *PRIVILEGED, "true"), reason="needs user namespaces")


def seen_by_the_agent(folder: Path, *options: str, **how):
    (folder / "agent.py").write_text(TELLS_WHAT_IT_SEES)
    run = Watched(folder, *PLAIN, *options, "--", sys.executable, "agent.py", **how)
    outcome = run.finish()
    assert (outcome.code, run.leftovers()) == (0, []), outcome
    return json.loads((folder / "seen.json").read_text())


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
    env = seen_by_the_agent(tmp_path, "--inherit-env", env={"OTHER_TOKEN": "my own"})["env"]
    assert env["OTHER_TOKEN"] == "my own"
    assert "PYTHONSAFEPATH" not in env


@namespaces
@pytest.mark.parametrize(("wrapper", "user"), [(PRIVILEGED, 0), (UNPRIVILEGED, 1234)], ids=["root", "not root"])
def test_no_network_leaves_only_loopback(tmp_path, wrapper, user):
    seen = seen_by_the_agent(tmp_path, "--no-network", wrapper=wrapper)
    assert (seen["interfaces"], seen["user"]) == (["lo"], user)
    assert seen["network"] != os.readlink("/proc/self/ns/net")


PLUGIN_SUITE = """
import json, os, pathlib, pytest

def cut_off():
    seen = json.loads(pathlib.Path("seen.json").read_text())
    return seen["interfaces"] == ["lo"] and seen["network"] != os.readlink("/proc/thread-self/ns/net")

@pytest.mark.acp(scenario=["agent/turn/plain"])
def test_scenario(acp_subject, acp_scenario):
    assert cut_off(), "in the warm-up"
    acp_subject.run(acp_scenario)
    assert cut_off()

def test_steps(acp_agent):
    acp_agent.prompt(["text"])
    acp_agent.end_of_turn()
    assert cut_off()
"""


@namespaces
@pytest.mark.slow
def test_the_plugin_takes_no_network_from_what_init_wrote(conform, tmp_path):
    (tmp_path / "agent.py").write_text(TELLS_WHAT_IT_SEES)
    (tmp_path / "test_mine.py").write_text(PLUGIN_SUITE)
    assert conform("init", "--no-network", "--", sys.executable, "agent.py").code == 0
    command = [*PRIVILEGED, sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "2 passed" in done.stdout, done.stdout


@namespaces
def test_no_network_is_refused_where_there_are_no_namespaces(tmp_path):
    limit = 'echo 0 > /proc/sys/user/max_net_namespaces && exec "$@"'  # of the test's own user namespace
    run = Watched(tmp_path, *REFERENCE, "--no-network", wrapper=[*PRIVILEGED, "--net", "sh", "-c", limit, "sh"])
    outcome = run.finish()
    assert outcome.code == 2
    assert "--no-network needs a network namespace" in outcome.stderr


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
