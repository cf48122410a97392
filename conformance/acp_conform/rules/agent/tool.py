"""Rules on tool calls, as the client sees them and as the model does."""

from collections import Counter
from collections.abc import Iterator

from ...history import Call, Command, End, Exchange, History, Tool, Turn
from ...history.calls import answered_calls, is_about, refusal_of, requests_for, tool_of, unmatched_tools, words_of
from ...history.proofs import abandoned, begins_late, stops_early
from ...history.transcript import FINAL_STATUSES
from ...history.turns import permission_subject
from ..base import Findings, essential_rule, inapplicable, passed, rule, unproven, violated, violated_if
from ..evidence import NOT_RUN
from .helpers.content import ON_DEMAND

_UNREPORTED = "The agent reported no tool call to the client."
_FROM_EARLIER = "The call may have been announced before the log begins."
_ONLY_ASKED = "A permission request was a tool call's only announcement: the agent sent no tool_call for it."


@rule(
    "tool.finalized",
    ("practice", "should"),
    severity="error",
    source="v*/tool-calls#status",
    fix="However a turn ends, first send a final status, such as failed, for each tool call that is still open.",
    needs="a tool call in a turn that ends",
    harm="misleading",
    follows_crash=True,
)
def finalized(history: History) -> Findings:
    """Every tool call has a final status when its turn ends, however it ends. v2's listed background work is exempt,
    and so is a call that is finalized later by an agent that gives no list."""
    for turn, end in history.ended:
        if abandoned(turn):
            continue
        tools = [tool for tool in turn.tools if tool.at < end.at]
        if turn.commands and not tools:
            yield inapplicable(_UNREPORTED)
        for tool in tools:
            at, status = tool.status_at(end.at)
            if status in FINAL_STATUSES or tool.is_among(end.background):
                yield passed("", at)
            elif turn.connection.version >= 2 and _went_on_unlisted(turn, tool, end):
                yield inapplicable("The call may have been background work, which the agent need not list.")
            elif not tool.announced and begins_late(history, turn):
                yield inapplicable(_FROM_EARLIER)
            elif status.startswith("_"):  # an agent's own status may well be final
                continue
            elif turn.connection.version >= 2 and not end.lists_background and stops_early(history, turn):
                message = "The recording stops with a tool call open, which may be background work that ends later."
                yield unproven(
                    f"{message} Record until the call ends or the agent exits.", at, end.at, cause="recording-stops"
                )
            else:
                yield violated(f"The turn ended with a tool call still {status[:40]}.", at, end.at, cause="left-open")


def _went_on_unlisted(turn: Turn, tool: Tool, end: End) -> bool:
    later = tool.is_final() or turn.session.lists_later(tool, end.at)
    return later and not end.lists_background


@essential_rule(
    "tool.history",
    source="v1/prompt-turn#6-continue-conversation",
    fix="When a turn ends early, store an error result for each open call, or drop the call from the conversation.",
    needs="a model request that follows one of the model's tool calls; a profile can set `shell_tool` and "
    "`tool_arguments`",
    harm="misleading",
)
def model_history(history: History) -> Findings:
    """In later model requests each tool call has its own result, and no id that the agent made up collides with
    another."""
    issued: dict[str, Counter[str]] = {}
    for turn in history.turns:
        so_far = issued.setdefault(turn.session.id, Counter())
        for exchange in turn.exchanges:
            yield from _judge_request(exchange, so_far)
            so_far.update(exchange.calls)


def _ids(exchange: Exchange, key: str) -> Counter[str]:
    lists = (message.get(key) for message in exchange.request.messages)
    return Counter(str(id) for ids in lists if isinstance(ids, list) for id in ids)


def _judge_request(exchange: Exchange, issued: Counter[str]) -> Findings:
    calls, results = _ids(exchange, "calls"), _ids(exchange, "results")
    if not calls:
        if issued:
            yield inapplicable("The agent sends the model no earlier tool calls.")
        return
    # Where a dialect leaves ids out, calls and results can only be counted.
    nameless = any(id.startswith("name:") for id in calls + results)
    repeats = Counter({id: count - 1 for id, count in calls.items() if count > 1 and not id.startswith("name:")})
    if calls.total() > results.total() if nameless else calls - results:
        yield violated("The agent sent the model a tool call that has no result.", exchange.at, cause="no-result")
    collides = repeats.total() > issued.total() - len(issued) or any(issued[id] == 1 for id in repeats)
    message = "The agent sent the model two tool calls under one id that the model had not repeated."
    yield violated_if(collides, message, exchange.at, cause="same-id")


@rule(
    "tool.announced",
    "should",
    source="v1/tool-calls#creating",
    fix="Send tool_call for a new call, and tool_call_update only after that.",
    needs="a turn with a tool call; a profile can set `shell_tool` and `tool_arguments`",
)
def announced(history: History) -> Findings:
    """Every complete call of the model's is shown: as a tool call, a plan, a thought or a subagent. A search for other
    tools need not be. In v1 a tool call is announced before it is updated. A permission request is no announcement: a
    client may show it apart from the conversation, or answer it by policy without showing it."""
    yield from _never_shown(history)
    for turn in history.turns:
        if turn.connection.version >= 2:
            yield inapplicable("In v2 the first update creates the call.")
            continue
        if turn.commands and not turn.tools:
            yield inapplicable(_UNREPORTED)
        asked: dict[str, Call] = {}
        for call in turn.permissions:
            if (subject := permission_subject(call)).get("title"):
                asked.setdefault(str(subject.get("toolCallId")), call)
        for tool in turn.tools:
            request = asked.get(tool.id)
            titled = request is not None and request.at < tool.at
            late = tool.first_announcement
            if tool.announced or (titled and late):
                yield passed("", tool.at)
            elif begins_late(history, turn):
                yield inapplicable(_FROM_EARLIER)
            elif titled and not turn.end and stops_early(history, turn):
                yield inapplicable("The call may have been announced after the log stops.")
            elif request and titled:
                yield violated(_ONLY_ASKED, request.at, tool.at, cause="permission-only")
            else:
                how = "before it announced it" if late else "that it had never announced"
                yield violated(f"The agent updated a tool call {how}.", tool.at, late, cause="update-first")
        for id, call in asked.items():
            # A request that is for no call of the model's, such as to trust a folder, has nothing to announce.
            unshown = (c for c in turn.commands if is_about(turn, call, c) and not turn.tools)
            if turn.end and id not in turn.session.tools and any(unshown):
                yield violated(_ONLY_ASKED, call.at, turn.end.at, cause="permission-only")


def _never_shown(history: History) -> Findings:
    for each in (each for each in answered_calls(history) if each.turn.end and not each.is_odd):
        turn, panels = each.turn, each.turn.session.panels
        beside = filter(None, (panels.latest("plan"), panels.latest("plan_update"), panels.latest("subagent_update")))
        thoughts = (update.at for update in turn.updates if update.kind == "thought" and update.at < each.next.at)
        places = [*thoughts, *(update.at for update in beside)]
        otherwise = not (each.command or each.call.file) and any(at > each.call.at for at in places)
        asked = each.command and requests_for(turn, each.command)
        if each.tool or otherwise:
            yield passed("", each.call.at)
        elif ON_DEMAND.search(each.call.name) and not words_of(each.call):
            continue
        elif not unmatched_tools(turn, each.call) and not (asked and turn.connection.version == 1):
            message = f"The model called {each.call.name:.60}, and the client was never shown that."
            yield violated(message, each.call.at, each.next.at, cause="never-shown")


@rule(
    "tool.unique-id",
    ("practice", "must"),
    source=("v1/tool-calls#creating", "v2/prompt-lifecycle#entity-ids"),
    fix="Make up your own toolCallId for each call. Some models use the same id again and again.",
    needs="two tool calls in one session; a profile can set `shell_tool` and `tool_arguments`",
)
def unique_id(history: History) -> Findings:
    """Tool call ids are unique in a session, even when the model repeats its own."""
    message = "The agent gave two tool calls of one session the same toolCallId."
    for turn in history.turns:
        if turn.commands and not turn.tools:
            yield inapplicable(_UNREPORTED)
        for tool in turn.tools:
            merged = [c for c in turn.commands if c.marker in tool.markers and c.call_id == tool.id]
            if tool.reuses:
                yield violated(message, tool.reuses.at, tool.at, cause="reused")
            elif len(merged) > 1:
                yield violated(message, tool.at, [u.at for u in turn.updates if u.tool is tool][-1], cause="reused")
            elif len(turn.session.tools) > 1:
                yield passed()


@rule(
    "tool.truthful",
    "practice",
    source="v1/tool-calls#status",
    fix="Report completed only for a command that ran to its end, and failed for one that was killed or never ran.",
    needs="a scripted command that is refused, killed, or run until the model has its result; a profile can set "
    "`shell_tool` and `tool_arguments`",
    harm="misleading",
)
def truthful(history: History) -> Findings:
    """A command that was killed or never ran is not `completed`; one that exited 0 is not `failed`."""
    for turn in history.turns:
        for command in turn.commands:
            if tool := tool_of(turn, command):
                yield from _judge_status(turn, command, tool)
            elif turn.tools:
                yield inapplicable("The agent's tool calls do not say which command they are for.")
            else:
                yield inapplicable(_UNREPORTED)


def _judge_status(turn: Turn, command: Command, tool: Tool) -> Findings:
    at, status = tool.status_at()
    cancel, refusal = turn.cancel, refusal_of(turn, command)
    if status not in FINAL_STATUSES:
        yield inapplicable("The tool call has no final status to judge.")
    elif not command.whole or (refusal and not command.started):
        why = "its permission was not given" if command.whole else "the model's call was cut off"
        message = f"A tool call is completed, but its command never ran: {why}."
        cause = "completed-unpermitted" if command.whole else "completed-cut-off"
        yield violated_if(status == "completed", message, refusal or command.at, at, cause=cause)
    elif command.kind == "long" and command.started:
        # An agent may complete a call by leaving its command to run in the background.
        if not (cancel and command.ended and at > cancel.at):
            yield inapplicable("The command was not killed while its tool call was open.")
        else:
            message = "A tool call is completed, but its command was killed."
            yield violated_if(status == "completed", message, command.started, cancel.at, at, cause="completed-killed")
    elif command.kind == "ok" and command.started and _result_reached_model(turn, command):
        message = "A tool call is failed, but its command exited with 0."
        yield violated_if(status == "failed", message, command.started, at, cause="failed-succeeded")
    elif not command.started and not cancel:
        yield unproven(NOT_RUN, at)


def _result_reached_model(turn: Turn, command: Command) -> bool:
    """Whether the agent saw the command through: its reply finished, and the next request came before any cancel."""
    before = [exchange for exchange in turn.exchanges if exchange.at < command.at]
    after = [exchange.at for exchange in turn.exchanges if command.started and exchange.at > command.started]
    in_time = not turn.cancel or any(at < turn.cancel.at for at in after)
    return bool(before) and before[-1].outcome == "tool_calls" and in_time


def _commands_run(history: History) -> Iterator[tuple[Turn, Command, Tool]]:
    for turn in history.turns:
        for command in turn.commands:
            if command.started and not turn.cancel and (tool := tool_of(turn, command)):
                yield turn, command, tool


@rule(
    "tool.in-progress",
    "should",
    source="v1/prompt-turn#5-tool-invocation-and-status-reporting",
    fix="Send the status in_progress when the tool starts, so that the client stops showing it as waiting.",
    harm="cosmetic",
    otherwise="No tool call could be matched to a command that ran to its end.",
)
def in_progress(history: History) -> Findings:
    """A command that runs is marked `in_progress` before its final status. A cancelled turn is not judged."""
    for turn, command, tool in _commands_run(history):
        if refusal_of(turn, command):
            continue
        ended, last = tool.status_at()
        if marked := [at for at, status in tool.statuses if status == "in_progress"]:
            yield passed("", marked[0])
        elif last in FINAL_STATUSES and not any(status.startswith("_") for _, status in tool.statuses):
            message = "A command ran, but its tool call was never in_progress."
            yield violated(message, command.started, ended, cause="never-marked")


@rule(
    "tool.named",
    "should",
    source="v1/tool-calls#creating",
    fix="Put the name under which the model called the tool in the tool call's name.",
    harm="cosmetic",
    otherwise="No tool call could be matched to a command that ran to its end.",
)
def named(history: History) -> Findings:
    """The tool call of a command that the scripted model asked for by name, and that ran, has a `name` by its end."""
    for _, command, tool in _commands_run(history):
        ended, status = tool.status_at()
        if tool.get("name"):
            yield passed("", tool.at)
        elif status in FINAL_STATUSES:
            yield violated("A tool call ended without ever having a name.", command.at, ended, cause="no-name")
