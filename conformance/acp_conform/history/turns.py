"""One turn tracker for agent runs, client runs and recordings, in v1 and v2."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from ..protocol import dig, tables
from ..protocol.sentinels import UNKNOWN_TAG
from ..trace import MARKER
from .model import REPLAYING, Answer, At, Call, Connection, Conversation, End, History, Session, Turn
from .panels import KeptUpdate
from .transcript import FINAL_STATUSES, Role, Tool, Update, text_of

TEXT_UPDATES: dict[str, Role] = {
    "agent_message_chunk": "message",
    "agent_message": "message",
    "agent_thought_chunk": "thought",
    "agent_thought": "thought",
    "user_message_chunk": "user",
    "user_message": "user",
}
TOOL_UPDATES = ("tool_call", "tool_call_update", "tool_call_content_chunk")
_OPENING = ("session/new", "session/fork", *REPLAYING)


class TurnTracker:
    def __init__(self, history: History, on_turn: Callable[[Turn], None]) -> None:
        self._history = history
        self._on_turn = on_turn
        self._open: dict[Session, list[Turn]] = {}
        self._newest: dict[Session, Turn] = {}
        self._replay: dict[Session, list[Update]] = {}
        self._active: set[Session] = set()
        self._keyed: dict[tuple[str, str], Turn] = {}
        self._conversations: dict[str, Conversation] = {}
        self._asked_about: dict[tuple[Session, str], list[tuple[At, dict[str, Any]]]] = {}
        """The tool calls in permission requests that came before any update of theirs."""

    def _session(self, connection: Connection, id: str, introduced: At | None, is_new: bool = False) -> Session:
        session = connection.sessions.get(id)
        if session is None:
            if is_new or id not in self._conversations:  # each process may number its sessions from 1
                self._conversations[id] = Conversation()
                self._history.conversations.append(self._conversations[id])
            session = connection.sessions[id] = Session(connection, id, self._conversations[id], introduced)
            session.conversation.sessions.append(session)
            self._open[session] = []
        return session

    def call(self, call: Call) -> None:
        id = call.session_id
        if not isinstance(id, str):
            return
        session = self._session(call.connection, id, call.at if call.sender == "agent" else None)
        session.calls.append(call)
        if call.sender == "client" and call.method in ("session/close", "session/delete"):
            call.connection.activity.setdefault(id, []).append((call.at, False))
        if call.sender == "agent":
            if call.method == "session/request_permission":
                self._permission(session, call)
        elif call.method == "session/prompt" and call.is_request:
            self._prompt(session, call)
        elif call.method in ("session/cancel", "session/close"):
            for turn in takewhile(lambda turn: turn.cancel is None, reversed(self._open[session])):
                turn.cancel = call
        elif call.method in REPLAYING and call.is_request:
            self._replay[session] = session.replays[call] = []
            if not self._open[session]:
                self._newest.pop(session, None)

    def _prompt(self, session: Session, call: Call) -> None:
        key = dig(call.params, "idempotencyKey") if session.connection.version >= 2 else None
        first = self._keyed.get((session.id, key)) if isinstance(key, str) else None
        # A prompt that another process never answered may or may not have been inserted.
        if first and not first.prompt.refused and (first.session is session or first.prompt.answer):
            session.retries[call] = first
            return
        turn = self._newest[session] = Turn(session, call, text_of(dig(call.params, "prompt")))
        if key and isinstance(key, str):
            self._keyed[session.id, key] = turn
        session.turns.append(turn)
        session.conversation.turns.append(turn)
        if others := self._open[session]:
            turn.overlapped = others[-1].overlapped = True  # The earlier ones are marked already.
        self._open[session].append(turn)
        self._history.turns.append(turn)
        self._on_turn(turn)
        if turn.marker:
            self._history.marked_turns.append(turn)

    def _permission(self, session: Session, call: Call) -> None:
        described = permission_subject(call)
        id = described.get("toolCallId")
        tool = session.tools.get(id) if isinstance(id, str) else None
        if tool and not tool.is_final():
            self._apply(session, tool, call.at, described)
            turn = tool.turn or self._current(session)
        else:
            if tool and "content" in described:  # It is for a new call under this id, but a client cannot know that.
                self._apply(session, tool, call.at, {"content": described["content"]})
            self._asked_about.setdefault((session, str(id)), []).append((call.at, described))
            turn = self._current(session)
        if turn:
            turn.permissions.append(call)

    def _current(self, session: Session) -> Turn | None:
        """The turn that untagged output belongs to: the newest open one, or else the newest."""
        waiting = self._open[session]
        return waiting[-1] if waiting else self._newest.get(session)

    def answered(self, call: Call, answer: Answer) -> None:
        id = call.session_id
        if call.sender == "client" and call.method in _OPENING and answer.error is None:
            opened = id if call.method in REPLAYING else dig(answer.result, "sessionId")
            if isinstance(opened, str):
                call.connection.activity.setdefault(opened, []).append((answer.at, True))
                if call.method == "session/new":
                    self._history.created.setdefault(opened, call)
                made = self._session(call.connection, opened, None, is_new=call.method not in REPLAYING)
                made.panels.take_lists(answer.at, answer.result)
                made.fork = call if call.method == "session/fork" and opened != id else made.fork
        session = call.connection.sessions.get(id) if isinstance(id, str) else None
        if session is None:
            return
        if call.method == "session/set_config_option":
            session.panels.take_lists(answer.at, answer.result)
        if call in session.replays:
            self._replay.pop(session, None)
        if turn := next((turn for turn in self._open[session] if turn.prompt is call), None):
            if answer.error is not None:
                self._end(turn, End(answer.at, error=answer.error, background=session.panels.state.background))
            elif call.connection.version == 1:
                self._end(turn, End(answer.at, dig(answer.result, "stopReason"), usage=dig(answer.result, "usage")))
            elif session in self._active:  # inserted into work that was already running
                turn.running = turn.running or answer.at

    def _end(self, turn: Turn, end: End) -> None:
        turn.end = end
        self._open[turn.session].remove(turn)

    def update(self, at: At, connection: Connection, id: str, kind: str, update: dict[str, Any]) -> None:
        if (session := connection.sessions.get(id)) is None:  # its first updates may overtake the answer that names it
            is_new = any(call.answer is None for call in connection.by_method.get("session/new", ())[-1:])
            session = self._session(connection, id, at, is_new)
        replay = self._replay.get(session)
        turn = self._current(session) if replay is None else None
        if role := TEXT_UPDATES.get(kind):
            message_id = given if type(given := update.get("messageId")) is str else None
            replaces = not kind.endswith("_chunk") and "content" in update
            content = update.get("content")
            block = content if type(content) is dict and content.get("type") != "text" else None
            entry = Update(at, role, text_of(content), None, message_id, replaces, block)
        elif kind in TOOL_UPDATES and isinstance(update.get("toolCallId"), str):
            tool = self._tool(at, session, turn, kind, update, replaying=replay is not None)
            entry, turn = Update(at, "tool", "", tool), tool.turn
        else:
            if kind == "state_update" and connection.version >= 2:
                self._state(at, session, update)
            session.panels.apply(KeptUpdate(at, kind, update, bool(self._replay)))
            return
        if replay is not None:
            replay.append(entry)
        else:
            (turn.updates if turn else session.stray).append(entry)

    def _tool(
        self, at: At, session: Session, turn: Turn | None, kind: str, update: dict[str, Any], replaying: bool
    ) -> Tool:
        tool = known = session.tools.get(update["toolCallId"])
        if known and turn and not (replaying or known.turn):  # a replay in mid-turn has made a copy of the live call
            tool = known = next((each for each in turn.tools if each.id == known.id), known)
        status = update.get("status")
        v1 = session.connection.version == 1
        if known and not replaying:
            # An id is reused when it is announced again after its call is over. v2 has no announcement,
            # so there it takes a finished call that becomes unfinished under another title.
            finished = known.is_final()
            if v1:
                again = kind == "tool_call" and (known.turn is not turn or (finished and status not in FINAL_STATUSES))
                if again and known.turn is turn and not known.first_announcement:
                    again = update.get("title") != known.title  # The same call, announced late.
            else:
                retitled = update.get("title") not in (None, known.title)
                again = finished and retitled and status in ("pending", "in_progress")
            tool = None if again else known
        elif known and (known.turn or known.at < next(reversed(session.replays)).at):
            tool = None
        if tool is None:
            announced = kind == "tool_call" or not v1
            tool = Tool(update["toolCallId"], at, turn, announced, reuses=None if replaying else known)
            session.tools[tool.id] = tool
            session.every_tool.append(tool)
            if turn:
                turn.tools.append(tool)
            for asked, described in self._asked_about.pop((session, tool.id), ()):
                self._apply(session, tool, asked, described)
        self._apply(session, tool, at, update)
        return tool

    def _apply(self, session: Session, tool: Tool, at: At, update: dict[str, Any]) -> None:
        tool.apply(at, update, null_clears=session.connection.version >= 2)
        tool.markers.update(markers_in(update))

    def _state(self, at: At, session: Session, update: dict[str, Any]) -> None:
        state = session.panels.take_state(at, update)
        if state.name in ("running", "requires_action"):
            if session not in self._active:
                if not self._open[session]:  # work that the agent began by itself is no part of the last turn
                    self._newest.pop(session, None)
                for turn in self._open[session]:
                    turn.running = turn.running or at
            self._active.add(session)
        elif state.name == "idle":
            self._active.discard(session)
            usage, has_list = update.get("usage"), state.listed is not None
            end = End(at, state.stop_reason, state.error, usage, state.background, has_list)
            for turn in [turn for turn in self._open[session] if turn.running]:
                self._end(turn, end)


def may_forget(session: Session, first: Turn, retry: Call) -> bool:
    """Whether the session was restored between a prompt and its retry, with no replay to show that it kept it."""
    restores = [call for call in session.replays if first.prompt.at < call.at < retry.at]
    if not restores and first.session is session:
        return False
    id = dig(first.prompt.result, "messageId")
    return not any(update.id == id for call in restores for update in session.replays[call])


def permission_subject(call: Call) -> dict[str, Any]:
    """The tool call that a permission request is about, or whatever else it describes."""
    subject = dig(call.params, "subject")
    found = dig(call.params, "toolCall") or dig(subject, "toolCall") or subject
    return found if isinstance(found, dict) else {}


def markers_in(described: dict[str, Any]) -> list[str]:
    """The markers in what a tool call says that it runs."""
    parts = [described[key] for key in ("title", "rawInput", "command") if key in described]
    return MARKER.findall(str(parts)) if parts else []


def permission_outcome(call: Call) -> str | None:
    """allowed, rejected, cancelled, error or unknown; None while the request is open.

    The harness's own unknown outcome counts as an error, since an agent may well fail to read it.
    """
    if call.answer is None:
        return None
    if call.answer.error is not None or dig(call.result, "outcome", "outcome") == UNKNOWN_TAG:
        return "error"
    if dig(call.result, "outcome", "outcome") == "cancelled":
        return "cancelled"
    kind = chosen_kind(call)
    return "allowed" if kind.startswith("allow") else "rejected" if kind.startswith("reject") else "unknown"


def chosen_kind(call: Call) -> str:
    """That of the option which answered a permission request, such as `allow_once`. Empty if none did."""
    chosen, options = dig(call.result, "outcome", "optionId"), tables(dig(call.params, "options"))
    return next((str(option.get("kind")) for option in options if call.answer and option.get("optionId") == chosen), "")
