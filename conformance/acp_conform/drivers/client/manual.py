"""How to operate the client: its profile, with the defaults filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import ConformError
from ...profiles.client import ACTIONS
from ..target import ClientTarget

SHOW_WAIT = 5.0

Act = Mapping[str, Any]


@dataclass(frozen=True)
class Manual:
    command: Sequence[str]
    actions: Mapping[str, Sequence[Act]]
    status: Sequence[str] | None
    shows: Mapping[str, str]
    one_shot: bool
    stop_wait: float
    """How long the client waits for a cancel to be confirmed."""
    show_wait: float
    """How long it may take to show what it was sent."""

    def words(self, argv: Sequence[str]) -> list[str]:
        return [word for entry in argv for word in (self.command if entry == "{command}" else [entry])]


def manual_of(target: ClientTarget) -> Manual:
    """With no `prompt` action the command is a one-shot client, which SIGINT stops."""
    options, command = target.profile.options, target.profile.command
    actions = {str(name): options[name] for name in ACTIONS if name in options}
    if "prompt" not in actions:
        if not any("{prompt}" in word for word in command):
            raise ConformError(
                "the client's command needs {prompt} and {agent}, as in "
                "`acp-conform run --client -- my-client --agent {agent} {prompt}`; for more, write a --profile"
            )
        actions = {"prompt": [{"run": ["{command}"]}], "cancel": [{"signal": "INT"}], **actions}
    runs = [act["run"] for acts in actions.values() for act in acts if "run" in act]
    if not command and any("{command}" in argv for argv in [*runs, options.get("status", ())]):
        raise ConformError("the profile uses {command}, but has no `command`; add one, or give it after --")
    return Manual(
        command=command,
        actions=actions,
        status=options.get("status"),
        shows=options.get("shows", {}),
        one_shot=options.get("one_shot", "start" not in actions),
        stop_wait=options.get("stop_wait", target.settings.stop_wait),
        show_wait=options.get("show_wait", min(SHOW_WAIT, target.settings.timeout)),
    )
