"""Each `acp-conform` command in the manual is run by a shell, with the reference subjects under the names it uses.

To save time, one that would play the whole catalogue plays one scenario, and `explore` only sweeps.
The rules' examples are left to tests/docs/test_manual.py.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import support
from acp_conform import profiles

pytestmark = pytest.mark.interop
MODULE = f'exec "{sys.executable}" -m acp_conform.mock_agents'
PROGRAMS = {
    "my-agent": f"{MODULE}.reference",
    "bin/node": f"{MODULE}.reference",
    "bin/my-client": f'{MODULE}.reference_client exec "$@"',
}


def commands(page):
    in_tables = re.findall(r"`(acp-conform [^`]*(?:my-agent|reference|ignore-|\.jsonl)[^`]*)`", read(page))
    lines = [line for block in support.examples(page, "sh") for line in block.splitlines()]
    found = [*(line for line in lines if line.startswith("acp-conform ")), *in_tables]
    # These read what the user's editor has recorded. tests/mocks/ plays that part.
    return [command for command in dict.fromkeys(found) if not re.search("/tmp/|/path/to/", command)]


def read(page):
    return (support.ROOT / page).read_text("utf-8")


def shortened(command):
    if command.startswith("acp-conform explore"):
        return command.replace("explore", "explore --cases 0", 1)
    if command.startswith("acp-conform run") and "--scenario" not in command:
        scenario = "client/cooperative" if "client" in command else "agent/turn/plain"
        return command.replace("run", f"run --scenario {scenario}", 1)
    return command.replace("--repeat 5", "--repeat 2")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with the files that the manual takes for granted."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "bin").mkdir()
    for name, line in PROGRAMS.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    shutil.copy(Path(profiles.__file__).with_name("reference-client.toml"), folder / "my-client.toml")
    (folder / "my-script.yaml").write_text(support.examples("docs/reference/mocks.md", "yaml")[0])
    (folder / "my-scenario.yaml").write_text(support.examples("docs/scenarios.md", "yaml")[0])
    chosen = ["--scenario", "agent/cancel/mid-stream", "--all-traces"]
    assert support.conform("run", *support.REFERENCE, *chosen, "--json", "main.json", cwd=folder).code == 0
    for name in ("branch.json", "shards/1.json", "nights/1.json"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "main.json", folder / name)
    return folder


def leave_a_finding(folder):
    """The results and traces that docs/reading.md reads."""
    chosen = ["--scenario", "agent/cancel/during-tool", "--scenario", "agent/turn/tool", "--all-traces"]
    outcome = support.conform(
        "run", *support.faults("end-turn-on-cancel"), *chosen, "--json", "results.json", cwd=folder
    )
    assert outcome.code == 1, outcome


@pytest.mark.parametrize("page", [page for page in support.PAGES if commands(page)])
def test_the_commands_of_a_page_work_in_order(project, installed, tmp_path, page):
    shutil.copytree(project, tmp_path, dirs_exist_ok=True)
    if page == "docs/reading.md":
        leave_a_finding(tmp_path)
    path = f"{tmp_path / 'bin'}:{Path(sys.executable).parent}:{installed('opencode').path}"
    # `init` leaves a file that would steer the others.
    for command in sorted(commands(page), key=lambda command: " init " in command):
        done = subprocess.run(
            ["sh", "-c", shortened(command)],
            cwd=tmp_path,
            env=support.environment({"PATH": path}),
            input='{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}\n',
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == (1 if "FAULTS" in command else 0), f"{command}\n{done.stdout}\n{done.stderr}"
