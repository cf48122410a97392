"""What an agent's warm-up hands to `init`, beyond its facts. It imports no driver, so it loads on Windows too."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import ConformError
from .facts import AgentFacts
from .target import WarmUp


@dataclass(frozen=True)
class AgentWarmUp(WarmUp[AgentFacts]):
    """With what `init` shows and saves when something went wrong. Neither is masked yet."""

    trace: tuple[str, ...] = ()
    last_words: str = ""


class NotTestable(ConformError):
    """The subject started, but did not get as far as a turn. `trace` is not masked yet."""

    def __init__(self, message: str, trace: Sequence[str]) -> None:
        super().__init__(message)
        self.trace = trace
