"""`acp-conform run` on clients, as a user types it: no profile, profiles that are wrong, and clients that misbehave."""

import sys
import textwrap
from pathlib import Path

import psutil
import pytest

REFERENCE = [sys.executable, "-m", "acp_conform.mock_agents.reference_client"]
ONE_SHOT = [*REFERENCE, "exec", "--agent", "{agent}", "{prompt}"]
PROFILE = """
side = "client"
command = ["{python}", "-m", "acp_conform.mock_agents.reference_client"]
show_wait = 1
"""
EXEC = 'prompt = [{ run = ["{command}", "exec", "--agent", "{agent}", "{prompt}"] }]\n'


def scenarios(*names: str) -> list[str]:
    return ["-n", "1", *(f"--scenario=client/{name}" for name in names)]


def write(path: Path, text: str) -> Path:
    path.write_text(textwrap.dedent(text))
    return path


def test_a_one_shot_client_needs_no_profile(conform, tmp_path):
    chosen = scenarios("late-end-turn", "stale-output")
    outcome = conform("run", "--client", *chosen, "--all-traces", "--traces", "saved", "--", *ONE_SHOT)
    assert outcome.code == 0, outcome
    assert outcome.verdicts["client/late-end-turn", "client.cancel-sent"] == "pass"
    assert outcome.verdicts["client/late-end-turn", "client.late-output"] == "pass"
    assert outcome.verdicts["client/late-end-turn", "client.confirms-cancel"] == "not_applicable"
    assert outcome.verdicts["client/stale-output", "client.no-overlap"] == "not_applicable"
    assert conform("check", *(tmp_path / "saved").glob("*.jsonl")).verdicts == outcome.verdicts


def test_a_stop_that_sends_nothing_fails_the_control_and_leaves_the_rest_inconclusive(conform):
    chosen = scenarios("cooperative", "late-end-turn")
    outcome = conform("run", "--profile", "reference-client", "--env", "REFERENCE_FAULTS=no-cancel", *chosen)
    assert outcome.findings == {"client.cancel-sent"}, outcome
    assert outcome.verdicts["client/late-end-turn", "client.late-output"] == "inconclusive"


def test_a_profile_that_cannot_see_the_text_accuses_nobody(conform, tmp_path):
    silent = EXEC.replace('"{command}"', """'sh', '-c', 'exec "$@" >/dev/null', 'sh', '{command}'""")
    silent += 'cancel = [{ signal = "INT" }]\nshows = { cancelled = "never shown" }'
    outcome = conform("run", "--profile", write(tmp_path / "p.toml", PROFILE + silent), *scenarios("late-end-turn"))
    assert outcome.code == 3, outcome
    assert outcome.rules("inconclusive") == {"client.late-output", "client.confirms-cancel"}


def test_a_client_that_starts_the_agent_and_never_prompts_is_inconclusive(conform):
    command = ["sh", "-c", '"$0" </dev/null', "{agent}", "{prompt}"]
    outcome = conform("run", "--client", *scenarios("late-end-turn"), "--", *command)
    assert outcome.code == 3, outcome
    assert "sent it no prompt" in outcome.stdout + outcome.stderr


def test_a_client_that_never_starts_the_agent_is_quoted(conform):
    outcome = conform("run", "--client", "--", "sh", "-c", "echo unknown option; exit 64", "{agent}", "{prompt}")
    assert outcome.code == 2
    for words in ("never started the agent", "code 64", "unknown option"):
        assert words in outcome.stderr, outcome


def test_a_client_that_hangs_is_ended_with_its_daemon(conform, tmp_path):
    script = f"(sleep 600 & echo $! >{tmp_path}/daemon); echo $$ >{tmp_path}/client; exec sleep 600"
    outcome = conform("run", "--client", "--startup-timeout", 1, "--", "sh", "-c", script, "{agent}", "{prompt}")
    assert outcome.code == 2
    assert "still running" in outcome.stderr, outcome
    for name in ("daemon", "client"):
        assert not psutil.pid_exists(int((tmp_path / name).read_text()))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--client", "--", "my-client"], "needs {prompt} and {agent}"),
        (["--client", "--", "no-such-client", "{agent}", "{prompt}"], "no such program"),
        (["--client", "--protocol", "2", "--", *ONE_SHOT], "speaks protocol version 1, not 2"),
    ],
)
def test_a_client_that_cannot_be_tested(conform, arguments, complaint):
    outcome = conform("run", *arguments)
    assert outcome.code == 2
    assert complaint in outcome.stderr, outcome


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        (EXEC + 'status = ["echo", "fine"]', "status command does not work: it did not print JSON"),
        (EXEC + 'shows = { cancelled = "(" }', "shows.cancelled: not a regular expression"),
        (EXEC + 'cancel = [{ type = "x" }]', "needs a `run` with `pty = true`"),
    ],
)
def test_a_bad_profile_is_explained(conform, tmp_path, rest, complaint):
    outcome = conform("run", "--profile", write(tmp_path / "p.toml", PROFILE + rest))
    assert outcome.code == 2
    assert complaint in outcome.stderr, outcome


OWN_SCENARIO = """\
    side: client
    exercises: [client.error-shown]
    mock:
      turns:
        - - STEP: "Quota exceeded: $why"
    steps: [prompt, wait: end, settle]
"""


def test_a_scenario_can_hold_its_own_script(conform, tmp_path):
    own = write(tmp_path / "own.yaml", OWN_SCENARIO.replace("STEP", "fail"))
    outcome = conform("run", "--profile", "reference-client", "--env=REFERENCE_FAULTS=hides-error", "--scenario", own)
    assert outcome.findings == {"client.error-shown"}, outcome


def test_a_bad_script_in_a_scenario_is_named_by_its_line(conform, tmp_path):
    own = write(tmp_path / "own.yaml", OWN_SCENARIO.replace("STEP", "fial"))
    outcome = conform("run", "--profile", "reference-client", "--scenario", own)
    assert outcome.code == 2
    assert "own.yaml:5" in outcome.stderr, outcome
    assert "did you mean 'fail'" in outcome.stderr


@pytest.mark.parametrize(
    ("allow", "verdict"), [('allow = [{ shown = "Write it" }, { type = "y\\r" }]', "pass"), ("", "not_applicable")]
)
def test_a_write_that_the_client_asks_about_is_allowed_if_the_profile_can(conform, tmp_path, allow, verdict):
    profile = f"""
    side = "client"
    command = ["{{python}}", "{Path(__file__).with_name("asking_client.py")}"]
    show_wait = 1
    no_display = true
    prompt = [{{ run = ["{{command}}", "{{agent}}", "{{workspace}}", "{{prompt}}"], pty = true }}]
    {allow}
    """
    outcome = conform("run", "--profile", write(tmp_path / "p.toml", profile), *scenarios("workspace"))
    assert outcome.code == (0 if allow else 3), outcome
    assert outcome.verdicts["client/workspace", "client.creates-files"] == verdict
    assert outcome.verdicts["client/workspace", "client.output-truncated"] == "not_applicable"


@pytest.mark.parametrize(
    ("attempts", "before_failing", "code", "starts"),
    [(1, "", 2, 1), (2, "", 0, 3), (2, "{agent} </dev/null;", 3, 1)],
    ids=["by default", "before the agent ran", "after the agent ran"],
)
def test_a_start_that_fails_is_tried_again_only_if_it_can_hide_nothing(
    conform, tmp_path, attempts, before_failing, code, starts
):
    fails_once = f"echo >>starts; [ -e failed ] || {{ touch failed; {before_failing} exit 1; }}"
    start = f'start = [{{ run = ["sh", "-c", "{fails_once}"] }}]\nstart_attempts = {attempts}\n'
    outcome = conform("run", "--profile", write(tmp_path / "p.toml", PROFILE + start + EXEC), *scenarios("plain"))
    assert (outcome.code, len((tmp_path / "starts").read_text())) == (code, starts), outcome
