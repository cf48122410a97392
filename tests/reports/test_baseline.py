from dataclasses import replace

import pytest

from acp_conform.errors import ConformError
from acp_conform.results import baseline
from acp_conform.results.model import CATALOGUE, Key
from acp_conform.rules import RULES
from tests.reports.samples import HOSTILE, check, one, result, run

HEAD = f"format = 1\ncatalogue = {CATALOGUE}\n"
ENTRY = "agent/a  v1  agent  stop.cancelled"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "known.txt").write_bytes(text.encode(encoding))
        return baseline.load(tmp_path / "known.txt")

    return load


@pytest.mark.parametrize(
    ("section", "outcome", "code"),
    [
        ("fail", "violated", 0),
        ("fail", "passed", 1),
        ("fail", "inconclusive", 3),
        ("fail", "not_applicable", 0),
        ("fail", None, 0),
        ("inconclusive", "inconclusive", 0),
        ("inconclusive", "violated", 1),
        ("inconclusive", "passed", 1),
        ("flaky", "violated", 0),
        ("flaky", "inconclusive", 0),
        ("flaky", "passed", 0),
    ],
)
def test_what_an_entry_excuses(load, section, outcome, code):
    judged = one(outcome)
    baseline.apply(load(f"{HEAD}[{section}]\n{ENTRY}\n"), judged)
    assert judged.exit_code == code


@pytest.mark.parametrize(
    "entry",
    [
        ENTRY.replace("/a", "/b"),
        ENTRY.replace("v1", "v2"),
        ENTRY.replace(" agent ", " client "),
        "agent/a v1 agent wire.schema",
    ],
)
def test_an_entry_excuses_only_its_own_check(load, entry):
    judged = one("violated")
    baseline.apply(load(f"{HEAD}[fail]\n{entry}\n"), judged)
    assert judged.exit_code == 1


def test_an_entry_whose_rule_did_not_arise_is_pointed_out_but_kept(load):
    known = load(f"{HEAD}[fail]\n{ENTRY}\nagent/other  v1  agent  stop.cancelled\n")
    assert [key.scenario for key in baseline.unseen(known, one(None))] == ["agent/a"]
    baseline.update(known, one(None))
    assert len(known.entries) == 2


def test_checks_added_after_the_baseline_only_warn_until_it_is_updated(load):
    known = load(HEAD)
    later = CATALOGUE + 1
    judged = run(result("agent/new", check(), check("usage.omitted", "inconclusive"), since=later), catalogue=later)
    baseline.apply(known, judged)
    assert (judged.exit_code, judged.results[0].checks[0].verdict) == (0, "warn")

    baseline.update(known, run(catalogue=later, selection=["agent/old"]))
    assert known.catalogue == CATALOGUE
    baseline.update(known, run(catalogue=later))
    baseline.apply(known, judged)
    assert judged.exit_code == 1


def test_a_rule_added_later_only_warns_in_an_old_scenario(load, monkeypatch):
    monkeypatch.setitem(RULES, "stop.cancelled", replace(RULES["stop.cancelled"], since=CATALOGUE + 1))
    judged = run(result("agent/a", check(), check("usage.omitted")))
    baseline.apply(load(HEAD), judged)
    assert [each.verdict for each in judged.results[0].checks] == ["warn", "fail"]


def test_an_update_keeps_comments_and_what_it_did_not_judge(load):
    known = load(
        f"# Ours.\n{HEAD}[fail]  # bugs\n# See the tracker.\nagent/z  v1  agent  stop.cancelled  # soon\n"
        f"{ENTRY}  # hard\n[flaky]\nagent/a  v1  agent  wire.schema\n# The end.\n"
    )
    checks = check(outcome="passed"), check("wire.schema", "passed"), check("usage.omitted")
    baseline.update(known, run(result("agent/a", *checks)))
    assert [" ".join(line.split()) for line in baseline.dumps(known).splitlines() if line] == [
        "# Ours.",
        *HEAD.splitlines(),
        "[fail] # bugs",
        "agent/a v1 agent usage.omitted",
        "# See the tracker.",
        "agent/z v1 agent stop.cancelled # soon",
        "[inconclusive]",
        "[flaky]",
        "agent/a v1 agent wire.schema",
        "# The end.",
        "# no longer listed: agent/a v1 agent stop.cancelled # hard",
    ]


def test_the_file_is_the_same_whatever_the_order_of_results(load):
    results = [result(name, check(), check("usage.omitted", "inconclusive")) for name in ("b", HOSTILE, "a #1", "[c]")]
    written = []
    for ordered in (results, results[::-1]):
        known = baseline.new()
        baseline.update(known, run(*ordered))
        written.append(baseline.dumps(known))
    assert written[0] == written[1] == baseline.dumps(load(written[0]))
    assert load(written[0]).entries == known.entries


def test_a_failure_in_only_some_repeats_is_listed_as_flaky_and_a_warning_not_at_all():
    known = baseline.new()
    checks = check(repeats=["fail", "pass"]), check("usage.accurate", severity="warning")
    baseline.update(known, run(result("agent/a", *checks)))
    assert known.entries == {Key("agent/a", 1, "agent", "stop.cancelled"): "flaky"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(load, encoding):
    assert len(load(f"{HEAD}[fail]\n\t{ENTRY} \n".replace("\n", "\r\n"), encoding).entries) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r":1: expected `format = 1`"),
        (f"{HEAD}{ENTRY}\n", r":3: expected a section"),
        (f"{HEAD}[fails]\n", r":3: there is no section \[fails\]; did you mean 'fail'"),
        (f"{HEAD}[fail]\n<<<<<<< HEAD\n", r":4: expected an entry"),
        (f"{HEAD}[fail]\nagent/a v1 agent stop.canceled\n", r":4: .*did you mean 'stop.cancelled'"),
        (f"{HEAD}[fail]\n{ENTRY}\n[flaky]\n{ENTRY}\n", r":6: this check is already listed"),
        ("format = 2\n", r".*upgrade acp-conform"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_line(load, text, message):
    with pytest.raises(ConformError, match=rf"known\.txt{message}"):
        load(text)
