"""Reads a trace of release 0.1 as if today's mock had written it.

That release's mocks lacked three notes, and its rules took the same facts from the scenario's `exercises` instead.
"""

from ...trace.records import Header, MockEvent, MockNote

_IMPLIED: dict[str, MockEvent] = {
    "client.late-output": "answers-late",
    "client.usage-omitted": "no-usage",
    "client.agent-name": "no-title",
}


def implied_notes(header: Header) -> list[MockNote]:
    promised = header.exercises if header.tool and header.tool.startswith("0.1.") else None
    return [MockNote(event, at=header.at) for rule, event in _IMPLIED.items() if rule in (promised or ())]
