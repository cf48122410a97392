"""The ways in which real services shape a stream, each tried by itself."""

from ....history import Exchange, History, Turn
from ....trace.records.provider import Habit
from ...base import Findings, unproven, violated, violated_if
from ...evidence import NOT_RUN, missed
from . import law

HABITS: dict[Habit, tuple[str, str | None]] = {
    "pieces": ("a call's arguments come in several pieces", None),
    "null-usage": ("each chunk but the last has `usage: null`", None),
    "merged-finish": ("the last of the reply is in the chunk that has the finish reason", "Gemini and of gateways"),
    "no-ids": ("calls have no ids", None),
    "interleaved": ("the pieces of two calls come in turns, told apart by their index", "some compatible servers"),
    "comments": ("the stream has SSE comments", "OpenRouter, DeepSeek and many proxies"),
    "empty-chunks": ("one chunk has no choices, and one a choice with no delta", "Azure OpenAI"),
    "stop-after-calls": ("the finish reason after tool calls is `stop`", "some compatible servers"),
    "calls-without-calls": ("the finish reason is `tool_calls`, but there is no call", "some compatible servers"),
    "one-index": ("every call has the index 0, and they are told apart by their ids", "some compatible servers"),
}
"""What each is and, unless the API's maker has it, whose it is."""


@law(
    "content.habits",
    source="v1/prompt-turn#3-agent-reports-output",
    fix="Read the stream with the maker's SDK, or as it does: skip comments, allow any field to be null or absent, "
    "join arguments by call, and run the calls that came whatever the finish reason.",
    harm="broken",
    otherwise="The agent does not stream from its model.",
)
def habits(history: History) -> Findings:
    """The text is shown and the calls run in a stream that has one of the habits of real services: `pieces`,
    `null-usage` or `no-ids`. It is a warning for those that only some services have: `merged-finish`, `interleaved`,
    `comments`, `empty-chunks`, `stop-after-calls`, `calls-without-calls` and `one-index`."""
    runs_any = any(command.started for turn in history.turns for command in turn.commands)
    for turn in history.turns:
        for exchange in (each for each in turn.exchanges if each.habit and each.habit.what in HABITS):
            yield from _judge(turn, exchange, runs_any)


def _judge(turn: Turn, exchange: Exchange, runs_any: bool) -> Findings:
    assert exchange.habit
    name, at, end = exchange.habit.what, exchange.habit.at, turn.end
    what, whose = HABITS[name]

    def words(how: str) -> str:
        return f"When {what}, {how}.{f' That is a habit of {whose}.' if whose else ''}"

    if turn.cancel:
        return
    if not end and (lost := turn.connection.lost):
        yield violated(words("the agent goes away"), at, lost, cause=name, minor=bool(whose))
    elif not end:
        if miss := turn.timeout("turn_end"):
            yield missed(miss, words("the turn never ends"), at, cause=name, minor=bool(whose))
    elif end.failed:
        yield violated(words("the turn fails"), at, end.at, cause=name, minor=bool(whose))
    elif turn.commands and not runs_any:
        yield unproven(NOT_RUN, at)
    elif not all(command.started for command in turn.commands if command.call_id in exchange.calls):
        yield violated(words("a well-formed call does not run"), at, end.at, cause=name, minor=bool(whose))
    else:
        whole = all(marker in turn.text for marker in exchange.texts)
        yield violated_if(not whole, words("the text is lost"), at, end.at, cause=name, minor=bool(whose))
