"""Measures of whole runs."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from acp_conform import profiles
from acp_conform.drivers.process.supervisor import descendants

from .measuring import TOOL, Figure, full_run

RELEASED = "7493f55"
"""The commit of release 0.2.0."""
_REFERENCE = '"$0" -P -m acp_conform.mock_agents.reference'
_WITHOUT = "grep --line-buffered --text -v"
_NO_ANSWER = {
    "never ends a turn": ["--env=REFERENCE_FAULTS=never-end"],
    "never shows its reply": ["--", "sh", "-c", f"{_REFERENCE} | {_WITHOUT} agent_message_chunk", sys.executable],
    "ignores every prompt": ["--", "sh", "-c", f"{_WITHOUT} session/prompt | {_REFERENCE}", sys.executable],
}
"""The options that make the reference agent so."""


def workers(folder: Path) -> Iterator[Figure]:
    serial, _ = full_run(folder, "reference", "-n", "1")
    parallel, _ = full_run(folder, "reference")
    yield Figure(
        "Default workers against `-n 1`, whole catalogue, reference agent",
        "half the time plus 2 s",
        f"{parallel.wall:.1f} s against {serial.wall:.1f} s",
        parallel.wall <= serial.wall / 2 + 2,
    )


def overhead(folder: Path) -> Iterator[Figure]:
    """pi runs on Node, so each Python process of the run is the harness's: the controller, a worker or a supervisor."""
    python, spent = os.path.realpath(sys.executable), dict[int, float]()

    def sample(root: int) -> None:
        for pid in (root, *descendants(root)):
            with contextlib.suppress(OSError):
                if pid == root or os.readlink(f"/proc/{pid}/exe") == python:
                    spent[pid] = time.clock_gettime(~pid << 3 | 2)  # the id of that process's CPU clock

    total, _ = full_run(folder, "pi", sample=sample)
    own = sum(spent.values())
    yield Figure(
        "The harness's own CPU in a full run on pi",
        "10% of the total",
        f"{own / total.cpu:.1%} ({own:.1f} s of {total.cpu:.1f} s)",
        own <= total.cpu / 10,
    )


def reuse(folder: Path) -> Iterator[Figure]:
    fresh, expected = full_run(folder, "qwen", "--fresh-process")
    reused, verdicts = full_run(folder, "qwen")
    differing = sorted({key for key, _ in expected.items() ^ verdicts.items()}, key=str)
    for key in differing:
        print(f"{key}: {expected.get(key)}, but {verdicts.get(key)} in a shared process", file=sys.stderr)
    yield Figure(
        "The default against `--fresh-process`, on qwen",
        "about 2 times faster, same verdicts",
        f"{fresh.wall / reused.wall:.1f} times ({reused.wall:.0f} s against {fresh.wall:.0f} s; "
        f"CPU {reused.cpu:.0f} s against {fresh.cpu:.0f} s); {len(differing)} of {len(expected)} verdicts differ",
        fresh.wall >= 1.8 * reused.wall and not differing,
    )


def release(folder: Path) -> Iterator[Figure]:
    """Each release plays its own catalogue. code-puppy has today's profile in both."""
    root = Path(__file__).parent.parent
    subprocess.run([sys.executable, "-m", "venv", folder / "released"], check=True)
    pip = [str(folder / "released/bin/python"), "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, f"git+{root.as_uri()}@{RELEASED}"], check=True)
    released = [str(folder / "released/bin/acp-conform")]
    for profile in ("qwen", "pi"):
        (before, _), (now, _) = full_run(folder, profile, tool=released), full_run(folder, profile)
        measured = f"{now.wall / before.wall:.2f} ({now.wall:.0f} s against {before.wall:.0f} s)"
        yield Figure(f"A whole run against 0.2.0's, on {profile}", "0.7", measured, now.wall <= 0.7 * before.wall)
    quickly = ["--quick", f"--profile={profiles.built_in()['code-puppy']}"]
    (before, _), (now, _) = (full_run(folder, "code-puppy", *quickly, tool=tool) for tool in (released, TOOL))
    measured = f"{now.cpu / before.cpu:.2f} ({now.cpu:.0f} s against {before.cpu:.0f} s)"
    yield Figure("The CPU of `--quick` against 0.2.0's, on code-puppy", "a third", measured, now.cpu <= before.cpu / 3)


def quick(folder: Path, profile: str = "qwen") -> Iterator[Figure]:
    whole, _ = full_run(folder, profile)
    part, _ = full_run(folder, profile, "--quick")
    yield Figure(
        f"`--quick` against a full run, on {profile}",
        "a fifth",
        f"{part.wall / whole.wall:.2f} ({part.wall:.0f} s against {whole.wall:.0f} s; "
        f"CPU {part.cpu:.0f} s against {whole.cpu:.0f} s)",
        part.wall <= whole.wall / 5,
    )


def unanswered(folder: Path) -> Iterator[Figure]:
    correct, _ = full_run(folder, "reference")
    for what, options in _NO_ANSWER.items():
        broken, verdicts = full_run(folder, "reference", *options)
        if not {"fail", "inconclusive"} & set(verdicts.values()):
            sys.exit(f"the agent that {what} has passed, so its time says nothing")
        yield Figure(
            f"A full run on an agent that {what}, against the correct one",
            "2 times as long",
            f"{broken.wall / correct.wall:.2f} ({broken.wall:.1f} s against {correct.wall:.1f} s; "
            f"CPU {broken.cpu:.1f} s against {correct.cpu:.1f} s)",
            broken.wall <= 2 * correct.wall,
        )
