"""Bad input to the real command. How each format escapes text is in test_formats.py."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from acp_conform.cli import outputs
from acp_conform.config import Settings
from acp_conform.errors import ConformError
from acp_conform.results import file as results_file
from support import conform, invoke
from tests.reports.samples import HOSTILE, UNSAFE_IN_A_LOG, loud_agent, one, save

KEY = "sk-proj-" + "a1B2" * 10
SECRET = "correct horse battery"


def test_a_hostile_agent_spoils_no_report_and_leaks_no_secret(tmp_path):
    agent = loud_agent(tmp_path, f"{KEY} {HOSTILE}")
    reports = [f"--{name}=out/r.{name}" for name in ("junit", "html", "markdown")]
    options = ["--json", "out/r.json", "--traces=out", "--baseline=out/known.txt", "--env", f"SECRET={SECRET}"]
    (tmp_path / "out").mkdir()
    (tmp_path / "out/known.txt").write_text("format = 1\ncatalogue = 1\n")
    outcome = conform(
        "run", "--no-model", "--scenario=agent/turn/plain", *reports, *options, "--", *agent, cwd=tmp_path
    )
    assert outcome.code == 1, outcome
    saved = {path.suffix: path.read_text("utf-8") for path in (tmp_path / "out").iterdir()}
    for text in (outcome.stdout + outcome.stderr, *saved.values()):
        assert KEY[:20] not in text
        assert SECRET[:10] not in text
    for text in (outcome.stdout, outcome.stderr, saved[".markdown"], saved[".junit"]):
        assert not UNSAFE_IN_A_LOG.search(text)
    assert "[masked:SECRET]" in saved[".jsonl"]
    assert "&lt;script&gt;window.pwned" in saved[".html"]
    assert saved[".html"].count("<script") == 1
    assert ElementTree.fromstring(saved[".junit"].encode()).find(".//failure") is not None
    assert results_file.load(tmp_path / "out/r.json").exit_code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "known.txt/report.html"], "known.txt is not a folder"),
        (["--baseline", "known.txt", "--update-baseline"], "known.txt:4: expected an entry"),
    ],
)
def test_a_bad_file_is_refused_before_the_subject_starts_and_left_as_it_is(tmp_path, options, message):
    damaged = "format = 1\ncatalogue = 1\n[fail]\n<<<<<<< HEAD\n"
    (tmp_path / "known.txt").write_text(damaged)
    outcome = conform("run", *options, "--", "touch", "started", cwd=tmp_path)
    assert outcome.code == 2
    assert message in outcome.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"known.txt": damaged}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings(html=Path(".")), "it is a folder"),
        (Settings(json=Path("same"), html=Path("./same")), "would overwrite the --json report"),
        (Settings(json=Path("input.json")), "would overwrite an input"),
        (Settings(json=Path("b"), baseline=Path("b"), update_baseline=True), "would overwrite the baseline"),
        (Settings(baseline=Path("missing.txt")), "add --update-baseline to create it"),
        (Settings(update_baseline=True), "needs --baseline"),
    ],
)
def test_outputs_that_would_spoil_the_run_are_refused(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConformError, match=message):
        outputs.check_outputs(settings, (Path("input.json"),))


def test_a_report_is_replaced_whole_under_its_reader(tmp_path):
    save(tmp_path / "results.json", one("violated"))
    (tmp_path / "r.html").touch()
    with open(tmp_path / "r.html") as reader:
        assert invoke("report", "results.json", "--html", "r.html", cwd=tmp_path).code == 1
        assert reader.read() == ""
    assert (tmp_path / "r.html").read_text().endswith("</html>")


def test_damaged_results_are_refused_and_nothing_is_written(tmp_path):
    cut = "\n".join(results_file.dumps(one("violated")).splitlines()[:20])
    (tmp_path / "cut.json").write_text(cut)
    outcome = invoke("report", "cut.json", "--html", "r.html", cwd=tmp_path)
    assert outcome.code == 2
    assert "cut.json:20: not valid JSON" in outcome.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"cut.json": cut}
