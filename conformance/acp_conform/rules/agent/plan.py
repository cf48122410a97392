"""The rule on plans."""

from ...history import History
from ...history.capabilities import client_offers, handshake_of
from ..base import Findings, passed, rule, violated


@rule(
    "plan.preferred",
    "should",
    source="v1/agent-plan#plan-operations",
    fix="Send plan_update to a client whose capabilities have plan, and the plan update only to the others.",
    harm="cosmetic",
    otherwise="The agent reported no plan to a v1 client that advertises plan.",
)
def preferred(history: History) -> Findings:
    """In v1 a client that advertises `plan` is sent plans as `plan_update`."""
    for session in history.sessions():
        handshake = handshake_of(session.connection)
        if session.connection.version >= 2 or handshake is None or not client_offers(handshake, "plan"):
            continue
        if old := session.panels.latest("plan"):
            yield violated(
                "The client advertised plan, but the agent sent the older update.",
                handshake.at,
                old.at,
                cause="older-update",
            )
        for update in session.panels.updates("plan_update"):
            yield passed("", update.at)
