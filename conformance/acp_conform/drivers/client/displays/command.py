"""The profile's `screen` command, which prints all that is on show."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..programs import Programs, failure_of
from . import DisplayError, Frame


@dataclass
class ScreenCommand:
    argv: Sequence[str]
    programs: Programs
    timeout: float

    async def read(self) -> Frame:
        code, output, errors = await self.programs.ask(self.argv, self.timeout)
        if code != 0:
            raise DisplayError(f"the profile's `screen` command {failure_of(code, errors)}")
        return Frame(output.decode(errors="replace"))

    async def screenshot(self) -> None:
        return None
