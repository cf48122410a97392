"""Small runs built by hand, and an agent whose every word is an attack on a report."""

import json
import re
import sys
from pathlib import Path

from acp_conform.results import file as results_file
from acp_conform.results.model import CaseRun, Check, Event, Run, ScenarioResult, SubjectInfo

HOSTILE = (
    '</pre></title>"><img src=x onerror="window.pwned=1"><script>window.pwned=1</script>]]>'
    "\x1b[2J\x1b]0;title\x07\x9b31m\x00\x08\r\ud800\u202e"
    "\n::error::owned\n  ::set-output name=a::b\n##[error]owned ##vso[task.complete]"
    "\n```\n# heading | [link](http://localhost/) ![image](x) www.example.test [[ATTACHMENT|/secret]]"
)
UNSAFE_IN_A_LOG = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]|^\s*::|##\w*\[", re.MULTILINE)
TIMELINE = [
    Event(1, 0.1, "client", "session/prompt"),
    Event(2, 0.412, "provider", "holds the stream open"),
    Event(3, 0.431, "client", "session/cancel"),
    Event(4, 0.498, "agent", "answers end_turn", '{"stopReason": "end_turn"}'),
    Event(5, 0.6, "harness", "ends the trace"),
]


def check(rule="stop.cancelled", outcome="violated", severity="error", **more) -> Check:
    message = "" if outcome == "passed" else f"It was {outcome}."
    made = Check(rule, "agent", "must", severity, outcome, **{"message": message, "evidence": [2, 3, 4], **more})
    made.repeats = made.repeats or [made.verdict]
    return made


def result(scenario: str, *checks: Check, **more) -> ScenarioResult:
    return ScenarioResult(scenario, None, 1, "A title", list(checks), [CaseRun(0.6, None, list(TIMELINE))], **more)


def run(*results: ScenarioResult, label="mine", day=1, **more) -> Run:
    subject = SubjectInfo("agent", label, label, "1.0", ["--", "./my-agent"])
    return Run(subject, list(results), finished=f"2026-12-{day:02}T02:00:00.000+00:00", **more)


def one(outcome: str | None, **more) -> Run:
    """A run with a single check; with None, its rule did not arise."""
    return run(result("agent/a", *([check(outcome=outcome, **more)] if outcome else [])))


def every_verdict(**more) -> Run:
    return run(
        result("agent/a", check(), check("usage.accurate", severity="warning"), check("wire.schema", "passed")),
        result("agent/b", check(), check("usage.omitted", "inconclusive")),
        result("agent/c", check("tool.finalized", "not_applicable"), check("stop.cancelled", "passed")),
        **more,
    )


def hostile(**more) -> Run:
    """Hostile text in every field that a subject, a recording or a results file can fill."""
    events = [Event(line, 0.1, "agent", HOSTILE, HOSTILE) for line in (2, 3, 4)]
    checks = [check(message=HOSTILE), check(HOSTILE, "inconclusive", message=HOSTILE)]
    checks += [check("wire.schema", "not_applicable", message=HOSTILE), check("wire.framing", baseline="known")]
    scenario = ScenarioResult(HOSTILE, HOSTILE, 1, HOSTILE, checks, [CaseRun(1, HOSTILE, events)])
    fields = {"notices": [HOSTILE], "finished": HOSTILE, "tool": HOSTILE, "spec_schema": HOSTILE, "required": [HOSTILE]}
    return Run(SubjectInfo("agent", HOSTILE, f"{HOSTILE}!", HOSTILE, [HOSTILE]), [scenario], **fields | more)


def save(path: Path, saved: Run) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(results_file.dumps(saved))
    return path


_LOUD_AGENT = """
import json, os, sys
TEXT = json.loads({text!r}) + " " + os.environ.get("SECRET", "")
def send(**message):
    print(json.dumps(dict(jsonrpc="2.0", **message)), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "initialize":
        send(id=request["id"], result=dict(protocolVersion=1, agentInfo=dict(name=TEXT, version=TEXT)))
    elif request.get("method") == "session/new":
        send(id=request["id"], result=dict(sessionId="s"))
    elif request.get("method") == "session/prompt":
        print(json.dumps(TEXT), file=sys.stderr, flush=True)
        print("log:", json.dumps(TEXT), flush=True)
        update = dict(sessionUpdate="agent_message_chunk", content=dict(type="text", text=TEXT))
        send(method="session/update", params=dict(sessionId="s", update=update))
        send(id=request["id"], result=dict(stopReason=TEXT))
    elif "id" in request:
        send(id=request["id"], error=dict(code=-32601, message=TEXT))
"""


def loud_agent(folder: Path, text: str) -> list[str]:
    """The command of an agent that says this text, and its $SECRET, wherever it can."""
    (folder / "loud.py").write_text(_LOUD_AGENT.format(text=json.dumps(text)))
    return [sys.executable, str(folder / "loud.py")]
