"""What a request holds beside text, the tools that an API defines itself, and stateful Responses, through the SDKs."""

import base64
import contextlib
import json

import pytest
from anyio.from_thread import start_blocking_portal
from provider.dialect_sdks import HI, IN_ONE_WORKER, Anthropic, Chat, Gemini, Responses, Seen, openai

from acp_conform.drivers.process import background
from acp_conform.provider import http
from acp_conform.provider.api import Call, Media, Result, Text, Usage, digest
from acp_conform.provider.dialects import responses
from acp_conform.provider.routing import Router

pytestmark = IN_ONE_WORKER
USAGE = Usage(10, 5)
BYTES = b"\x89PNG\xfb\xff\xfe!"
BASE64 = base64.b64encode(BYTES).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"
URL = "https://example.com/a.png"
IMAGE = Media("image", "image/png", digest(BYTES), size=len(BYTES))
AUDIO = Media("audio", "audio/wav", digest(BYTES), size=len(BYTES))
LINKED = Media("image", url=URL)
both_ways = pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])


class Model:
    """Takes the place of every script in a real router: it keeps each request, and answers with `parts`."""

    marker, finished, tools = "mk12345678", False, ()

    def __init__(self):
        self.requests, self.records, self.parts, self.overflows = [], [], [Text("ok")], False
        self.router = Router(self.records.append)
        self.router.script_of = lambda _: self

    def state(self):
        return "open"

    async def answer(self, dialect, request, response):
        self.requests.append(request)
        id = str(len(self.requests))
        if self.overflows:
            await response.json(400, dialect.OVERFLOW)
        elif request.stream:
            stream = dialect.Encoder(request, id, USAGE)
            await response.begin(200, "text/event-stream")
            await response.write(stream.start() + b"".join(map(stream.part, self.parts)) + stream.finish("stop"))
            await response.end()
        else:
            await response.json(200, dialect.Encoder(request, id, USAGE).whole(self.parts, "stop"))

    @property
    def last(self):
        return self.requests[-1].messages[-1]


@pytest.fixture
def model(monkeypatch):
    @contextlib.asynccontextmanager
    async def serving():
        async with background() as tasks, http.listen(model.router.handle, tasks) as url:
            yield url

    monkeypatch.setenv("no_proxy", "*")
    model = Model()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(serving()) as model.url:
        yield model


def test_chat_media(model):
    content = [
        {"type": "image_url", "image_url": {"url": DATA_URL}},
        {"type": "image_url", "image_url": {"url": URL}},
        {"type": "input_audio", "input_audio": {"data": BASE64, "format": "wav"}},
    ]
    with Chat(model.url).client as client:
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": content}])
    assert model.last.media == (IMAGE, LINKED, AUDIO)


def test_responses_media_in_a_prompt_and_in_a_result(model):
    images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in (DATA_URL, URL)]
    result = {"type": "function_call_output", "call_id": "c", "output": images[:1]}
    with Responses(model.url).client as client:
        client.responses.create(model="m", input=[{"role": "user", "content": images}, result])
    assert model.requests[0].messages[0].media == (IMAGE, LINKED)
    assert model.last.tool_results == (Result("c", media=(IMAGE,)),)


def test_anthropic_media_documents_and_error_flags(model):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}}
    content = [
        {"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": True},
        {"type": "tool_result", "tool_use_id": "b", "content": [image]},
        {"type": "image", "source": {"type": "url", "url": URL}},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "notes"}},
    ]
    sdk = Anthropic(model.url)
    with sdk.client:
        sdk.create([{"role": "user", "content": content}])
    assert (model.last.text, model.last.media) == ("notes", (LINKED,))
    assert model.last.tool_results == (Result("a", "no", True), Result("b", "", False, (IMAGE,)))


def test_gemini_media_and_error_flags(model):
    parts = [{"inline_data": {"mime_type": mime, "data": BYTES}} for mime in ("image/png", "audio/wav")]
    parts.append({"function_response": {"id": "a", "name": "sh", "response": {"error": "no"}}})
    sdk = Gemini(model.url)
    with sdk.client:
        sdk.create([{"role": "user", "parts": parts}])
    assert (model.last.media, model.last.tool_results) == ((IMAGE, AUDIO), (Result("a", "no", True),))


@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic])
def test_malformed_arguments_are_streamed_as_they_are(model, kind):
    model.parts, seen, sdk = [Call("c", "sh", {}, raw='{"command": "ls')], Seen(), kind(model.url)
    with sdk.client, contextlib.suppress(json.JSONDecodeError):
        sdk.ask(True, seen)
    assert seen.arguments == '{"command": "ls'


def test_malformed_arguments_in_the_history_are_kept_as_text(model):
    call = {"id": "c", "type": "function", "function": {"name": "sh", "arguments": "{oops"}}
    with Chat(model.url).client as client:
        client.chat.completions.create(model="m", messages=[{"role": "assistant", "tool_calls": [call]}])
    assert model.last.tool_calls == (Call("c", "sh", {}, raw="{oops"),)


@pytest.mark.parametrize(
    ("kind", "words", "code"),
    [
        (Chat, "maximum context length is 128000 tokens", "context_length_exceeded"),
        (Responses, "exceeds the context window", "context_length_exceeded"),
        (Anthropic, r"prompt is too long: \d+ tokens > \d+ maximum", None),
        (Gemini, "exceeds the maximum number of tokens allowed", 400),
    ],
)
def test_a_context_overflow(model, kind, words, code):
    model.overflows, sdk = True, kind(model.url)
    with sdk.client, pytest.raises(sdk.failure, match=words) as caught:
        sdk.ask(True, Seen())
    assert getattr(caught.value, "code", None) == code


def test_anthropic_built_in_tools_have_schemas(model):
    model.parts = [Call("c", "bash", {"command": "ls"})]
    editor = {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"}
    sdk = Anthropic(model.url)
    with sdk.client:
        (block,) = sdk.create(tools=[{"type": "bash_20250124", "name": "bash"}, editor]).content
    assert (block.type, block.name, block.input) == ("tool_use", "bash", {"command": "ls"})
    assert [tool.schema["required"] for tool in model.requests[0].tools] == [["command"], ["command", "path"]]


def respond(client, streamed, **request):
    if not streamed:
        return client.responses.create(model="m", **request)
    return list(client.responses.create(model="m", stream=True, **request))[-1].response


EXITED = {"stdout": "out", "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}


@both_ways
@pytest.mark.parametrize(
    ("tool", "arguments", "output", "error"),
    [
        ("shell", {"commands": ["ls"]}, {"call_id": "c", "output": [EXITED]}, True),
        ("local_shell", {"command": ["ls"]}, {"id": "c", "output": "out"}, None),
        (
            "apply_patch",
            {"type": "create_file", "path": "a", "diff": "+x\n"},
            {"call_id": "c", "status": "failed", "output": "out"},
            True,
        ),
    ],
)
def test_a_built_in_tool_of_responses_is_called_in_its_own_form(model, streamed, tool, arguments, output, error):
    model.parts = [Call("c", tool, arguments)]
    with Responses(model.url).client as client:
        (item,) = respond(client, streamed, input="hi", tools=[{"type": tool}]).output
        client.responses.create(model="m", input=[*HI, item, {"type": f"{tool}_call_output", **output}])
    assert (item.type, item.call_id, item.status) == (f"{tool}_call", "c", "completed")
    assert set(model.requests[0].tools[0].schema["required"]) <= arguments.keys()
    _, asked, answered = model.requests[1].messages
    assert arguments.items() <= asked.tool_calls[0].arguments.items()
    assert answered.tool_results == (Result("c", "out", error),)


def test_a_hosted_shell_is_not_the_agents_tool(model):
    with Responses(model.url).client as client:
        respond(client, False, input="hi", tools=[{"type": "shell", "environment": {"type": "container_auto"}}])
    assert model.requests[0].tools == ()


def test_a_freeform_tool_of_chat_completions(model):
    model.parts = [Call("c", "patch", {"input": "*** x"})]
    form = {"type": "grammar", "grammar": {"syntax": "lark", "definition": "start: /.+/"}}
    with Chat(model.url).client as client:
        tools = [{"type": "custom", "custom": {"name": "patch", "format": form}}]
        message = client.chat.completions.create(model="m", messages=HI, tools=tools).choices[0].message
        client.chat.completions.create(model="m", messages=[*HI, message])
    assert (message.tool_calls[0].custom.input, model.requests[0].tools[0].freeform) == ("*** x", True)
    assert list(model.last.tool_calls) == model.parts


@both_ways
def test_a_chain_of_previous_responses_is_spelled_out(model, streamed):
    model.parts = [Text("running"), Call("c", "sh", {"command": "ls"})]
    result = [{"type": "function_call_output", "call_id": "c", "output": "out"}]
    with Responses(model.url).client as client:
        first = respond(client, streamed, input="hi", instructions="only now")
        model.parts = [Text("done")]
        second = respond(client, streamed, input=result, previous_response_id=first.id)
        respond(client, streamed, input="more", previous_response_id=second.id)
        respond(client, streamed, input="a branch", previous_response_id=first.id)
    chain, branch = ([m.text or m.output for m in request.messages] for request in model.requests[2:])
    assert (chain, branch) == (["hi", "running", "out", "done", "more"], ["hi", "running", "a branch"])
    assert model.requests[2].system == ""


def test_an_item_reference_is_resolved(model):
    with Responses(model.url).client as client:
        (item,) = respond(client, False, input="hi").output
        respond(client, False, input=[*HI, {"type": "item_reference", "id": item.id}])
    assert (model.last.role, model.last.text) == ("assistant", "ok")


def test_a_response_that_was_not_stored_cannot_be_continued(model):
    with Responses(model.url).client as client:
        first = respond(client, False, input="hi", store=False)
        with pytest.raises(openai.BadRequestError, match="not found"):
            respond(client, False, input="more", previous_response_id=first.id)


def test_compaction_keeps_the_users_messages_and_tokens_can_be_counted(model):
    with openai.OpenAI(base_url=f"{model.url}/v1", api_key="dummy") as client:
        first = respond(client, False, input="hi")
        compacted = client.responses.compact(model="m", input="more", previous_response_id=first.id)
        assert client.responses.input_tokens.count(model="m", input="hi").input_tokens > 0
        respond(client, False, input=[item.to_dict(warnings=False) for item in compacted.output])
    assert [item.type for item in compacted.output] == ["message", "message", "compaction"]
    assert [message.text for message in model.requests[-1].messages] == ["hi", "more"]


def test_an_azure_deployment_stands_for_the_model(model):
    with openai.AzureOpenAI(azure_endpoint=model.url, azure_deployment="mine", api_key="k", api_version="1") as client:
        client.post("/chat/completions", body={"messages": HI}, cast_to=object)
    assert model.requests[0].model == "mine"


def test_a_tool_search_that_the_agent_runs_adds_the_tools_that_it_finds():
    search = {"type": "tool_search", "execution": "client", "parameters": {"properties": {"query": {}}}}
    asked = [{"role": "user", "content": "Go."}]
    first = responses.parse("/responses", {"model": "m", "input": asked, "tools": [search]})
    call = Call("c", "tool_search", {"query": "check"})
    [item] = responses.Encoder(first, "r", None).whole([call], "tool_calls")["output"]
    assert (item["type"], item["execution"], item["arguments"]) == ("tool_search_call", "client", {"query": "check"})
    found = {"type": "tool_search_output", "execution": "client", "call_id": "c"}
    found["tools"] = [{"type": "namespace", "name": "server", "tools": [{"type": "function", "name": "check"}]}]
    second = responses.parse("/responses", {"model": "m", "input": [*asked, item, found], "tools": [search]})
    assert [tool.name for tool in second.tools] == ["tool_search", "check"]
    assert [(message.calls, message.results) for message in second.messages[1:]] == [(("c",), ()), ((), ("c",))]
    assert not responses.parse("/responses", {"model": "m", "input": asked, "tools": [{"type": "tool_search"}]}).tools
