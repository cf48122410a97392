"""Agents that a toolchain builds or fetches still start once HOME is a scratch folder."""

import json
import shutil
import sys

import pytest

pytestmark = pytest.mark.interop
REFERENCE = [sys.executable, "-m", "acp_conform.mock_agents.reference"]
"""Each project's program hands over to the reference agent, so that a whole scenario can be judged."""
PROGRAM, ARGUMENTS = json.dumps(REFERENCE[0]), json.dumps(REFERENCE[1:])
PROJECTS = {
    "cargo run --quiet --offline": {
        "Cargo.toml": '[package]\nname = "agent"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/main.rs": f"fn main() {{ std::process::Command::new({PROGRAM}).args({ARGUMENTS}).status().unwrap(); }}",
    },
    "npx --offline my-agent": {
        "package.json": '{"name": "my-agent", "version": "1.0.0", "bin": {"my-agent": "agent.js"}}',
        "agent.js": "#!/usr/bin/env node\n"
        f'require("child_process").spawn({PROGRAM}, {ARGUMENTS}, {{stdio: "inherit"}})',
    },
    "uv run --offline agent.py": {
        "pyproject.toml": '[project]\nname = "agent"\nversion = "1"\nrequires-python = ">=3.9"\n',
        "agent.py": f"import os\nos.execv({PROGRAM}, {REFERENCE!r})",
    },
}


@pytest.mark.parametrize("command", PROJECTS)
def test_an_agent_behind_a_launcher_is_clean(conform, tmp_path, command):
    assert shutil.which(command.split()[0]), "the interop session needs this program on PATH"
    for name, text in PROJECTS[command].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    chosen = ["--scenario", "agent/cancel/during-tool", "--scenario", "agent/process/stdin-closed"]
    outcome = conform("run", "--no-network", "--strict", *chosen, "--", *command.split())
    assert outcome.code == 0, outcome
    assert {"cancel.stops-tool", "process.exits"} <= outcome.rules("pass")
