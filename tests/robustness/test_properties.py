"""What holds for any input. The examples are seeded, so every run tries the same ones."""

import itertools
import json
from pathlib import Path

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from robustness.strategies import damage, damaged_traces, instance, values

import support
from acp_conform import jsonrpc, protocol, trace
from acp_conform.cli import outputs
from acp_conform.cli.check import judge_file
from acp_conform.config import Settings
from acp_conform.drivers.recorder import Recorder
from acp_conform.drivers.target import Target
from acp_conform.errors import ConformError
from acp_conform.profiles import AgentProfile
from acp_conform.report import console
from acp_conform.results.model import Run, SubjectInfo
from acp_conform.runner.outcome import conclude
from acp_conform.scenario import Scenario
from acp_conform.trace import io as trace_io
from acp_conform.trace.facts import Observed, RunSettings

AGENT_SCENARIOS = ("cancel/during-permission", "cancel/during-tool", "provider/400-after-tool", "process/stdin-closed")
RUNS = {
    "v1": [
        *support.faults("zero-usage", "leave-tools-open"),
        *(f"--scenario=agent/{name}" for name in AGENT_SCENARIOS),
    ],
}
thorough = settings(max_examples=80, suppress_health_check=list(HealthCheck))


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    return tmp_path_factory.mktemp("properties")


@pytest.fixture(scope="module")
def runs(folder) -> dict[str, support.Outcome]:
    options = ["--all-traces", "-n", "1"]
    return {
        name: support.conform("run", *options, "--traces", name, *words, cwd=folder) for name, words in RUNS.items()
    }


@pytest.fixture(scope="module")
def traces(folder, runs) -> list[list[trace.Line]]:
    """The runs' traces, and each as a bare recording."""
    whole = [[record for _, record in trace_io.read(path, pytest.fail)] for path in sorted(folder.glob("*/*.jsonl"))]
    return whole + [[record for record in records if "kind" not in record] for records in whole]


@given(
    stream=st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"{}", b"abcdefgh", b"\xff", "é".encode()])).map(b"".join),
    cuts=st.lists(st.integers(0, 120)),
    limit=st.integers(1, 20),
)
@settings(max_examples=400)
def test_framing_does_not_depend_on_how_reads_are_split(stream, cuts, limit):
    splitter, edges = jsonrpc.LineSplitter(limit), [0, *sorted(cuts), None]
    lines = [line for start, end in itertools.pairwise(edges) for line in splitter.feed(stream[start:end])]
    expected = [line[: limit + 1] for line in stream.split(b"\n")]
    assert lines + splitter.flush() == [line for line in expected if line.strip()]


@given(st.binary() | values.map(lambda value: json.dumps(value).encode()))
def test_any_line_becomes_a_record_that_survives_saving(line):
    record = trace_io.wire_line("agent", line)
    assert json.loads(trace_io.dumps(record)) == record


def test_text_does_not_count_towards_the_limit_on_values():
    text = '[{\\",:' * jsonrpc.MAX_VALUES
    assert jsonrpc.parse(jsonrpc.encode([text])) == [text]


def test_check_gives_the_verdicts_of_real_runs(folder, runs):
    for name, live in runs.items():
        saved = support.invoke("check", name, cwd=folder)
        assert len(live.checks) > 5, live
        assert (saved.code, saved.checks) == (live.code, live.checks)


@thorough
@given(data=st.data())
def test_any_records_can_be_judged_and_reported(folder, traces, data):
    wire = st.fixed_dictionaries({"from": st.sampled_from(["agent", "client"]), "message": values})
    records = data.draw(damaged_traces(traces) | st.lists(wire, min_size=1))
    path = folder / "damaged.jsonl"
    path.write_text("".join(map(trace_io.dumps, records)))
    refusal = None
    try:
        run = Run(SubjectInfo(None, "any"), [judge_file(path, Settings(), print).result])
    except ConformError as error:
        refusal = str(error)
    if refusal:
        assert refusal.startswith(str(path))
        return
    with open(folder / "console", "w") as stream:
        console.show(run, stream)
    assert all(outputs.render(name, run) for name in ("json", "junit", "markdown", "html"))
    assert all(0 < line <= len(records) for _, check in run.checks() for line in check.evidence)


@thorough
@given(data=st.data())
def test_a_saved_trace_gives_the_live_verdicts_whatever_the_subject_wrote(folder, traces, data):
    header, *records = data.draw(st.sampled_from([records for records in traces if "kind" in records[0]]))
    random = data.draw(st.randoms(use_true_random=True))
    for replacement in data.draw(st.lists(values | st.just("sk-" + "a1" * 12), max_size=5)):
        index = random.choice([index for index, record in enumerate(records) if "kind" not in record])
        records[index] = records[index] | {"message": damage(records[index]["message"], random, replacement)}
    scenario = Scenario(header["scenario"], header["side"], "", tuple(header["exercises"]))
    options = Settings(traces=folder / "again", all_traces=True)

    async def record() -> Recorder:
        recorder = Recorder(
            scenario,
            header["protocol"],
            RunSettings.from_json(header["settings"]),
            Observed.from_json(header["observes"]),
        )
        for each in records:
            recorder.add(each)
        return recorder

    live = conclude(anyio.run(record), scenario, Target(AgentProfile(), options, None))
    saved = judge_file(Path(live.runs[0].trace), options, pytest.fail).result
    assert [(check.rule, check.verdict, check.evidence) for check in saved.checks] == [
        (check.rule, check.verdict, check.evidence) for check in live.checks
    ]


@pytest.mark.parametrize("version", protocol.VERSIONS)
def test_the_fast_and_the_explaining_validator_agree(version):
    definitions = json.loads(Path(protocol.__file__).with_name(f"v{version}.json").read_bytes())["$defs"]
    messages = sorted(name for name, body in definitions.items() if "x-method" in body)
    updates = [name for name in messages if definitions[name]["x-method"] == "session/update"]
    schemas, answers = protocol.schemas(version), []

    @settings(thorough, max_examples=150)
    @given(st.sampled_from(messages) | st.sampled_from(updates), st.randoms(use_true_random=True), values)
    def agree(name, random, replacement):
        sound = instance(definitions[name], definitions, random)
        for value in (sound, damage(sound, random, replacement)):
            answers.append(schemas.accepts(name, value))
            assert answers[-1] == (not schemas.problems(name, value)), value

    agree()
    assert min(answers.count(True), answers.count(False)) > len(answers) / 5
