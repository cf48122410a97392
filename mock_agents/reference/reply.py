"""One model reply: its text goes to the client as it comes, and its tool calls run in order."""

import asyncio
from contextlib import aclosing

from . import choices, model, toolbox, tools
from .faults import fault, trait
from .peer import Json, RpcError
from .session import Session, new_id

SYSTEM = {"role": "system", "content": "You are a careful coding agent."}


class Reply:
    def __init__(self, session: Session) -> None:
        self.id = new_id()
        self.text = ""
        self.thought = ""
        self.finish: str | None = None
        self.usage: Json | None = None
        self.calls: dict[int, tools.ToolCall] = {}
        self._at_index: dict[int, tools.ToolCall] = {}
        self._session = session
        self._ready: asyncio.Queue[tools.ToolCall | None] = asyncio.Queue()

    async def play(self) -> None:
        """However this ends, every tool call is final and has a result in the conversation."""
        worker = asyncio.create_task(self._run_calls())
        cancelled = False
        session = self._session
        name = choices.VALUES["model"][0] if fault("ignore-model-choice") else choices.current(session, "model")
        try:
            async with aclosing(model.complete(name, _request(session), toolbox.offered(session))) as chunks:
                async for chunk in chunks:
                    self._take(chunk)
                    session.peer.on_chunk(session.id)
            if fault("doubled-reply") or (self.thought and fault("doubled-after-thought")):
                self._say(self.text)
            if self.calls and self.finish == "stop" and not fault("calls-need-finish-reason"):
                self.finish = "tool_calls"
            for call in self.calls.values():
                if self.finish == "tool_calls":  # Malformed arguments are now all that will come.
                    call.arguments = call.arguments or "{}"
                    self._ready.put_nowait(call)
                elif call.input is not None and not fault("calls-need-finish-reason"):
                    self._ready.put_nowait(call)
            self._ready.put_nowait(None)
            await worker
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            worker.cancel()
            await asyncio.wait([worker])
            for call in self.calls.values():
                if cancelled and call.input and not call.began and fault("cancel-skips-one-tool"):
                    await call.run(ask=False)
                call.interrupt(cancelled)
            self._store()

    def _take(self, chunk: Json) -> None:
        self.usage = chunk.get("usage") or self.usage
        for choice in chunk["choices"]:
            self.finish = choice["finish_reason"] or self.finish
            delta = choice.get("delta") or {}
            if thought := delta.get("reasoning_content"):
                self.thought += thought
                self._session.say(thought, f"{self.id}-thought", "agent_thought_chunk")
            if text := delta.get("content") or delta.get("refusal"):
                self.text += text
                self._say(text)
            for position, piece in enumerate(delta.get("tool_calls") or ()):
                index = piece.get("index", position)
                index = 0 if fault("pieces-to-newest-call") else index
                if "id" in piece:
                    call = tools.ToolCall(self._session, piece["id"], piece["function"]["name"], _converse)
                    self.calls[len(self.calls)] = self._at_index[index] = call
                call = self._at_index[index]
                call.arguments = ("" if fault("last-piece-only") else call.arguments) + piece["function"]["arguments"]
                if call.input is not None and not (trait("lazy-tools") or fault("calls-need-finish-reason")):
                    self._ready.put_nowait(call)

    def _say(self, text: str) -> None:
        session, peer = self._session, self._session.peer
        if fault("fail-on-full-pipe") and peer.is_full:
            raise RpcError(-32603, "write EAGAIN")
        if not text or (fault("drop-on-full-pipe") and peer.is_full):
            return
        if fault("text-to-newest-session"):
            session = Session(peer, session.cwd, peer.newest_session, transcript=session.transcript)
        if self.thought and fault("message-as-thought"):
            session.say(text, f"{self.id}-thought", "agent_thought_chunk")
        else:
            session.say(text, self.id)

    async def _run_calls(self) -> None:
        dismissed = False
        while call := await self._ready.get():
            if call.began or call.result is not None:
                continue
            if dismissed and not fault("go-on-after-dismissal"):
                call.refuse("Not run, since the user dismissed the request for an earlier call.")
            else:
                await call.run()
                dismissed = call.dismissed

    def _store(self) -> None:
        calls = [call for call in self.calls.values() if call.input is not None or call.began]
        if fault("drop-bad-calls"):
            calls = [call for call in calls if call.input is not None]
        if not (self.text or calls or (self.finish and fault("store-empty-reply"))):
            return
        message: Json = {"role": "assistant", "content": self.text}
        if self.thought:
            message["reasoning_content"] = self.thought
        if calls and not fault("orphan-result"):
            message["tool_calls"] = list(map(_stored_call, calls))
        results = [{"role": "tool", "tool_call_id": c.model_id, "content": c.result} for c in calls if c.result]
        between = [{"role": "user", "content": "Go on."}] if results and fault("message-before-result") else []
        self._session.messages += [message, *between, *results]


def _stored_call(call: tools.ToolCall) -> Json:
    """Providers refuse a conversation in which a call's arguments are not JSON."""
    arguments = "{}" if call.input is None else call.arguments
    return {"id": call.model_id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _request(session: Session) -> list[Json]:
    """The system prompt and the conversation."""
    lines = [SYSTEM["content"], f"Your tone is {choices.current(session, 'tone')}."]
    if session.directories and not fault("ignore-directories"):
        lines.append(f"The workspace also has these folders: {', '.join(session.directories)}")
    if deferred := toolbox.deferred(session):
        lines.append(f"Call tool_search to load these tools: {', '.join(deferred)}")
    start = max((index for index, message in enumerate(session.messages) if message["role"] == "user"), default=0)
    earlier, current = session.messages[:start], session.messages[start:]
    if fault("doubled-history"):
        earlier += [message for message in earlier if message["role"] != "tool" and "tool_calls" not in message]
    if fault("forget-replies"):
        earlier = [message for message in earlier if message["role"] == "user"]
    system = SYSTEM | {"content": "\n".join(lines) + session.instructions}
    return [system, *([] if fault("forget-history") else earlier), *current]


async def _converse(session: Session) -> None:
    """Play replies for a subagent or a background follow-up, with no retries and no usage report."""
    while True:
        await (reply := Reply(session)).play()
        if reply.finish != "tool_calls" or not reply.calls:
            return
