"""What the step `wait` of an agent scenario can wait for. Each has one `@performs` function in drivers/agent/steps/."""

from collections.abc import Sequence

from ..declared import key
from .agent_steps import TurnStep, Wait, require_prompt
from .base import Step


class TurnWait(Wait, TurnStep):
    """An event of the named turn, or of the newest."""


class WaitAfterPrompt(Wait):
    """An event of the whole process, which only a turn can bring about."""

    def check(self, earlier: Sequence[Step]) -> None:
        require_prompt(earlier, None)


class ModelRequest(TurnWait, name="model_request"):
    """The agent has called the model."""


class ModelHeld(TurnWait, name="model_held"):
    """The reply has reached its `hold`."""


class CommandRunning(TurnWait, name="command_running"):
    """The `long` command is in the process table."""


class PermissionAsked(TurnWait, name="permission"):
    """A permission request is open."""


class Backoff(TurnWait, name="backoff"):
    """Halfway between an `http_error` and its retry. An earlier turn must show how long that is."""


class Told(TurnWait, name="told"):
    """After a provider's failure, the turn has ended or the user has been told something."""


class TurnEnd(TurnWait, name="turn_end"):
    """The turn has ended, and 300 ms more. `seconds` takes the place of `--timeout`."""

    seconds: float | None = key({"type": "number", "exclusiveMinimum": 0, "maximum": 3600}, None)


class Accepted(TurnWait, name="accepted"):
    """The agent has answered the prompt (v2)."""


class RequiresAction(TurnWait, name="requires_action"):
    """The agent has reported that state (v2)."""


class Withdrawal(TurnWait, name="withdrawal"):
    """The agent has withdrawn its permission requests (v2)."""


class Subagent(TurnWait, name="subagent"):
    """The model of each subagent has finished: those of the named turn, or else all."""


class TerminalsReleased(WaitAfterPrompt, name="terminals_released"):
    """The agent has released its terminals."""


class Stored(WaitAfterPrompt, name="stored"):
    """After `close_stdin`, the agent has had up to 4 s to exit. Unlike `exit`, this is not judged."""


class Exit(Wait, name="exit"):
    """The agent and all that it started are gone."""


class McpContact(Wait, name="mcp"):
    """The agent has spoken to the MCP server."""
