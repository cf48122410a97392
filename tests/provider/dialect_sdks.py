"""The providers' own SDKs behind one interface, so that each test of a dialect is written once."""

import json
from dataclasses import dataclass, field
from importlib import import_module

import pytest

from acp_conform.provider.api import Call, Text, Thought, Usage


class _Lazy:
    """The SDKs take seconds to import, which every worker would pay as it collects the tests."""

    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):  # pytest looks for its marks on all that a test module holds
            raise AttributeError(name)
        return getattr(import_module(self._module), name)


anthropic, openai, genai = _Lazy("anthropic"), _Lazy("openai"), _Lazy("google.genai")
IN_ONE_WORKER = pytest.mark.xdist_group("sdks")
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
HI = [{"role": "user", "content": "hi"}]


@dataclass
class Seen:
    """What an SDK made of a reply. `live` and `arguments` hold the deltas, as they arrived."""

    parts: list = field(default_factory=list)
    finish: str | None = None
    usage: Usage | None = None
    live: str = ""
    arguments: str = ""


class Chat:
    finishes = ("stop", "tool_calls", "length", "content_filter")
    failure = property(lambda _: openai.APIError)

    def __init__(self, url):
        self.client = openai.OpenAI(
            base_url=f"{url}/v1", api_key="dummy", max_retries=0, _strict_response_validation=True
        )

    def ask(self, streamed, seen):
        if streamed:
            options = {"include_usage": True}
            with self.client.chat.completions.stream(model="m", messages=HI, stream_options=options) as stream:
                for event in stream:
                    seen.live += event.delta if event.type == "content.delta" else ""
                    if event.type == "tool_calls.function.arguments.delta":
                        seen.arguments += event.arguments_delta
                reply = stream.current_completion_snapshot
        else:
            reply = self.client.chat.completions.create(model="m", messages=HI)
        if (finish := reply.choices[0].finish_reason) is None:
            return
        message, seen.finish = reply.choices[0].message, finish
        seen.parts += [Thought(thought)] if (thought := getattr(message, "reasoning_content", None)) else []
        seen.parts += [Text(message.content)] if message.content else []
        seen.parts += [Call(c.id, c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or []]
        if u := reply.usage:
            assert u.total_tokens == u.prompt_tokens + u.completion_tokens
            details = u.prompt_tokens_details.cached_tokens, u.completion_tokens_details.reasoning_tokens
            seen.usage = Usage(u.prompt_tokens, u.completion_tokens, *details)

    def converse(self):
        first = self.client.chat.completions.create(model="m", messages=HI).choices[0].message
        results = [{"role": "tool", "tool_call_id": call.id, "content": "out"} for call in first.tool_calls]
        self.client.chat.completions.create(
            model="m",
            messages=[{"role": "developer", "content": "be brief"}, *HI, first, *results],
            tools=[{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}],
        )

    def demand_json(self):
        self.client.chat.completions.create(model="m", messages=HI, response_format={"type": "json_object"})

    def force_tool(self):
        choice = {"type": "function", "function": {"name": "bash"}}
        self.client.chat.completions.create(model="m", messages=HI, tool_choice=choice)


class Responses(Chat):
    finishes = ("completed", "completed", "max_output_tokens", "content_filter")

    def ask(self, streamed, seen):
        reply = None
        if streamed:
            with self.client.responses.stream(model="m", input="hi") as stream:
                for number, event in enumerate(stream):
                    assert event.sequence_number == number
                    seen.live += event.delta if event.type == "response.output_text.delta" else ""
                    seen.arguments += event.delta if event.type == "response.function_call_arguments.delta" else ""
                    reply = event.response if event.type in ("response.completed", "response.incomplete") else None
        else:
            reply = self.client.responses.create(model="m", input="hi")
        if reply is None:
            return
        assert len({item.id for item in reply.output}) == len(reply.output)
        seen.finish = reply.incomplete_details.reason if reply.status == "incomplete" else reply.status
        for item in reply.output:
            if item.type == "function_call":
                seen.parts.append(Call(item.call_id, item.name, json.loads(item.arguments)))
            elif item.type == "reasoning":
                seen.parts += [Thought(part.text) for part in item.summary]
            else:
                seen.parts += [Text(part.text) for part in item.content]
        if u := reply.usage:
            assert u.total_tokens == u.input_tokens + u.output_tokens
            details = u.input_tokens_details.cached_tokens, u.output_tokens_details.reasoning_tokens
            seen.usage = Usage(u.input_tokens, u.output_tokens, *details)

    def converse(self):
        first = self.client.responses.create(model="m", input="hi").output
        calls = [item for item in first if item.type == "function_call"]
        results = [{"type": "function_call_output", "call_id": call.call_id, "output": "out"} for call in calls]
        tools = [{"type": "function", "name": "bash", "parameters": SCHEMA}, {"type": "web_search"}]
        self.client.responses.create(model="m", instructions="be brief", input=[*HI, *first, *results], tools=tools)

    def demand_json(self):
        self.client.responses.create(model="m", input="hi", text={"format": {"type": "json_object"}})

    def force_tool(self):
        self.client.responses.create(model="m", input="hi", tool_choice={"type": "function", "name": "bash"})


class Anthropic:
    finishes = ("end_turn", "tool_use", "max_tokens", "refusal")
    failure = property(lambda _: anthropic.APIError)

    def __init__(self, url):
        self.client = anthropic.Anthropic(
            base_url=url, api_key="dummy", max_retries=0, _strict_response_validation=True
        )

    def create(self, messages=HI, **options):
        return self.client.messages.create(model="m", max_tokens=9, messages=messages, **options)

    def ask(self, streamed, seen):
        if streamed:
            with self.client.messages.stream(model="m", max_tokens=9, messages=HI) as stream:
                for event in stream:
                    seen.live += event.text if event.type == "text" else ""
                    seen.arguments += event.partial_json if event.type == "input_json" else ""
                reply = stream.current_message_snapshot
        else:
            reply = self.create()
        if reply.stop_reason is None:
            return
        seen.finish = reply.stop_reason
        for block in reply.content:
            if block.type == "thinking":
                assert block.signature
                seen.parts.append(Thought(block.thinking))
            else:
                seen.parts.append(Text(block.text) if block.type == "text" else Call(block.id, block.name, block.input))
        u = reply.usage
        read = u.input_tokens + u.cache_read_input_tokens + u.cache_creation_input_tokens
        seen.usage = Usage(read, u.output_tokens, u.cache_read_input_tokens, u.output_tokens_details.thinking_tokens)

    def converse(self):
        first = self.create().content
        out = [{"type": "text", "text": "out"}]
        results = [{"type": "tool_result", "tool_use_id": b.id, "content": out} for b in first if b.type == "tool_use"]
        self.create(
            [*HI, {"role": "assistant", "content": first}, {"role": "user", "content": results}],
            system=[{"type": "text", "text": "be brief"}],
            tools=[{"name": "bash", "input_schema": SCHEMA}],
        )

    def demand_json(self):
        self.create(output_config={"format": {"type": "json_schema", "schema": SCHEMA}})

    def force_tool(self):
        self.create(tool_choice={"type": "tool", "name": "bash"})


class Gemini:
    finishes = ("STOP", "STOP", "MAX_TOKENS", "SAFETY")
    failure = property(lambda _: genai.errors.APIError)

    def __init__(self, url):
        options = {"base_url": url, "retry_options": {"attempts": 1}}
        self.client = genai.Client(vertexai=False, api_key="dummy", http_options=options)

    def create(self, contents="hi", **config):
        return self.client.models.generate_content(model="m", contents=contents, config=config)

    def ask(self, streamed, seen):
        for chunk in (
            self.client.models.generate_content_stream(model="m", contents="hi") if streamed else [self.create()]
        ):
            for part in chunk.parts:
                if call := part.function_call:
                    seen.parts.append(Call(call.id, call.name, call.args))
                elif part.text:
                    kind = Thought if part.thought else Text
                    seen.live += "" if part.thought else part.text
                    continues = streamed and seen.parts and isinstance(seen.parts[-1], kind)
                    seen.parts.append(kind((seen.parts.pop().text if continues else "") + part.text))
            seen.finish = chunk.candidates[0].finish_reason
            if u := chunk.usage_metadata:
                output = u.candidates_token_count + u.thoughts_token_count
                assert u.total_token_count == u.prompt_token_count + output
                seen.usage = Usage(u.prompt_token_count, output, u.cached_content_token_count, u.thoughts_token_count)

    def converse(self):
        first = self.create()
        results = [
            {"function_response": {"id": call.id, "name": call.name, "response": {"output": "out"}}}
            for call in first.function_calls
        ]
        self.create(
            [
                {"role": "user", "parts": [{"text": "hi"}]},
                first.candidates[0].content,
                {"role": "user", "parts": results},
            ],
            system_instruction="be brief",
            tools=[{"function_declarations": [{"name": "bash", "parameters": SCHEMA}]}],
        )

    def demand_json(self):
        self.create(response_mime_type="application/json")

    def force_tool(self):
        self.create(tool_config={"function_calling_config": {"mode": "ANY", "allowed_function_names": ["bash"]}})
