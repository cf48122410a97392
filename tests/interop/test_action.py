"""The GitHub Action and the workflows. The script's own behaviour is tested in tests/reports/test_action_script.py."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from support import ROOT, environment

pytestmark = pytest.mark.interop

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def actionlint(tmp_path):
    """Lints these workflows in a repository that holds the action."""

    def actionlint(*workflows):
        (tmp_path / ".git").mkdir()
        (tmp_path / ".github/workflows").mkdir(parents=True)
        shutil.copy(ROOT / "action.yml", tmp_path)
        for number, text in enumerate(workflows):
            (tmp_path / f".github/workflows/{number}.yml").write_text(text)
        done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return actionlint


def test_the_workflows_and_the_documented_recipes_pass_actionlint(actionlint):
    recipes = re.findall(r"```yaml\n(on: .*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    workflows = [path.read_text() for path in (ROOT / ".github/workflows").iterdir()]
    assert len(recipes) == len(workflows) == 2
    assert actionlint(*workflows, *(text.replace("OWNER/acp-conform@COMMIT", "./") for text in recipes)) == (0, "")


def test_the_actions_own_steps_pass_actionlint(actionlint):
    """It reads only an action's metadata, so the steps are given to it as a workflow's."""
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    assert actionlint(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"job": job}})) == (0, "")


def test_the_actions_steps_install_the_tool_and_run_it(tmp_path):
    source = tmp_path / "the action"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "reports", "build", "*.egg-info"))
    given = {"profile": "reference", "scenario": "agent/cancel/mid-stream", "env": "A=$(touch owned)"}
    inputs = {name: given.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()}
    expressions = {
        "${{ steps.python.outputs.python-path }}": sys.executable,
        "${{ toJSON(inputs) }}": json.dumps(inputs),
    }
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_ACTION_PATH": source, "GITHUB_OUTPUT": tmp_path / "outputs"}
    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        variables = {name: expressions[text] for name, text in step["env"].items()} | runner
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        subprocess.run(command, cwd=tmp_path, env=environment(variables), check=True)
    outputs = dict(re.findall(r"(.+)<<\w+\n(.*)\n", (tmp_path / "outputs").read_text()))
    assert outputs.keys() == ACTION["outputs"].keys()
    assert (outputs["exit-code"], outputs["failed"]) == ("0", "0")
    assert "stop.cancelled" in (tmp_path / "acp-conform-report/report.html").read_text()
    assert not (tmp_path / "owned").exists()
