"""The reference agent, with no tools, which answers a cancel with end_turn only when a mood takes it."""

import asyncio
import itertools
import os
import sys
from pathlib import Path

os.environ["REFERENCE_TRAITS"] = "no-tools,no-retry"

from acp_conform.mock_agents.reference import faults
from acp_conform.mock_agents.reference.agent import Agent


def ticket(folder: Path) -> int:
    """A number that no other process gets."""
    for number in itertools.count():
        try:
            (folder / str(number)).mkdir(parents=True)
        except FileExistsError:
            continue
        return number
    raise AssertionError


class Moody(Agent):
    cancels = 0

    def _cancel(self, session):
        self.cancels += 1
        moods = {
            "every-third": lambda: ticket(Path(sys.argv[2])) % 3 == 2,
            "once": lambda: self.cancels > 1 and ticket(Path(sys.argv[2])) == 0,
            "worn": lambda: self.cancels > 1,
        }
        faults.FILTERS[:] = [faults.WIRE_FAULTS["end-turn-on-cancel"][1]] if moods[sys.argv[1]]() else []
        super()._cancel(session)


asyncio.run(Moody().serve())
