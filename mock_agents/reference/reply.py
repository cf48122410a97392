"""One model reply: its text goes to the client as it comes, and its tool calls run in order."""

import asyncio
import uuid
from contextlib import aclosing

from . import model, tools
from .faults import fault, trait
from .peer import Json
from .session import Session

SYSTEM = {"role": "system", "content": "You are a careful coding agent."}


class Reply:
    def __init__(self, session: Session) -> None:
        self.id = uuid.uuid4().hex[:12]
        self.text = ""
        self.thought = ""
        self.withheld = ""
        """Text that a fault has kept from the client, to drop it or to send it late."""
        self.finish: str | None = None
        self.usage: Json | None = None
        self.calls: dict[int, tools.ToolCall] = {}
        self._session = session
        self._ready: asyncio.Queue[tools.ToolCall | None] = asyncio.Queue()

    async def play(self) -> None:
        """However this ends, every tool call is final and has a result in the conversation."""
        worker = asyncio.create_task(self._run_calls())
        cancelled = False
        system = SYSTEM | {"content": SYSTEM["content"] + self._session.instructions}
        try:
            async with aclosing(model.complete([system, *self._session.messages], tools.offered())) as chunks:
                async for chunk in chunks:
                    self._take(chunk)
            if trait("lazy-tools"):
                for call in self.calls.values():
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
            delta = choice["delta"]
            if thought := delta.get("reasoning_content"):
                self.thought += thought
                self._session.say(thought, self.id, "agent_thought_chunk")
            if text := delta.get("content"):
                self.text += text
                if fault("trailing-text") or fault("drop-last-chunk"):
                    text, self.withheld = self.withheld, text
                if text:
                    self._session.say(text, self.id)
            for position, piece in enumerate(delta.get("tool_calls") or ()):
                index = piece.get("index", position)
                if index not in self.calls:
                    self.calls[index] = tools.ToolCall(self._session, piece["id"], piece["function"]["name"], _converse)
                call = self.calls[index]
                call.arguments += piece["function"]["arguments"]
                if call.input and not trait("lazy-tools"):
                    self._ready.put_nowait(call)

    async def _run_calls(self) -> None:
        while call := await self._ready.get():
            if call.input and not call.began:
                await call.run()

    def _store(self) -> None:
        calls = [call for call in self.calls.values() if call.input]
        if not (self.text or calls):
            return
        message: Json = {"role": "assistant", "content": self.text}
        if calls:
            message["tool_calls"] = [
                {"id": call.model_id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in calls
            ]
        results = [{"role": "tool", "tool_call_id": c.model_id, "content": c.result} for c in calls if c.result]
        self._session.messages += [message, *results]


async def _converse(session: Session) -> None:
    """Play replies for a subagent or a background follow-up, with no retries and no usage report."""
    while True:
        await (reply := Reply(session)).play()
        if reply.finish != "tool_calls":
            return
