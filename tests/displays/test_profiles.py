"""What a profile says of its display: logs, the `screen` command, placeholders, and the errors that help to mend it."""

import json
import sys

import pytest

from acp_conform import profiles
from acp_conform.drivers.client.displays import needs
from acp_conform.drivers.client.ports import PORTS
from acp_conform.errors import ConformError

HEAD = """
side = "client"
command = ["{python}", "-m", "acp_conform.mock_agents.reference_client"]
show_wait = 1
"""
EXEC = '"{command}", "exec", "--agent", "{agent}", "{prompt}"'
INTO_FILE = f"""prompt = [{{ run = ["sh", "-c", 'exec "$@" >{{home}}/screen', "sh", {EXEC}] }}]\n"""


@pytest.fixture
def run(conform, tmp_path):
    def run(rest, *options):
        (tmp_path / "p.toml").write_text(HEAD + rest)
        chosen = ["--scenario=client/provider-400[error]", "--all-traces", "--traces=saved"]
        return conform("run", "--profile=p.toml", *chosen, *options)

    return run


def error_shown(outcome):
    return outcome.verdicts["client/provider-400[error]", "client.error-shown"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("visible", "verdict", "hinted"),
    [(", visible = true", "pass", False), (", visible = false", "not_applicable", False), ("", "pass", True)],
)
def test_a_log_counts_if_the_profile_says_so_or_has_nothing_else(run, visible, verdict, hinted):
    outcome = run(f"prompt = [{{ run = [{EXEC}], background = true{visible} }}]")
    assert error_shown(outcome) == verdict, outcome
    assert ("visible = true" in outcome.stdout + outcome.stderr) == hinted


@pytest.mark.slow
def test_an_error_that_is_only_in_a_log_was_not_shown(run):
    both = f"""["sh", "-c", '"$@" | tee {{home}}/all', "sh", {EXEC}]"""
    screen = """screen = ["sh", "-c", "grep -sv failed {home}/all; true"]"""
    assert error_shown(run(f"prompt = [{{ run = {both}, background = true }}]\n{screen}")) == "fail"


@pytest.mark.slow
def test_a_screen_command_is_a_display(run):
    outcome = run(INTO_FILE + 'screen = ["sh", "-c", "touch {home}/screen; cat {home}/screen"]')
    assert error_shown(outcome) == "pass", outcome


@pytest.mark.slow
def test_a_screen_command_that_fails_accuses_nobody(run):
    outcome = run(INTO_FILE + 'screen = ["sh", "-c", "echo no session >&2; exit 1"]')
    assert (outcome.code, error_shown(outcome)) == (3, "inconclusive"), outcome
    assert "exited with code 1: no session" in " ".join((outcome.stdout + outcome.stderr).split())


def test_a_failed_control_names_its_entry_and_shows_the_screen_and_saves_its_trace(run, tmp_path):
    start = """start = [{ run = ["echo", "port {port} in {profile_dir}"], pty = true }, { shown = "Ready" }]"""
    outcome = run(start + '\nprompt = [{ type = "{prompt}" }]')
    assert outcome.code == 2
    assert 'Entry 2 of the profile\'s `start`, { shown = "Ready" }, waited in vain' in outcome.stderr, outcome
    assert "saved/control-plain.jsonl" in outcome.stderr
    records = map(json.loads, (tmp_path / "saved/control-plain.jsonl").read_text().splitlines())
    _, port, _, folder = (screen := [r["text"] for r in records if r.get("kind") == "screen"][-1]).split()
    assert (int(port) in PORTS, folder) == (True, str(tmp_path.resolve()))
    assert f"Its last screen:\n  {screen}" in outcome.stderr


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ('prompt = [{ click = "#send" }]', "a selector needs a page"),
        ("prompt = [{ click = [1, 2] }]", "this needs a \\[window\\]"),
        ('prompt = [{ press = "Enter" }]', "`press` needs a page or"),
        ('prompt = [{ open = "http://127.0.0.1:1" }, { fill = "x" }]', "`fill` and `into` go together"),
        ('prompt = [{ run = ["x"], visible = true }]', "`visible` goes with"),
        ('[page]\nregion = "main"', "there is no page"),
        ("[window]\nsize = [200, 200]\nregion = [100, 0, 101, 10]", "within the window's `size`"),
        ("[window]\nsigns.stop = { region = [0, 0, 9, 9] }", "either `colour` or `picture`"),
    ],
)
def test_a_bad_display_is_explained(tmp_path, rest, complaint):
    (tmp_path / "p.toml").write_text(HEAD + rest)
    with pytest.raises(ConformError, match=complaint):
        profiles.load(str(tmp_path / "p.toml"))


@pytest.mark.parametrize(
    ("rest", "advice"),
    [
        (
            'prompt = [{ open = "http://127.0.0.1:1" }]',
            ["extra `browser`", "apt-get install chromium", "ACP_CONFORM_CHROMIUM"],
        ),
        pytest.param(
            "[window]",
            ["extra `window`", "apt-get install xvfb", "apt-get install xdotool", "apt-get install tesseract-ocr"],
            marks=pytest.mark.skipif(sys.platform != "linux", reason="windows need Linux"),
        ),
    ],
)
def test_all_that_is_missing_is_named_with_how_to_install_it(monkeypatch, tmp_path, rest, advice):
    (tmp_path / "p.toml").write_text(HEAD + rest)
    for module in ("playwright", "PIL"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConformError) as raised:
        needs.require(profiles.load(str(tmp_path / "p.toml")), {"PATH": str(tmp_path)})
    assert [words for words in advice if words not in str(raised.value)] == []


def test_a_missing_browser_is_exit_code_2(conform):
    outcome = conform("run", "--profile=reference-client-web", env={"ACP_CONFORM_CHROMIUM": "/no/such/browser"})
    assert outcome.code == 2
    assert "/no/such/browser, which is not a program" in outcome.stderr, outcome
