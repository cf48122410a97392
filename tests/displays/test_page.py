"""Pages: the reference client's, in a real Chromium."""

import base64
import json
import os

import pytest

from acp_conform import profiles
from acp_conform.drivers.client.displays import needs

pytestmark = pytest.mark.interop

PROFILE = profiles.built_in()["reference-client-web"].read_text()


def run(conform, profile, scenarios, *options):
    chosen = [f"--scenario=client/{name}" for name in scenarios]
    return conform("run", "--no-network", "-n", "1", "--profile", profile, *chosen, *options, timeout=600)


def test_the_correct_client_passes(conform):
    scenarios = ["cooperative", "late-end-turn"]
    outcome = run(conform, "reference-client-web", scenarios)
    assert (outcome.code, outcome.findings) == (0, set()), outcome
    rules = ("tools-settled", "usage-omitted", "late-output", "confirms-cancel")
    assert outcome.rules("pass") >= {f"client.{rule}" for rule in rules}


def test_faults_are_seen_on_the_page_and_their_traces_have_screenshots(conform, tmp_path):
    faults = "--env=REFERENCE_FAULTS=tools-keep-running,drops-late-output"
    outcome = run(conform, "reference-client-web", ["cooperative", "late-end-turn"], faults, "--traces=saved")
    assert outcome.findings == {"client.tools-settled", "client.late-output"}, outcome
    records = map(json.loads, (tmp_path / "saved/client-cooperative.jsonl").read_text().splitlines())
    last = [record for record in records if record.get("kind") == "screen"][-1]
    assert "[running]" in last["text"]
    assert base64.b64decode(last["png"]).startswith(b"\x89PNG")
    assert conform("check", *(tmp_path / "saved").glob("*.jsonl")).findings == outcome.findings


def test_a_page_can_be_attached_to_at_a_debugging_port(conform, tmp_path):
    app = [needs.chromium(os.environ), "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir={home}/app"]
    app += ["--remote-debugging-port=9222", "http://127.0.0.1:{port}/"]  # --no-network makes every port free
    entries = f"""{{ shown = "Open http" }},
    {{ run = {json.dumps(app)}, background = true }},
    {{ attach = "http://127.0.0.1:9222" }},"""
    (tmp_path / "app.toml").write_text(PROFILE.replace('{ open = "http://127.0.0.1:{port}/" },', entries))
    outcome = run(conform, "app.toml", ["late-end-turn"])
    assert outcome.verdicts["client/late-end-turn", "client.late-output"] == "pass", outcome


def test_a_selector_that_matches_nothing_is_named(conform, tmp_path):
    (tmp_path / "wrong.toml").write_text(PROFILE.replace('"#stop"', '"#halt"'))
    outcome = run(conform, "wrong.toml", ["late-end-turn"], "--timeout=5", "--traces=saved")
    assert (outcome.code, outcome.rules("fail")) == (3, set()), outcome
    assert '{ click = "#halt" }, failed' in " ".join((outcome.stdout + outcome.stderr).split())
    assert (tmp_path / "saved/control-cooperative.png").exists()


def test_the_screenshot_of_a_failed_action_is_taken_when_it_fails(conform, tmp_path):
    from PIL import Image

    (tmp_path / "page.html").write_text("<main onclick='document.body.style.background = `red`'>Hello</main>")
    entries = (
        '{ open = "http://127.0.0.1:{port}/page.html" }, { shown = "Hello" }, { click = "main" }, { click = "#no" }'
    )
    server = '{ run = ["{python}", "-m", "http.server", "-b", "127.0.0.1", "{port}"], background = true }'
    profile = f'side = "client"\ncommand = ["true", "{{agent}}"]\nstart = [{server}, {entries}]\n'
    (tmp_path / "red.toml").write_text(profile + 'prompt = [{ type = "{prompt}" }]\n')
    assert run(conform, "red.toml", ["plain"], "--timeout=3", "--traces=saved").code == 2
    assert Image.open(tmp_path / "saved/control-plain.png").convert("RGB").getpixel((300, 300)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Build", ["Build", "Test", "Build [busy]"]),
        ("Test\n\nBuild", ["Build", "Test [busy]", "Build [busy]"]),
        ("", ["Build", "Test", "Build", "[busy]"]),
        ("Outside the region", ["Build", "Test", "Build", "[busy]"]),
    ],
)
def test_a_sign_is_put_beside_its_elements_text(text, expected):
    from acp_conform.drivers.client.displays.page import label

    label(lines := ["Build", "Test", "Build"], "busy", text)
    assert lines == expected
