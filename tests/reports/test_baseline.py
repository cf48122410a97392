import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_conform.errors import ConformError
from acp_conform.results import baseline
from acp_conform.results.model import CATALOGUE, merge_repeats
from acp_conform.results.scenario_patterns import shortest
from tests.reports.samples import HOSTILE, check, one, result, run

HEAD = f"format = 3\ncatalogue = {CATALOGUE}\n"
ENTRY = "v1  agent  stop.cancelled\n    in agent/a"
OLD_HEAD = f"format = 1\ncatalogue = {CATALOGUE}\n"
OLD_ENTRY = "agent/a  v1  agent  stop.cancelled"
MANY = [f"agent/{group}/s{number}" for group in "abcdefghij" for number in range(10)]


def catalogue(side, protocol):
    return {"agent/a", "agent/b", "agent/z", "agent/race", *MANY}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "known.txt").write_bytes(text.encode(encoding))
        return baseline.load(tmp_path / "known.txt")

    return load


def code(known, judged):
    baseline.apply(known, judged, catalogue)
    return judged.exit_code


def updated(*results, known=None, **more):
    known = known or baseline.new()
    baseline.update(known, run(*results, **more), catalogue)
    return known


def lines(known):
    return [" ".join(line.split()) for line in baseline.dumps(known).splitlines() if line]


def shows(name, *causes, **more):
    """A scenario in which the rule is broken for these causes, or else holds."""
    return result(name, *([check(cause=cause) for cause in causes] or [check(outcome="passed")]), **more)


@pytest.mark.parametrize(("head", "entry"), [(HEAD, ENTRY), (OLD_HEAD, OLD_ENTRY)], ids=["2", "1"])
@pytest.mark.parametrize(
    ("section", "outcome", "expected"),
    [
        ("fail", "violated", 0),
        ("fail", "passed", 1),
        ("fail", "inconclusive", 3),
        ("fail", "not_applicable", 3),  # not stale, but nothing applied
        ("fail", None, 3),
        ("inconclusive", "inconclusive", 0),
        ("inconclusive", "violated", 1),
        ("inconclusive", "passed", 1),
        ("flaky", "violated", 0),
        ("flaky", "inconclusive", 0),
        ("flaky", "passed", 0),
    ],
)
def test_what_an_entry_excuses(load, head, entry, section, outcome, expected):
    assert code(load(f"{head}[{section}]\n{entry}\n"), one(outcome)) == expected


@pytest.mark.parametrize(
    ("old", "new"), [("/a", "/b"), ("v1", "v2"), (" agent ", " client "), ("stop.cancelled", "wire.schema")]
)
def test_an_entry_excuses_only_its_own_check(load, old, new):
    assert code(load(f"{HEAD}[fail]\n{ENTRY.replace(old, new)}\n"), one("violated")) == 1


@pytest.mark.parametrize("section", ["fail", "flaky"])
def test_a_second_cause_under_a_listed_rule_fails(load, section):
    judged = run(shows("agent/a", "end_turn", "error"))
    assert code(load(f"{HEAD}[{section}]\nv1 agent stop.cancelled end_turn\n in agent/a\n"), judged) == 1
    assert [each.excused for each in judged.results[0].checks] == [True, False]


def test_one_cause_in_ninety_scenarios_is_three_lines_and_may_not_spread(load):
    clean = {*MANY[:9], MANY[55]}

    def results(*also):
        return [shows(name) if name in clean - {*also} else shows(name, "x") for name in sorted(catalogue("", 1))]

    known = load(baseline.dumps(updated(*results())))
    entry = lines(known)[lines(known).index("[fail]") + 1 : lines(known).index("[inconclusive]")]
    assert entry[:2] == ["v1 agent stop.cancelled x", "in agent/*"]
    assert len(entry) == 3
    assert (code(known, run(*results())), code(known, run(*results(MANY[55])))) == (0, 1)


@given(st.sets(st.sampled_from([*sorted(catalogue("", 1)), "agent/mine.yaml"])), st.booleans())
def test_patterns_stand_for_exactly_their_scenarios(names, invert):
    everything = catalogue("", 1) | {"agent/mine.yaml"}
    names = everything - names if invert else names
    assert shortest(names, catalogue("", 1)).members(everything) == names


def test_a_race_may_go_either_way_but_excuses_no_new_cause():
    ways = [shows("agent/race", racy=True), shows("agent/race", "x", racy=True)]
    ways += [result("agent/race", check(outcome="inconclusive"), racy=True), result("agent/race", racy=True)]
    for first in ways:
        known = updated(shows("agent/a", "x"), first)
        assert [code(known, run(shows("agent/a", "x"), later)) for later in ways] == [0, 0, 0, 0]
        assert code(known, run(shows("agent/a", "x"), shows("agent/race", "y", racy=True))) == 1


def test_a_cause_that_only_a_race_shows_is_kept_when_it_does_not_arise():
    known = updated(shows("agent/race", racy=True), known=updated(shows("agent/race", "x", racy=True)))
    assert (
        code(known, run(shows("agent/race", racy=True))) == code(known, run(shows("agent/race", "x", racy=True))) == 0
    )


def test_a_cause_is_stale_once_it_is_gone_from_all_its_scenarios():
    known = updated(shows("agent/a", "x", "y"), shows("agent/b", "x"))
    assert code(known, run(shows("agent/a", "y"), shows("agent/b", "x"))) == 0
    assert code(known, run(shows("agent/a", "y"))) == 0
    fixed = run(shows("agent/a", "y"), shows("agent/b"))
    assert code(known, fixed) == 1
    assert [each.fixed_causes for _, each in fixed.checks()] == [["x"], ["x"]]
    assert [entry.cause for entry in updated(*fixed.results, known=known).entries] == ["y"]


def test_an_entry_whose_rule_did_not_arise_is_pointed_out_but_kept(load):
    known = load(f"{HEAD}[fail]\n{ENTRY} agent/b\n")
    assert [each.unjudged for each in baseline.apply(known, one(None), catalogue)] == [["agent/a"]]
    assert "in agent/{a,b}" in lines(updated(result("agent/a"), known=known))


def test_a_shard_updates_only_its_own_part_of_a_group(load):
    known = load(f"{HEAD}[fail]\nv1 agent stop.cancelled x\n in agent/c/*\n")
    updated(shows("agent/c/s1"), shows("agent/d/s1", "x"), known=known, shard=(1, 2))
    assert lines(known)[4:6] == ["in agent/c/* agent/d/s1", "except agent/c/s1"]


def test_checks_added_after_the_baseline_only_warn_until_it_is_updated(load):
    known = load(HEAD)
    later = CATALOGUE + 1
    judged = run(result("agent/new", check(), check("usage.omitted", "inconclusive"), since=later), catalogue=later)
    assert (code(known, judged), judged.results[0].checks[0].verdict) == (0, "warn")
    assert updated(known=known, catalogue=later, selection=["agent/old"]).catalogue == CATALOGUE
    assert code(updated(known=known, catalogue=later), judged) == 1


def test_a_rule_added_later_only_warns_in_an_old_scenario(load):
    judged = run(result("agent/a", check(since=CATALOGUE + 1), check("usage.omitted")))
    code(load(HEAD), judged)
    assert [each.verdict for each in judged.results[0].checks] == ["warn", "fail"]


@pytest.mark.parametrize(
    ("section", "outcome"), [("inconclusive", "violated"), ("fail", "inconclusive"), ("fail", "passed")]
)
def test_a_verdict_that_a_later_catalogue_changed_keeps_an_older_baseline_green(load, section, outcome):
    assert code(load(f"format = 1\ncatalogue = 1\n[{section}]\n{OLD_ENTRY}\n"), one(outcome, since=2)) == 0


def test_format_1_excuses_any_cause_until_an_update_names_them_and_keeps_comments(load):
    known = load(
        f"# Ours.\n{OLD_HEAD}[fail]  # bugs\n# See the tracker.\nagent/z  v1  agent  usage.omitted  # soon\n"
        f"{OLD_ENTRY}  # hard\nagent/a v1 agent tool.finalized # done\n[flaky]\nagent/a v1 agent wire.schema\n# End.\n"
    )
    assert code(known, run(shows("agent/a", "x", "y"))) == 0
    updated(result("agent/a", check(cause="x"), check("tool.finalized", "passed"), check("wire.schema")), known=known)
    assert lines(known) == [
        *("# Ours.", *HEAD.splitlines(), "[fail] # bugs", "v1 agent stop.cancelled x # hard", "in agent/a"),
        *("# See the tracker.", "v1 agent usage.omitted * # soon", "in agent/z", "[inconclusive]", "[flaky]"),
        *("v1 agent wire.schema *", "in agent/a", "# End.", "# no longer listed: v1 agent tool.finalized * # done"),
    ]
    assert code(known, run(shows("agent/a", "x", "y"))) == 1


def test_what_does_not_exist_is_named_and_then_removed(load):
    known = load(f"{HEAD}[flaky]\n{ENTRY} agent/gone gone.yaml[v]\nv1 agent no.such\n in agent/a\n")
    named = ["the rule no.such", "the scenario agent/gone", "the scenario gone.yaml[v]"]
    assert baseline.unknown(known, run(), catalogue) == named
    assert lines(updated(known=known))[-3:] == ["[flaky]", "v1 agent stop.cancelled", "in agent/a"]


def test_the_file_is_the_same_whatever_the_order_of_results(load):
    names = ("b", HOSTILE, "a #1", "[c]", "x/{a,b}", "x/%0041")
    results = [result(name, check(), check("usage.omitted", "inconclusive")) for name in names]
    written = baseline.dumps(updated(*results))
    assert written == baseline.dumps(updated(*results[::-1])) == baseline.dumps(load(written))
    assert code(load(written), run(*results)) == 0


def test_a_cause_in_only_some_repeats_is_listed_as_flaky_and_a_warning_not_at_all():
    merged = merge_repeats([shows("agent/a", "x", "y"), shows("agent/a", "x")])
    assert [each.repeats for each in merged.checks] == [["fail", "fail"], ["fail", "pass"]]
    known = updated(merged, result("agent/b", check("usage.accurate", severity="warning")))
    assert {(entry.section, entry.cause) for entry in known.entries} == {("fail", "x"), ("flaky", "y")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(load, encoding):
    assert code(load(f"{HEAD}[fail]\n\t{ENTRY} \n".replace("\n", "\r\n"), encoding), one("violated")) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r":1: expected `format = 3`"),
        ("format = 1\ncatalogue = 0\n", r":2: there is no catalogue 0"),
        (f"{HEAD}{ENTRY}\n", r":3: expected a section"),
        (f"{HEAD}[fails]\n", r":3: there is no section \[fails\]; did you mean 'fail'"),
        (f"{HEAD}[fail]\n<<<<<<< HEAD\n", r":4: expected an entry"),
        (f"{HEAD}[fail]\n in agent/a\n", r":4: expected an entry"),
        (f"{HEAD}[fail]\nv1 agent stop.cancelled\n", r":4: this entry needs a line"),
        (f"{HEAD}[fail]\n{ENTRY} agent/{{b, z}}\n", r":5: expected scenarios"),
        (f"{HEAD}[fail]\n{ENTRY}\n{ENTRY}\n", r":6: this cause is already listed"),
        (f"{OLD_HEAD}[fail]\n{OLD_ENTRY}\n[flaky]\n{OLD_ENTRY}\n", r":6: this check is already listed"),
        ("format = 4\n", r".*upgrade acp-conform"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_line(load, text, message):
    with pytest.raises(ConformError, match=rf"known\.txt{message}"):
        load(text)


@pytest.mark.parametrize(
    ("written", "cause", "expected"), [(2, "error-32003", 0), (3, "error-32003", 1), (2, "null-id", 1)]
)
def test_a_false_accusation_that_was_mended_leaves_an_older_baseline_green(load, written, cause, expected):
    known = load(f"format = 2\ncatalogue = {written}\n[fail]\nv1  agent  wire.reserved  {cause}\n    in agent/a\n")
    assert code(known, run(result("agent/a", check("wire.reserved", "passed")))) == expected
