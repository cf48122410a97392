"""Reads the traces and scenarios of release 0.1 as today's.

That release's mocks lacked three notes, and its rules took the same facts from the scenario's `exercises` instead.
Nor did it mark a background program's output as a log.
"""

from ...trace.records import Header, MockEvent, MockNote, Output, Screen
from ..model import History

_IMPLIED: dict[str, MockEvent] = {
    "client.late-output": "answers-late",
    "client.usage-omitted": "no-usage",
    "client.agent-name": "no-title",
}


def _is_of_first_release(header: Header) -> bool:
    return bool(header.tool and header.tool.startswith("0.1."))


def implied_notes(header: Header) -> list[MockNote]:
    """The notes for which a scenario's promises stand. A user's own scenario may have been written for that release."""
    may_lack = _is_of_first_release(header) or (header.scenario or "").endswith((".yaml", ".yml"))
    promised = header.exercises or () if may_lack else ()
    return [MockNote(event, at=header.at) for rule, event in _IMPLIED.items() if rule in promised]


def is_log(history: History, output: Output) -> bool:
    """In a trace of release 0.1, a log is what `start` prints while another program draws the screen."""
    if output.log is not None or not _is_of_first_release(history.header):
        return bool(output.log)
    screen = history.first(Screen)
    return output.action == "start" and screen is not None and screen.command != output.command
