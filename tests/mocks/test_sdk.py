import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_plain_client_on_the_python_sdk(conform):
    """It completes its turns. The SDK leaves a stop's permission requests to its user, who here approves them."""
    client = [sys.executable, Path(__file__).with_name("sdk_client.py"), "{agent}", "{prompt}"]
    chosen = [f"--scenario=client/{name}" for name in ("late-end-turn", "permission-during-stop[once]", "string-ids")]
    outcome = conform("run", "--client", "-n", 1, *chosen, "--", *client)
    assert outcome.findings == {"client.late-permission"}, outcome
    assert outcome.rules("pass") >= {"client.cancel-sent", "client.late-output", "client.request-ids", "wire.schema"}
