"""Windows, on a real Xvfb with xdotool and tesseract."""

import base64
import io
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.interop

PROFILE = """
side = "client"
command = ["{python}", "CLIENT", "{agent}"]
stop_wait = 3
start = [{ run = ["{command}"], background = true }, { focus = "tkclient" }, { shown = "Ready for a prompt" }]
prompt = [{ type = "{prompt}" }, { press = "Return" }]
cancel = [{ click = [580, 20] }]

[window]
size = [600, 400]
region = [0, 0, 560, 360]
signs.red = { colour = "#d82828", region = [560, 0, 40, 40] }
signs.hole = { picture = "{profile_dir}/hole.png", region = [565, 5, 30, 30] }
signs.green = { colour = "#20d020", region = [560, 0, 40, 40] }

[shows]
cancelled = "turn is cancelled"
busy = '\\[hole\\]'
""".replace("CLIENT", str(Path(__file__).with_name("tk_client.py")))


@pytest.fixture
def run(conform, tmp_path):
    from PIL import Image

    (tmp_path / "profiles").mkdir()
    hole = Image.new("RGB", (12, 12), "#d02020")
    hole.paste("white", (2, 2, 10, 10))
    hole.save(tmp_path / "profiles/hole.png")

    def run(*options, profile=PROFILE):
        (tmp_path / "profiles/tk.toml").write_text(profile)
        chosen = ["--profile=profiles/tk.toml", "--scenario=client/late-end-turn", "--all-traces", "--traces=saved"]
        return conform("run", *chosen, *options, timeout=300)

    return run


def test_a_correct_client_passes_and_its_signs_come_and_go(run, tmp_path):
    from PIL import Image

    outcome = run()
    assert outcome.code == 0, outcome
    assert outcome.rules("pass") >= {"client.late-output", "client.confirms-cancel"}
    records = map(json.loads, (tmp_path / "saved/client-late-end-turn.jsonl").read_text().splitlines())
    frames = [record for record in records if record.get("kind") == "screen"]
    signs = [[sign for sign in ("[red]", "[hole]", "[green]") if sign in frame["text"]] for frame in frames]
    assert (signs[0], signs[-1]) == ([], [])
    assert all(frame["inexact"] and "[green]" not in frame["text"] for frame in frames)
    running = frames[signs.index(["[red]", "[hole]"])]
    assert Image.open(io.BytesIO(base64.b64decode(running["png"]))).getpixel((572, 12)) == (0xD0, 0x20, 0x20)


def test_a_fault_is_read_from_the_pixels(run):
    outcome = run("--env=REFERENCE_FAULTS=cancelled-on-send")
    assert outcome.rules("fail") == {"client.late-output", "client.confirms-cancel"}, outcome


def test_a_key_that_does_not_exist_is_named_with_a_screenshot(run, tmp_path):
    outcome = run(profile=PROFILE.replace('"Return"', '"Retrun"'))
    assert outcome.code == 2
    for words in ('Entry 2 of the profile\'s `prompt`, { press = "Retrun" }', "No such key", "Ready for a prompt"):
        assert words in outcome.stderr, outcome
    assert (tmp_path / "saved/control-plain.png").read_bytes().startswith(b"\x89PNG")
