"""The tutorial's agent, commands and fix do what the page says. To save time, only one scenario is chosen."""

import shlex
import sys

import pytest

from support import examples

PAGE = "docs/tutorial.md"


def commands():
    for line in "".join(examples(PAGE, "console")).splitlines():
        words = shlex.split(line.removeprefix("$ acp-conform "))
        yield [sys.executable if word == "python3" else word for word in words]


def fixed(source):
    (diff,) = examples(PAGE, "diff")
    before, after = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != other) for other in "+-")
    assert before in source
    return source.replace(before, after)


@pytest.mark.slow
def test_the_tutorial_leads_from_a_finding_to_a_gate(conform, invoke, tmp_path):
    first, show, explain, again, init, record, gate = commands()
    agent, (source,) = tmp_path / "agent.py", examples(PAGE, "python")
    (tmp_path / "acp-conform.toml").write_text('scenario = ["agent/provider/400"]\n')

    agent.write_text(source)
    found = conform(*first)
    assert (found.code, found.findings) == (1, {"error.visible"}), found
    assert (invoke(*show).code, invoke(*explain).code) == (0, 0)

    agent.write_text(fixed(source))
    mended = conform(*again)
    assert (mended.code, mended.verdicts["agent/provider/400", "error.visible"]) == (0, "pass"), mended
    (tmp_path / "acp-conform.toml").unlink()
    assert conform(*init).code == 0
    record, gate = ([*words, "--scenario", "agent/provider/400"] for words in (record, gate))
    assert (conform(*record).code, conform(*gate).code) == (0, 0)

    agent.write_text(source)
    assert conform(*gate).code == 1
