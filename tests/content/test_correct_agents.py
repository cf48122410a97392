"""The laws allow what correct agents do: notices, wrapping, truncation, partial diffs, tools on demand."""

import pytest
from playing import play


@pytest.mark.parametrize(
    ("traits", "protocol"),
    [
        ("own-notices,short-output,fenced-output,plain-titles,fragment-diffs,tools-on-demand", 1),
        ("no-stream,errors-as-text,side-requests,no-permission,lazy-tools", 2),
    ],
)
@pytest.mark.slow
def test_a_variation_of_the_reference_agent_keeps_the_laws(traits, protocol, tmp_path):
    outcome = play("agent/content", traits=traits, protocol=protocol, folder=tmp_path)
    assert (outcome.code, outcome.findings) == (0, set()), outcome
    assert {"content.edit", "content.mcp", "content.odd-reply", "content.result"} <= outcome.rules("pass")
