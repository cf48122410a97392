import io
import json
import sys
from dataclasses import replace

import pytest

from acp_conform import profiles
from acp_conform.cli import outputs
from acp_conform.config import Settings
from acp_conform.report import console, html, summary
from acp_conform.results.model import Event
from acp_conform.rules import RULES
from support import invoke
from tests.reports.samples import check, one, result, run, save


def shown(subject, verbose=False):
    stream = io.StringIO()
    console.show(subject, stream, verbose)
    return stream.getvalue()


def test_a_finding_prints_as_it_is_found_once_and_not_if_it_is_known(tmp_path, capsys):
    known = run(result("agent/turn/plain", check("usage.omitted", cause="zeros")))
    outputs.use_baseline(known, tmp_path / "known.txt", updating=True)
    results = [result(name, check(cause="end_turn")) for name in ("agent/a", "agent/b")]
    whole = run(result("agent/turn/plain", check("usage.omitted", cause="zeros")), *results)
    preview = outputs.previews(whole, Settings(baseline=tmp_path / "known.txt"), profiles.load("reference"))
    printed = []
    with console.progress(3, sys.stdout) as progress:
        for each in whole.results:
            progress.advance(each, preview(each))
            printed.append(capsys.readouterr().out)
    assert [text.count("FAIL") for text in printed] == [0, 1, 0]
    outputs.use_baseline(whole, tmp_path / "known.txt", updating=False)
    end = shown(whole)
    assert "Fix:" in printed[1]
    assert "Fix:" not in end
    assert "[end_turn] in agent/a and 1 more" in end


def test_the_worst_for_the_user_comes_first():
    rules = ["tool.named", "wire.schema", "stop.cancelled", "turn.completes", "permission.respected"]
    found = summary.headlines(run(result("agent/a", *map(check, rules))))
    assert [cause.check.rule for cause in found] == rules[::-1]


@pytest.mark.parametrize(
    ("baseline", "elsewhere", "headlines"), [(None, [], 1), ("known", [], 2), (None, [check("tool.finalized")], 2)]
)
def test_a_consequence_stands_alone_if_its_crash_is_known_or_it_also_shows_without_one(baseline, elsewhere, headlines):
    crash = result("agent/a", check(crashed=True, baseline=baseline), check("tool.finalized", crashed=True))
    assert len(summary.headlines(run(crash, result("agent/b", *elsewhere)))) == headlines


def test_the_short_list_names_the_consequences_of_a_crash():
    crash = result("agent/a", check(crashed=True), check("tool.finalized", crashed=True))
    assert "with 1 consequence (tool.finalized)" in shown(run(crash, result("agent/b", check("usage.omitted"))))


def test_a_green_gate_is_a_few_lines_and_verbose_shows_all():
    checks = [check(cause=f"c{n}", baseline="known") for n in range(9)]
    checks += [check("usage.accurate", severity="warning", cause=f"c{n}") for n in range(9)]
    gate = run(result("agent/a", *checks, check("tool.finalized", "not_applicable")))
    assert len(shown(gate).strip().splitlines()) == 5
    assert shown(gate, verbose=True).count("Fix:") == 18


def test_warnings_that_no_user_would_notice_share_a_line():
    rules = sorted(id for id, rule in RULES.items() if rule.harm == "cosmetic")[:2]
    text = shown(run(result("agent/a", *(check(rule, severity="warning") for rule in [*rules, "stop.cancelled"]))))
    assert f"ADVICE {rules[0]} and {rules[1]}: 2 causes, which no user would notice" in text
    assert text.count("WARN") == text.count("WARN stop.cancelled") == 1


@pytest.mark.parametrize(("outcome", "said"), [("violated", True), ("inconclusive", False)])
def test_only_a_violation_says_its_effect(outcome, said):
    assert ("\n  Effect: the user's session hangs" in shown(one(outcome, rule="turn.completes"))) == said


@pytest.mark.parametrize("advice", ["Mend stop.cancelled first.", "Mend what agent/a finds first."])
def test_a_check_that_waits_for_a_failure_to_be_mended_stands_under_it(advice):
    waiting = result("agent/b", check("usage.omitted", "inconclusive", message=advice))
    text = shown(run(result("agent/a", check()), waiting))
    assert text.index("FAIL stop.cancelled") < text.index("\n  Then usage.omitted is undecided\n")
    assert "INCONCLUSIVE" not in text
    assert "INCONCLUSIVE usage.omitted" in shown(run(result("agent/a", check(baseline="known")), waiting))


@pytest.mark.parametrize(("also_in", "headlines"), [("agent/b", 1), ("agent/c", 2)])
def test_a_check_that_is_undecided_only_where_there_is_a_failure_stands_under_it(also_in, headlines):
    undecided = check("usage.omitted", "inconclusive")
    results = [result("agent/a", check(), undecided), result(also_in, *[check()] * (also_in == "agent/b"), undecided)]
    assert len(summary.headlines(run(*results))) == headlines


@pytest.mark.parametrize(("then", "is_shown"), [([check()], False), ([check(outcome="passed")], True)])
def test_a_check_that_waits_for_a_failure_is_not_printed_before_it(then, is_shown, capsys):
    waiting = result("agent/b", check("usage.omitted", "inconclusive", message="Mend what agent/a finds first."))
    whole = run(waiting, result("agent/a", *then))
    with console.progress(2, sys.stdout) as progress:
        for each in whole.results:
            progress.advance(each, run(each))
    assert ("INCONCLUSIVE usage.omitted" in capsys.readouterr().out + shown(whole)) == is_shown


def test_an_update_of_the_baseline_names_what_it_accepts_and_removes(tmp_path, capsys):
    for cause in ("old", "new"):
        capsys.readouterr()
        outputs.use_baseline(one("violated", cause=cause), tmp_path / "known.txt", updating=True)
    said = capsys.readouterr().err
    assert "ACCEPTED stop.cancelled [new] under [fail]. It was violated." in said
    assert "REMOVED stop.cancelled [old] under [fail]." in said


def test_the_page_has_the_request_the_stderr_and_the_screenshot():
    sample = one("violated", stderr=["ValueError: <x>"], screenshot="AAAA")
    sample.results[0].runs[0].timeline[1] = Event(2, 0.4, "provider", "gets a model request", request="tools: <sh>")
    page = html.render(sample)
    for part in ("ValueError: &lt;x&gt;", 'src="data:image/png;base64,AAAA"', "<pre>tools: &lt;sh&gt;</pre>"):
        assert page.count(part) == 1


def test_a_bug_report_has_what_it_takes_to_repeat_the_finding(tmp_path):
    sample = run(result("agent/a", check(cause="error", stderr=["ValueError: x"]), check(cause="end_turn")))
    sample.subject = replace(sample.subject, standalone=["--profile", "./mine.toml"], profile='command = ["mine"]\n')
    save(tmp_path / "r.json", sample)
    outcome = invoke("report", "r.json", "--finding", "stop.cancelled:error", cwd=tmp_path)
    assert outcome.code == 0
    for part in ("mine 1.0", "answers end_turn", "ValueError: x", '["mine"]', "agent/a --profile ./mine.toml"):
        assert part in outcome.stdout
    for wanted, said in (("stop.cancelled", "stop.cancelled:end_turn"), ("wire.schema", "no violation")):
        refused = invoke("report", "r.json", "--finding", wanted, cwd=tmp_path)
        assert (refused.code, said in refused.stderr) == (2, True)


def test_results_hold_a_profile_file_and_the_configured_settings_masked(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('side = "agent"\ncommand = ["mine"]\n[env]\nAPI_KEY = "not-to-be-shown"\n')
    settings = Settings(profile=str(path), stop_wait=7.5, json=tmp_path / "r.json")
    outputs.finish(one("violated"), settings, profiles.load(str(path)))
    subject = json.loads(settings.json.read_text())["subject"]
    assert subject["standalone"] == ["--profile", "./mine.toml", "--stop-wait", "7.5"]
    assert 'API_KEY = "[masked:API_KEY]"' in subject["profile"]


def test_a_matrix_keeps_each_finding_with_the_last_night_that_has_it(tmp_path):
    for day, causes in enumerate((["gone", "stays"], ["gone", "stays"], ["stays"]), 1):
        checks = [check(cause=cause, stderr=[f"{cause} on day {day}"]) for cause in causes]
        save(tmp_path / f"nights/{day}.json", run(result("agent/a", *checks), day=day))
    assert invoke("report", "--matrix", "site", "nights", cwd=tmp_path).code == 0
    first, second, last = pages = sorted((tmp_path / "site/runs").iterdir())
    assert [page.read_text().count(" on day ") for page in pages] == [0, 1, 1]
    assert "gone on day 2" in second.read_text()
    assert f'href="{second.name}#finding-1"' in first.read_text()
    assert f'href="{last.name}#finding-1"' in first.read_text()
