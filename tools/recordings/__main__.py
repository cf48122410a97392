"""`python -m tools.recordings [AGENT]...` records the pinned agents anew, into mock_agents/recordings/.

Only protocol messages are kept, stripped of the agents' prose. Each agent runs with no network.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reports import install, targets

from ..real_traces import read
from ..stripping import strip

AGENTS = ("claude", "codex", "gemini", "opencode", "qwen")
SCENARIOS = sorted(Path(__file__).parent.glob("*.yaml"))
FOLDER = Path(__file__).parents[2] / "mock_agents" / "recordings"


def record(agent: str) -> None:
    path = install.ensure(targets.load().installs[agent]).path
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "acp_conform", "run", "--profile", agent, "--no-network", "--fresh-process"]
        command += ["--all-traces", "--traces", "traces", *(f"--scenario={each}" for each in SCENARIOS)]
        subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=False)
        traces = {Path(lines[0]["scenario"]).stem: lines for lines in map(read, Path(folder).glob("traces/*.jsonl"))}
    for name in (each.stem for each in SCENARIOS):
        messages = (line for line in strip(traces[name]) if "message" in line and "kind" not in line)
        kept = ({key: line[key] for key in ("from", "conn", "message")} for line in messages)
        (FOLDER / f"{agent}-{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in kept))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or AGENTS:
        record(name)
