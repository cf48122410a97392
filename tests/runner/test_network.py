"""By default no real service is reached, and what a real model asks for is not approved."""

import os
import subprocess
import sys

import pytest

from acp_conform import config
from support import REFERENCE, environment
from surroundings import PLAIN, PRIVILEGED, TELLS_WHAT_IT_SEES, UNPRIVILEGED, WANDERING, namespaces, seen_by_the_agent
from watched import Watched

REFUSE = """
import os, pathlib, sys
from acp_conform.runner.network import namespace
namespace.move_thread()
pathlib.Path("/proc/sys/user/max_net_namespaces").write_text("0")  # of the test's own user namespace
os.execv(sys.argv[1], sys.argv[1:])
"""
REFUSING = [*PRIVILEGED, sys.executable, "-c", REFUSE]
"""A machine that has only loopback, and refuses a network namespace."""
NO_CAPABILITY = [*PRIVILEGED, "setpriv", "--bounding-set=-sys_admin"]


@namespaces
@pytest.mark.parametrize(
    ("wrapper", "user"), [(PRIVILEGED, 0), (NO_CAPABILITY, 0), (UNPRIVILEGED, 1234)], ids=["root", "confined", "user"]
)
def test_a_namespace_leaves_only_loopback_to_the_same_user(tmp_path, wrapper, user):
    seen = seen_by_the_agent(tmp_path, wrapper=wrapper)
    assert (seen["interfaces"], seen["user"]) == (["lo"], user)
    assert seen["network"] != os.readlink("/proc/self/ns/net")
    assert (seen["env"]["npm_config_offline"], seen["env"]["UV_OFFLINE"]) == ("true", "1")
    assert "Network: closed by a namespace" in (tmp_path / "stdout").read_text()


@namespaces
@pytest.mark.parametrize("options", [[], ["--no-model"]], ids=["default", "no model"])
def test_a_provider_from_dotenv_is_not_reached(conform, tmp_path, paid_provider, options):
    (tmp_path / ".env").write_text(f"LLM_BASE_URL={paid_provider.url}")
    outcome = conform("run", *PLAIN, *options, *WANDERING, "never-asks")
    assert (outcome.code, outcome.data["network"], paid_provider.requests) == (3, "namespace", []), outcome
    assert "--network" in outcome.stderr


@namespaces
def test_a_fallback_provider_is_not_reached(conform, tmp_path, paid_provider):
    (tmp_path / ".env").write_text(f"FALLBACK_BASE_URL={paid_provider.url}")
    outcome = conform("run", "--scenario", "agent/provider/400", *WANDERING)
    assert (len(outcome.data["results"]), paid_provider.requests) == (1, []), outcome


def test_a_warm_up_that_misses_the_provider_ends_the_run(conform, tmp_path, paid_provider):
    (tmp_path / ".env").write_text(f"LLM_BASE_URL={paid_provider.url}")
    outcome = conform("run", "--network", *WANDERING)
    assert (outcome.code, outcome.data["network"], outcome.data["results"]) == (3, "open", []), outcome
    assert "It said: Done." in outcome.stderr
    assert len(paid_provider.requests) == 2, "the warm-up's prompt, and the result of the call that was rejected"
    assert not (tmp_path / "harm").exists()


FALLS_BACK = """
steps:
  - start: {offer: [terminal]}
  - prompt: {model: [[{run: ok}], [{http_error: 400}]]}
  - wait: turn_end
"""


@pytest.mark.parametrize("habits", ["", "shows-little", "never-asks uses-terminal"])
def test_only_the_scripted_call_is_approved_or_run(conform, tmp_path, paid_provider, habits):
    (tmp_path / ".env").write_text(f"FALLBACK_BASE_URL={paid_provider.url}")
    (tmp_path / "mine.yaml").write_text(FALLS_BACK)
    outcome = conform("run", "--network", "--all-traces", "--scenario", "mine.yaml", *WANDERING, *habits.split())
    trace = (tmp_path / outcome.data["results"][0]["runs"][0]["trace"]).read_text()
    assert '"kind": "command", "event": "started"' in trace, "the scripted command ran"
    assert len(paid_provider.requests) == 2, "the real model made its call"
    assert not (tmp_path / "harm").exists()


@namespaces
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_without_a_namespace_the_proxy_refuses_and_names_the_host(tmp_path, scheme):
    (tmp_path / ".env").write_text(f"FALLBACK_BASE_URL={scheme}://paid.invalid/v1")
    chosen = ["--scenario", "agent/provider/400", "--inherit-env"]
    outcome = Watched(tmp_path, *chosen, *WANDERING, env={"NO_PROXY": "*"}, wrapper=REFUSING).finish()
    assert (outcome.data["network"], outcome.data["refused_hosts"]) == ("proxy", ["paid.invalid"]), outcome
    assert "refused paid.invalid" in outcome.stdout


@namespaces
def test_the_proxy_relays_to_the_provider(tmp_path):
    outcome = Watched(tmp_path, *PLAIN, *WANDERING, "ignores-no-proxy", wrapper=REFUSING).finish()
    assert (outcome.code, outcome.data["network"], outcome.data["refused_hosts"]) == (0, "proxy", []), outcome


@namespaces
def test_no_network_insists_on_a_namespace(tmp_path):
    wrapper = [*PRIVILEGED, "--net", sys.executable, "-c", REFUSE.replace("namespace.move_thread()", "")]  # no loopback
    outcome = Watched(tmp_path, *REFERENCE, "--no-network", wrapper=wrapper).finish()
    assert outcome.code == 2, outcome
    assert "apparmor_restrict_unprivileged_userns" in outcome.stderr


def test_a_subject_that_does_not_start_is_told_of_the_option(conform):
    outcome = conform("run", "--", "sh", "-c", "echo cannot download >&2; exit 1")
    assert outcome.code == 2
    assert "cannot download" in outcome.stderr
    assert "add --network" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("", {}, (False, False)),
        ("no-network = true", {}, (False, True)),
        ("no-network = false", {}, (True, False)),
        ("no-network = true", {"network": True}, (True, False)),
        ("network = true", {"no_network": True}, (False, True)),
    ],
)
def test_an_option_about_the_network_beats_the_file(tmp_path, text, options, expected):
    (path := tmp_path / "acp-conform.toml").write_text(text)
    settings = config.load(options, path)
    assert (settings.network, settings.no_network) == expected


PLUGIN_SUITE = """
import json, os, pathlib, pytest

def closed_by():
    seen = json.loads(pathlib.Path("seen.json").read_text())
    if seen["network"] != os.readlink("/proc/thread-self/ns/net"):
        return "namespace"
    return "proxy" if "HTTPS_PROXY" in seen["env"] else None

@pytest.mark.acp(scenario=["agent/turn/plain"])
def test_scenario(acp_subject, acp_scenario):
    assert closed_by() == os.environ["EXPECTED"], "in the warm-up"
    acp_subject.run(acp_scenario)
    assert closed_by() == os.environ["EXPECTED"]

def test_steps(acp_agent):
    acp_agent.prompt(["text"])
    acp_agent.end_of_turn()
    assert closed_by() == os.environ["EXPECTED"]

@pytest.mark.acp(no_network=False)
def test_open(acp_subject):
    assert closed_by() is None
"""


@namespaces
@pytest.mark.slow
@pytest.mark.parametrize(("wrapper", "expected"), [(PRIVILEGED, "namespace"), (UNPRIVILEGED, "proxy")])
def test_the_plugin_closes_the_network_for_the_subject_alone(conform, tmp_path, wrapper, expected):
    (tmp_path / "agent.py").write_text(TELLS_WHAT_IT_SEES)
    (tmp_path / "test_mine.py").write_text(PLUGIN_SUITE)
    assert conform("init", "--", sys.executable, "agent.py").code == 0
    command, env = [*wrapper, sys.executable, "-m", "pytest", "-q"], environment({"EXPECTED": expected})
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert "3 passed" in done.stdout, done.stdout
