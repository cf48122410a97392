"""A hostile client ends as cleanly as a hostile agent. Each is a shell script that gets the agent's path as $0."""

import sys

import pytest

from watched import WEIGHING, Watched

CLIENTS = {
    "silent": ("trap '' INT TERM HUP; sleep 600", "never started the agent"),
    "floods its output": ("yes $(seq 1000)", "more than 4 MiB"),
    "writes binary": ('head -c 100000 "$1"; exit 1', "exited with code 1"),
    "floods the agent": ('yes "[$(seq -s , 3000)]" | "$0"', "the trace is over"),
    "writes an endless line": ('"$0" < /dev/zero', "longer than 16 MiB"),
    "leaves a daemon": ("(setsid sleep 600 &); exit 1", "exited with code 1"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt its orphans")
@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.slow
def test_a_hostile_client_is_refused(tmp_path, name):
    script, said = CLIENTS[name]
    patience = "1" if name in ("silent", "leaves a daemon") else "100"
    command = ["sh", "-c", script, "{agent}", sys.executable, "{prompt}"]
    run = Watched(tmp_path, "--client", "--startup-timeout", patience, "--", *command, wrapper=WEIGHING)
    outcome = run.finish()
    assert (outcome.code, outcome.stdout) == (2, ""), outcome
    assert said in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert "\x1b" not in outcome.stderr
    assert run.peak_megabytes < 500
    assert run.leftovers() == []
