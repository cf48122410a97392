"""Rules on what a loaded session replays: it looks as it did live."""

from collections.abc import Iterator

from ....history import History, Tool, Turn
from ....history.calls import named_in, pair, tool_of
from ....history.conversation import Restore, prompt_of, replies, restores
from ....history.differences import Passage, Sighting, key_words, out_of_order, sightings, tool_differences
from ....history.sessions import creation_of, finished_before
from ....history.transcript import FINAL_STATUSES, Transcript
from ....protocol import dig
from ...base import Findings, Standing, essential_rule, inapplicable, passed, rule, unproven, v2_must, violated
from ..helpers.requests import NOT_KEPT, judge_not_restored

_LONG = 10
"""A conversation of so many turns may run into a limit on what is replayed."""
_LOOKS: Standing = {"basis": "practice", "minor": True}
"""The specification demands the entire conversation, and does not say how closely it must look the same."""
_NAMES = {"user": "prompt", "message": "reply", "thought": "reasoning"}
_DAMAGE = {
    "altered": "The replay has an earlier {} with words missing or changed.",
    "doubled": "The replay has an earlier {} twice.",
    "misattributed": "The replay gives an earlier {} as another kind of message, such as the other party's.",
}


@rule(
    "session.replay",
    "must",
    source=("v1/session-setup#loading-a-session", "v2/session-setup#resuming-sessions"),
    fix="Send every stored prompt, reply and tool call as session/update, in order, and only then answer the request. "
    "Build the updates with the code that builds them live.",
    needs="a session that has finished a turn and is then loaded",
    harm="misleading",
)
def replay(history: History) -> Findings:
    """Loading a session succeeds, and before the response it replays each finished turn as it looked live. A prompt or
    reply that is missing or out of order fails. It is a warning if words change, or if reasoning, a plan or any part of
    a tool call is lost or differs. The agent may leave out its own notices and any turn that was cancelled or failed,
    and may show more. In v2 that covers what the agent has kept, and one `replay_complete` ends it."""
    for restore in (restore for restore in restores(history) if restore.replays):
        call, v2 = restore.call, restore.call.connection.version >= 2
        if call.refused:
            yield from judge_not_restored(history, restore)
            continue
        replayed = Transcript([*restore.in_time, *restore.late])
        found = sightings(list(_shown_live(restore.earlier)), replayed)
        if v2:  # Only a replay from the start has to hold everything, and only what the model still gets is kept.
            whole, remembered = dig(call.params, "replayFrom", "type") == "start", set(restore.remembered)
            found = {one: seen for one, seen in found.items() if whole and (seen.at or key_words(one) & remembered)}
        if late := [
            seen.at for seen in found.values() if seen.at and seen.at > restore.answered and seen.how != "doubled"
        ]:
            message = "The agent replayed the conversation after its response."
            yield violated(message, restore.answered, min(late), cause="late")
        elif v2 and len(ends := restore.ends) != 1:
            message = f"The replay has {'more than one' if ends else 'no'} replay_complete before the response."
            cause = "replay_complete-twice" if ends else "no-replay_complete"
            yield violated(message, call.at, restore.answered, cause=cause, source="v2/session-setup#replay-complete")
        yield from _judge_words(restore, found)
        if found:
            yield from _judge_tools(restore, replayed, found)
            yield from _judge_plan(restore)
            yield passed("", restore.answered)
        elif restore.earlier:
            yield inapplicable(NOT_KEPT)


def _shown_live(turns: list[Turn]) -> Iterator[Passage]:
    for turn in turns:
        yield prompt_of(turn)
        live = sightings([reply.passage for reply in replies(turn)], turn.transcript)
        yield from (passage for passage, seen in live.items() if seen.how == "whole")


def _judge_words(restore: Restore, found: dict[Passage, Sighting]) -> Findings:
    said = [passage for passage in found if passage.role != "thought"]
    lost = [passage for passage in said if found[passage].how == "lost"]
    if len(restore.earlier) >= _LONG and 0 < len(lost) < len(said) and lost == said[: len(lost)]:
        message = "The replay of a long conversation lacks its beginning."
        yield violated(message, restore.call.at, restore.answered, cause="lacks-beginning")
        found = {passage: seen for passage, seen in found.items() if passage.at > lost[-1].at}
    for passage, seen in found.items():
        what = _NAMES[passage.role]
        if seen.how == "lost":
            message = f"The replay lacks the {what} of an earlier turn."
            standing: Standing = _LOOKS if what == "reasoning" else {}
            yield violated(message, passage.at, restore.call.at, restore.answered, cause=f"lacks-{what}", **standing)
        elif seen.how != "whole":
            yield violated(_DAMAGE[seen.how].format(what), passage.at, seen.at, cause=f"{what}-{seen.how}", **_LOOKS)
    if early := out_of_order(found):
        yield violated("The replay is out of order.", restore.call.at, early.at, cause="out-of-order")


def _judge_tools(restore: Restore, replayed: Transcript, found: dict[Passage, Sighting]) -> Findings:
    turns = [turn for turn in restore.session.conversation.turns if turn.end and turn.end.at < restore.call.at]
    shown = (tool_of(turn, call) for turn in turns for exchange in turn.exchanges for call in exchange.made)
    live = [tool for tool in shown if tool]
    prompts = {
        passage.at: seen.at
        for passage, seen in found.items()
        if passage.role == "user" and seen.at and seen.how != "doubled"
    }

    def in_its_turn(before: Tool, after: Tool) -> bool:
        """Whether no other turn's prompt stands between its own and it. True if its own is not there to tell by."""
        own = prompts.get(before.turn.prompt.at) if before.turn else None
        return not own or (own < after.at and not any(own < other < after.at for other in prompts.values()))

    tests = [
        lambda before, after: before.id == after.id,
        lambda before, after: in_its_turn(before, after) and named_in(before) & named_in(after),
        lambda before, after: in_its_turn(before, after) and key_words(before.fields) & key_words(after.fields),
        lambda before, after: in_its_turn(before, after) and before.title == after.title,
    ]
    paired = pair(live, replayed.tools, tests)
    spare = [tool for tool in replayed.tools if tool not in paired.values()]
    for before in live:
        candidates = [tool for tool in spare if in_its_turn(before, tool)]
        if after := paired.get(before):
            yield from _judge_tool(before, after)
            if not in_its_turn(before, after):
                message = "The replay shows a tool call in another turn than its own."
                yield violated(message, before.at, after.at, cause="tool-misplaced", **_LOOKS)
        elif not before.turn or before.turn.prompt.at not in prompts:
            continue
        elif len(twins := [tool for tool in candidates if named_in(before) & named_in(tool)]) > 1:
            yield violated("The replay has a tool call twice.", before.at, twins[-1].at, cause="tool-doubled", **_LOOKS)
        elif unknown := [tool for tool in candidates if not named_in(tool)]:
            message = "A tool call could not be matched to one in the replay. Replay it under the same toolCallId."
            yield unproven(message, before.at, unknown[0].at, cause="unmatched")
        else:
            message = "The replay lacks a tool call that was shown live."
            yield violated(message, before.at, restore.call.at, restore.answered, cause="lacks-tool-call", **_LOOKS)


def _judge_tool(before: Tool, after: Tool) -> Findings:
    """A call that was cut short may be told in other words, as long as it is not made a success."""
    cut_short = before.status_at()[1] != "completed" and not (
        before.turn and before.turn.end and not before.turn.cancel
    )
    for aspect, how, was, now in tool_differences(before, after):
        if aspect == "status" and (now.value not in FINAL_STATUSES or "completed" not in (was.value, now.value)):
            continue  # session.replay-settled judges one that is left running
        if aspect == "status" and was.value in FINAL_STATUSES:
            message = f"A tool call that was {was.value} live is replayed as {now.value}."
        elif aspect == "status" or cut_short:
            continue
        else:
            message = (
                f"A replayed tool call has {'lost' if how == 'lost' else 'other than'} the {aspect} that it had live."
            )
        yield violated(message, was.at, now.at, cause=f"tool-{aspect}-{how}", **_LOOKS)


def _judge_plan(restore: Restore) -> Findings:
    """Only a new process shows this, since a client keeps the plan that it has."""
    *others, _ = restore.session.conversation.sessions
    live = [plan for session in others for plan in session.panels.plans.values() if dig(plan.value, "entries")]
    if live and restore.session not in others and not restore.session.panels.plans:
        message = "The replay lacks the plan that was shown live."
        yield violated(message, live[-1].at, restore.answered, cause="lacks-plan", **_LOOKS)


@essential_rule(
    "session.replay-settled",
    source="v1/session-setup#loading-a-session",
    fix="Store a final status for each call of a turn that ends early, or replay a call with no result as failed.",
    needs="a session that is loaded in a new process",
)
def replay_settled(history: History) -> Findings:
    """A replay in a new process leaves no tool call running."""
    for restore in restores(history):
        session, turn = restore.session, restore.next_turn
        made = creation_of(history, session.id)
        made_here = session.fork or (made and made.connection is session.connection)
        if not restore.replays or made_here or (session.turns and session.turns[0].prompt.at < restore.answered):
            continue
        tools = Transcript([*restore.in_time, *restore.late]).tools
        if not tools:
            yield inapplicable("The agent replayed no tool call.")
        if history.header.side != "agent":
            continue
        for tool in tools:
            at, status = tool.status_at(turn.prompt.at if turn else None)
            if status in FINAL_STATUSES:
                yield passed("", at)
            elif not status.startswith("_") and not tool.is_among(session.panels.state.background):
                message = f"The replay left a tool call {status[:40]}, though its process is gone."
                yield violated(message, restore.call.at, at, cause="left-running")


@v2_must(
    "session.replay-ids",
    source="v2/prompt-lifecycle#2-prompt-accepted",
    fix="Store each user message with the messageId that answered its prompt, and replay it under that id.",
    otherwise="The agent replayed no prompt as it was sent.",
)
def replay_ids(history: History) -> Findings:
    """In v2 a prompt that is replayed has the `messageId` that it was accepted under."""
    for session in history.sessions(version=2):
        for call, updates in session.replays.items():
            if call.result is None:
                continue
            replayed = [update for update in updates if update.kind == "user"]
            for turn in finished_before(history, session.id, call.at):
                answer, id = turn.prompt.answer, dig(turn.prompt.result, "messageId")
                if answer is None or not isinstance(id, str) or not turn.prompt_text:
                    continue
                # A summary may quote a prompt that is not kept, so only the very same text counts as that prompt.
                copies = [update.at for update in replayed if update.text == turn.prompt_text]
                if kept := [update.at for update in replayed if update.id == id]:
                    yield passed("", answer.at, kept[0])
                elif copies and turn.marker:
                    yield violated(
                        "The agent replayed a prompt under another messageId.", answer.at, copies[0], cause="other-id"
                    )
