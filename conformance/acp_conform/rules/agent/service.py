"""The rule on a client whose file or terminal service fails."""

from ...history import History
from ...history.services import failed_services, is_service
from ..base import Findings, essential_rule, passed
from ..evidence import missed, went_away


@essential_rule(
    "service.errors",
    source="v1/overview#error-handling",
    fix="Catch the client's error, fail the tool call with it, and go on with the turn or end it.",
    needs="a file or terminal request that the client fails; an agent that does that work itself can skip this "
    "scenario",
)
def errors(history: History) -> Findings:
    """A turn still ends, in any way, when the client answers a file or terminal request with an error."""
    if not any(map(is_service, history.calls())):
        return
    for turn in history.turns:
        if turn.marker is None or turn.cancel or not (failed := failed_services(turn)):
            continue
        held = any(e.still_held for e in turn.exchanges) or any(command.running for command in turn.commands)
        if turn.end:
            yield passed("", failed[0].at, turn.end.at)
        elif lost := turn.connection.lost:
            yield went_away("The client answered a request with an error, and the agent went away.", failed[0].at, lost)
        elif (miss := turn.timeout("turn_end")) and not held and all(call.answer for call in turn.permissions):
            yield missed(
                miss,
                "The client answered a request with an error, and the turn never ended.",
                failed[0].at,
                cause="never-ended",
            )
