"""The scripted model with no scenario: it answers whatever prompts come, from a user's script or by default."""

import contextlib
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ... import files
from ...declared import NAME
from ...provider import http
from ...provider.api import ModelRequest
from ...provider.routing import Router
from ...provider.script import Script
from ...scenario import Scenario
from ...scenario import model_items as items
from ...scenario.base import BadStep, list_of
from ...trace import new_marker
from ...trace.facts import Observed, RunSettings
from ...trace.records import Record
from ..environment import Surroundings, surround
from ..process import background
from ..recorder import Recorder
from ..target import AgentTarget
from .tool_calls.file_tools import FileCalls
from .tool_calls.shell import Shell
from .tool_calls.writer import CallWriter
from .tracers.files import TracerFiles
from .tracers.watch import Tracers

FORMAT = 1
_TURN = files.table(["model"], when=NAME, model=list_of(list_of(items.SCHEMA)))
_SCHEMA = files.table(["turns"], format={}, turns=list_of(_TURN))
_WITH_A_TOOL = (items.Run(kind=items.OwnCommand("echo Hello from the scripted model")),), (items.Text(),)


@dataclass(frozen=True)
class ScriptedTurn:
    rounds: tuple[items.Round, ...]
    when: str | None = None
    """A text of the prompts that it answers. Without one, it is played once, in its order."""


def load_script(path: Path) -> list[ScriptedTurn]:
    files.check_format(path, data := files.load_yaml(path), FORMAT)
    listed = data.get("turns") if isinstance(data, dict) else None
    for turn in listed if isinstance(listed, list) else ():
        if isinstance(turn, dict) and isinstance(turn.get("model"), list):
            turn["model"] = items.in_full(turn["model"])
    files.validate(path, data, _SCHEMA)
    turns: list[ScriptedTurn] = []
    for index, turn in enumerate(data["turns"]):
        try:
            turns.append(ScriptedTurn(tuple(map(items.read_round, turn["model"])), turn.get("when")))
        except BadStep as error:
            raise files.problem(path, ["turns", index, "model"], error.args[0]) from None
    return turns


class ScriptRouter(Router):
    """Prompts have no markers here, so a turn is known by how the conversation goes on."""

    place: Surroundings

    def __init__(self, turns: Sequence[ScriptedTurn], target: AgentTarget, record: Callable[[Record], None]) -> None:
        super().__init__(record)
        self._turns, self._profile = turns, target.profile
        self._begun: Counter[bool] = Counter()
        """Requests without tools are counted apart, so that those for titles do not use up an agent's script."""
        self._open: list[tuple[ModelRequest, Script]] = []

    def script_of(self, request: ModelRequest) -> Script | None:
        said = _since_last_reply(request)
        for first, script in reversed(self._open):
            is_same = bool(request.tools or not first.tools) and not script.finished
            begins_alike = _words(request)[: len(_words(first))] == _words(first)
            if is_same and ((script.failed and request.messages == first.messages) or (begins_alike and said is None)):
                return script
        if request.structured:
            return None
        self._open = [*self._open[-50:], (request, self._begin(self._rounds(request, said)))]
        return self._open[-1][1]

    def why_side(self, request: ModelRequest, script: Script) -> str:
        return ""

    def _rounds(self, request: ModelRequest, said: str | None) -> Sequence[items.Round]:
        if said is None:
            return ()
        if matching := [turn for turn in self._turns if turn.when and turn.when in said]:
            return matching[0].rounds
        self._begun[bool(request.tools)] += 1
        if left := [turn for turn in self._turns if not turn.when][self._begun[bool(request.tools)] - 1 :]:
            return left[0].rounds
        return _WITH_A_TOOL if "use a tool" in said.lower() else ()

    def _begin(self, rounds: Sequence[items.Round]) -> Script:
        marker, folder = new_marker(), self.place.workspace
        unread = Recorder(Scenario("standalone", "agent"), 1, RunSettings(), Observed())
        on_disk = FileCalls(TracerFiles(self.place, Tracers(unread), marker, folder), self._profile)
        writer = CallWriter(Shell(None, self._profile, unread), on_disk, self._profile, folder)
        script = Script(marker, rounds, writer, self.record)
        script.literal = True
        return script


def _words(request: ModelRequest) -> list[str]:
    return [message.text for message in request.messages if message.role == "user" and message.text]


def _since_last_reply(request: ModelRequest) -> str | None:
    """What the user has said. None if the request only brings the results of tool calls."""
    recent = request.since_last_reply
    text = "\n".join(message.text for message in recent)
    has_words = re.sub(r"(?s)<([\w-]+)>.*?</\1>", "", text).strip()  # between tags are the agent's own notes
    return None if any(message.results for message in recent) and not has_words else text


@contextlib.asynccontextmanager
async def serving(router: ScriptRouter, target: AgentTarget, port: int = 0) -> AsyncIterator[Surroundings]:
    async with background() as tasks, http.listen(router.handle, tasks, port) as url:
        with surround(target, provider_url=url) as router.place:
            yield router.place
