import json
import re
import subprocess
import sys

import pytest
import yaml

from support import ROOT, environment

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def action(tmp_path):
    def action(**given):
        inputs = {
            name: given.get(name.replace("-", "_"), spec.get("default")) for name, spec in ACTION["inputs"].items()
        }
        env = environment({"ACP_CONFORM_INPUTS": json.dumps(inputs), "GITHUB_OUTPUT": str(tmp_path / "outputs")})
        code = subprocess.run([sys.executable, ROOT / "tools/action.py"], cwd=tmp_path, env=env).returncode
        found = re.findall(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", (tmp_path / "outputs").read_text())
        return code, {name: value for name, _, value in found}

    return action


def test_no_expression_is_pasted_into_a_shell_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.parametrize(("fail", "code"), [("true", 1), ("false", 0)])
def test_a_failure_sets_the_outputs(action, tmp_path, capfd, fail, code):
    (tmp_path / "app").mkdir()
    subject = {
        "profile": "reference",
        "scenario": "agent/cancel/mid-stream\n",
        "env": "REFERENCE_FAULTS=end-turn-on-cancel",
    }
    exited, outputs = action(**subject, working_directory="app", output_directory="a\nfailed=0", fail=fail)
    assert (exited, outputs["exit-code"], outputs["failed"]) == (code, "1", "1")
    (annotation,) = [line for line in capfd.readouterr().out.splitlines() if line.startswith("::")]
    assert annotation.startswith("::error title=stop.cancelled")
    assert outputs.keys() == ACTION["outputs"].keys()
    assert outputs["html"] == str(tmp_path / "app/a\nfailed=0/report.html")


def test_inputs_reach_the_subject_as_data(action, tmp_path):
    (tmp_path / "echo.py").write_text("import os, sys; print([*sys.argv[1:], os.environ['A']], file=open('got', 'w'))")
    command = f"'{sys.executable}' echo.py '$(touch owned)' `id` $HOME * ; touch owned"
    code, outputs = action(command=command, env="A=$(touch owned)", fail="false")
    assert (code, outputs["exit-code"]) == (2, "2")
    expected = ["$(touch owned)", "`id`", "$HOME", "*", ";", "touch", "owned", "$(touch owned)"]
    assert (tmp_path / "got").read_text() == f"{expected}\n"
    assert not (tmp_path / "owned").exists()


@pytest.mark.parametrize("given", [{"command": "'open"}, {"fail": "no"}, {"working_directory": "missing"}])
def test_a_bad_input_fails_the_step(action, given):
    assert action(**given) == (2, {"exit-code": "2"})
