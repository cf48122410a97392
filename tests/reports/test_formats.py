import io
import json
import re
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from acp_conform.errors import ConformError
from acp_conform.report import console, html, junit, markdown, matrix, summary
from acp_conform.report.compare import compare
from acp_conform.results import file as results_file
from acp_conform.results.model import Event
from acp_conform.rules import RULES
from tests.reports.samples import HOSTILE, UNSAFE_IN_A_LOG, check, every_verdict, hostile, one, result, run, save


def shown(show, subject):
    stream = io.StringIO()
    show(subject, stream)
    return stream.getvalue()


def test_the_console_says_one_cause_once():
    text = shown(console.show, run(*(result(f"agent/{name}", check()) for name in "abc")))
    assert text.splitlines()[1:] == [
        "FAIL stop.cancelled (spec MUST) in agent/a and 2 more",
        "  It was violated.",
        f"  Effect: {summary.EFFECTS[RULES['stop.cancelled'].harm]}",
        "    0.412  provider  holds the stream open",
        "    0.431  client    session/cancel",
        "    0.498  agent     answers end_turn   <--",
        f"  Fix: {RULES['stop.cancelled'].fix}",
        "  Also in: agent/b and agent/c",
        "  Repeat: acp-conform run --scenario agent/a -- ./my-agent",
        "",
        "Exercised: stop reason in 3 scenarios. NOT exercised: usage, finalization.",
        "Failed. mine 1.0: 1 failure; 0 checks passed in 3 scenarios",
    ]


@pytest.mark.parametrize("sample", [every_verdict(shard=(1, 2)), hostile(error=HOSTILE, complete=False)])
def test_results_match_their_schema_and_survive_saving(tmp_path, sample):
    path = save(tmp_path / "results.json", sample)
    schema = json.loads(results_file.SCHEMA.read_text())
    jsonschema.validate(json.loads(path.read_text()), schema)
    assert json.loads(path.read_text()).keys() == schema["properties"].keys()
    assert results_file.load(path) == sample


def test_what_a_client_showed_is_printed_saved_and_in_the_schema(tmp_path):
    sample = one("inconclusive", screen=["Sign in to go on"])
    assert "screen    Sign in to go on" in shown(console.show, sample)
    path = save(tmp_path / "results.json", sample)
    assert results_file.load(path) == sample
    (saved,) = json.loads(path.read_text())["results"][0]["checks"]
    assert saved.keys() == json.loads(results_file.SCHEMA.read_text())["$defs"]["check"]["properties"].keys()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"basis": "must"', '"basis": "may"', r" results\[0\].checks\[0\].basis: not a results file"),
        ('"lane": "provider"', '"lane": 3', r" results\[0\].runs\[0\].timeline\[1\].lane"),
        ('"basis": "must"', '"basis": must', "{line}: not valid JSON"),
    ],
)
def test_damaged_results_are_refused_by_key_path_or_line(tmp_path, old, new, message):
    text = results_file.dumps(one("violated"))
    line = text[: text.index(old)].count("\n") + 1
    (tmp_path / "results.json").write_text(text.replace(old, new))
    with pytest.raises(ConformError, match=rf"results\.json:{message.format(line=line)}"):
        results_file.load(tmp_path / "results.json")


@pytest.mark.parametrize(
    "text",
    ["", "[]", "null", "{}", '{"format": 2}', results_file.dumps(one("violated")).replace('"violated"', '"passed"')],
    ids=lambda text: text[:14],
)
def test_other_json_is_not_taken_for_results(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(ConformError, match=r"results\.json"):
        results_file.load(tmp_path / "results.json")


def test_junit_has_a_case_for_each_check():
    root = ElementTree.fromstring(junit.render(every_verdict()))
    cases = {(c.get("classname"), c.get("name")): [child.tag for child in c] for c in root.iter("testcase")}
    assert cases == {
        ("agent/a", "stop.cancelled"): ["failure"],
        ("agent/a", "usage.accurate"): ["system-out"],
        ("agent/a", "wire.schema"): [],
        ("agent/b", "stop.cancelled"): ["failure"],
        ("agent/b", "usage.omitted"): ["error"],
        ("agent/c", "tool.finalized"): ["skipped"],
        ("agent/c", "stop.cancelled"): [],
    }
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["7", "2", "1", None]
    assert [suite.get("skipped") for suite in root] == ["0", "0", "1"]
    assert "answers end_turn   <--" in root.find(".//failure").text


@pytest.mark.parametrize(
    "sample",
    [
        *(one(outcome) for outcome in ("violated", "passed", "inconclusive", "not_applicable")),
        *(one("violated", baseline=standing) for standing in ("known", "flaky", "later")),
        one("violated", severity="warning"),
        one("passed", baseline="stale"),
        run(error="It does not start."),
        run(complete=False),
        run(required=["stop.cancelled"]),
    ],
)
def test_junit_is_red_exactly_when_the_exit_code_is(sample):
    root = ElementTree.fromstring(junit.render(sample))
    assert bool(int(root.get("failures")) + int(root.get("errors"))) == bool(sample.exit_code)


def test_markdown_has_the_findings_and_what_was_exercised():
    page = MarkdownIt().render(markdown.render(every_verdict()))
    assert "stop.cancelled (spec MUST) in agent/a and 1 more</h3>" in page
    assert "answers end_turn   &lt;--" in page
    assert "NOT exercised: usage, finalization." in page


def test_markdown_stays_under_the_limit_of_a_step_summary():
    results = [result(f"agent/{n}", check(message=f"{n} {'*' * 5000}", evidence=[*range(12)])) for n in range(300)]
    for each in results:
        each.runs[0].timeline = [Event(line, 0, "agent", "\x00" * 240) for line in range(12)]
    text = markdown.render(run(*results))
    assert len(text.encode()) < 2**20
    assert "And 240 more findings" in text


def markup_of(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return [(each.type, each.content if "html" in each.type else "") for t in tokens for each in t.children or [t]]


def test_hostile_text_adds_no_markup_to_markdown(monkeypatch):
    def documents():
        sample = hostile()
        yield markdown.render(sample, compare(run(), sample))
        yield markdown.render(hostile(error="one line"))
        yield matrix.as_markdown(matrix.columns([sample]))

    attacked = list(documents())
    monkeypatch.setattr("tests.reports.samples.HOSTILE", "plain")
    for text, plain in zip(attacked, documents(), strict=True):
        assert sorted(markup_of(text)) == sorted(markup_of(plain))
        assert not UNSAFE_IN_A_LOG.search(text)


@pytest.mark.parametrize("text", ["- a", "1. a", "# a", "> a", "__a__ snake_case *b*", "    a", "a\\", "&amp; <b> `c`"])
def test_escaped_markdown_reads_as_the_text_itself(text):
    _, inline, _ = MarkdownIt().parse(markdown.escape(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", text.strip())]


def test_hostile_text_cannot_steer_a_terminal_or_a_log():
    text = shown(console.show, hostile()) + shown(console.show_changes, compare(run(), hostile()))
    assert r"\x1b[2J" in text
    assert not UNSAFE_IN_A_LOG.search(text)


def test_hostile_text_cannot_break_junit():
    text = junit.render(hostile(error=HOSTILE))
    root = ElementTree.fromstring(text.encode())
    assert "<script>window.pwned=1</script>]]>" in root.find(".//failure").get("message")
    assert not UNSAFE_IN_A_LOG.search("\n".join(root.itertext()))
    assert "[[ATTACHMENT|" not in "".join(root.itertext())


def test_hostile_text_cannot_add_a_tag_to_html():
    sample = hostile()
    page = html.render(sample, compare(run(), sample)).encode().decode()
    assert (page.count("<script"), page.count("<img"), page.count("</title>")) == (1, 0, 1)
    assert not re.search(r"[\x00\x1b\x9b\u202e]", page)
