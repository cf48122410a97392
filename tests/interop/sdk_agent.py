"""A small, correct agent on the official Python SDK, which streams from its model with the `openai` package."""

import asyncio
import uuid

import acp
import openai
from acp.schema import AgentMessageChunk, Implementation, TextContentBlock

STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}


class Agent:
    def __init__(self):
        self.model = openai.AsyncOpenAI()
        self.conversations = {}
        self.turns = {}
        self.initialized = False

    def on_connect(self, connection):
        self.client = connection

    async def initialize(self, **_):
        self.initialized = True
        return acp.InitializeResponse(protocol_version=1, agent_info=Implementation(name="sdk-agent", version="1"))

    async def new_session(self, **_):
        if not self.initialized:
            raise acp.RequestError.invalid_request()
        self.conversations[id := uuid.uuid4().hex] = []
        return acp.NewSessionResponse(session_id=id)

    async def prompt(self, session_id, prompt, **_):
        if session_id not in self.conversations:
            raise acp.RequestError.resource_not_found(session_id)
        turn = self.turns[session_id] = asyncio.create_task(self.converse(session_id, prompt))
        try:
            await asyncio.wait([turn])
        finally:  # the SDK cancels this handler at $/cancel_request
            turn.cancel()
        return acp.PromptResponse(stop_reason="cancelled" if turn.cancelled() else turn.result())

    async def cancel(self, session_id, **_):
        if turn := self.turns.get(session_id):
            turn.cancel()

    async def converse(self, session_id, prompt):
        messages, text, finish = self.conversations[session_id], "", None
        messages.append(
            {"role": "user", "content": "\n".join(getattr(part, "text", None) or part.uri for part in prompt)}
        )
        async with await self.model.chat.completions.create(model="any", messages=messages, stream=True) as stream:
            async for chunk in stream:
                for choice in chunk.choices:
                    finish = choice.finish_reason or finish
                    if piece := choice.delta and (choice.delta.content or choice.delta.refusal):
                        text += piece
                        content = TextContentBlock(text=piece)
                        await self.client.session_update(session_id, AgentMessageChunk(content=content))
        if text:
            messages.append({"role": "assistant", "content": text})
        elif finish not in (None, "stop", *STOP_REASONS):
            raise acp.RequestError.internal_error({"details": f"The model stopped: {finish}"})
        return STOP_REASONS.get(finish, "end_turn")


asyncio.run(acp.run_agent(Agent()))
