"""Each provider's own SDK talks to its dialect over loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from provider.dialect_sdks import (
    HI,
    IN_ONE_WORKER,
    SCHEMA,
    Anthropic,
    Chat,
    Gemini,
    Responses,
    Seen,
    anthropic,
    genai,
    openai,
)

from acp_conform.provider import dialects
from acp_conform.provider.api import Call, Message, Text, Thought, Usage

pytestmark = IN_ONE_WORKER
USAGE = Usage(input=110, output=47, cached=30, reasoning=5)
LS = Call("call_1", "bash", {"command": 'ls "é"\n'})
PWD = Call("call_2", "bash", {"command": "pwd"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        dialect = dialects.for_completion(self.path)
        if dialect is None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            self.send(200, dialects.guess(self.path, headers).auxiliary(self.command, self.path))
            return
        request = script.request = dialect.parse(self.path, json.loads(body))
        if script.status != 200:
            self.send(script.status, dialect.error(script.status, "scripted fault"))
        elif request.stream:
            stream = dialect.Encoder(request, "r1", script.usage)
            data = stream.start() + b"".join(map(stream.part, script.parts))
            self.send(200, data + (script.ending(stream) if script.ending else stream.finish(script.finish)))
        else:
            self.send(200, dialect.Encoder(request, "r1", script.usage).whole(script.parts, script.finish))

    do_GET = do_POST

    def send(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if isinstance(body, bytes) else "application/json")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *args):
        pass


@dataclass
class Script:
    parts: tuple = (Text("ok"),)
    finish: str = "stop"
    usage: Usage | None = USAGE
    status: int = 200
    ending: object = None
    request: object = None


SDKS = {"chat": Chat, "responses": Responses, "anthropic": Anthropic, "gemini": Gemini}
both_ways = pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(scope="module", params=[dialect.NAME for dialect in dialects.DIALECTS])
def sdk(request, server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        sdk = SDKS[request.param](f"http://127.0.0.1:{server.server_port}")
        with sdk.client:
            yield sdk


@pytest.fixture
def script(server):
    server.script = Script()
    return server.script


def ask(sdk, streamed):
    seen = Seen()
    sdk.ask(streamed, seen)
    return seen


@both_ways
def test_reasoning_text_parallel_calls_and_usage(sdk, script, streamed):
    script.parts = (Thought("let me "), Thought("see"), Text("héllo\n\n"), Text("there"), LS, PWD)
    script.finish = "tool_calls"
    seen = ask(sdk, streamed)
    assert seen.parts == [Thought("let me see"), Text("héllo\n\nthere"), LS, PWD]
    assert (seen.finish, seen.usage) == (sdk.finishes[1], USAGE)
    assert (script.request.model, script.request.stream, script.request.structured) == ("m", streamed, False)
    assert script.request.messages == (Message("user", "hi"),)


@both_ways
@pytest.mark.parametrize("parts", [[Text("ok")], []], ids=["text", "empty"])
@pytest.mark.parametrize(("finish", "column"), [("stop", 0), ("max_tokens", 2), ("refusal", 3)])
def test_endings(sdk, script, streamed, parts, finish, column):
    script.parts, script.finish = parts, finish
    seen = ask(sdk, streamed)
    assert (seen.parts, seen.finish, seen.usage) == (parts, sdk.finishes[column], USAGE)


@both_ways
def test_one_call_id_used_twice(sdk, script, streamed):
    script.parts, script.finish = [LS, Call(LS.id, "other", {})], "tool_calls"
    if streamed and isinstance(sdk, Responses):
        # This SDK's stream helper refuses a repeated call id, so its plain stream is read.
        events = sdk.client.responses.create(model="m", input="hi", stream=True)
        done = [event.item for event in events if event.type == "response.output_item.done"]
        assert [Call(item.call_id, item.name, json.loads(item.arguments)) for item in done] == script.parts
        assert done[0].id != done[1].id
    else:
        assert ask(sdk, streamed).parts == script.parts


@both_ways
def test_no_usage_is_valid_only_where_the_dialect_says_so(sdk, script, streamed):
    script.usage = None
    if next(d for d in dialects.DIALECTS if SDKS[d.NAME] is type(sdk)).USAGE_OPTIONAL:
        seen = ask(sdk, streamed)
        assert (seen.parts, seen.usage) == ([Text("ok")], None)
    else:
        with pytest.raises(anthropic.APIResponseValidationError):
            ask(sdk, streamed)


def test_text_is_visible_before_the_stream_goes_on(sdk, script):
    script.ending = lambda stream: b""
    seen = ask(sdk, streamed=True)
    assert (seen.live, seen.finish) == ("ok", None)


def test_a_call_cut_short(sdk, script):
    script.ending = lambda stream: stream.partial_call(LS)
    seen = Seen()
    if isinstance(sdk, Gemini):
        with pytest.raises(genai.errors.UnknownApiResponseError, match=r'"args":\{"com$'):
            sdk.ask(True, seen)
    else:
        sdk.ask(True, seen)
        assert seen.arguments == '{"com'
    assert (seen.live, seen.finish) == ("ok", None)


def test_an_error_inside_the_stream(sdk, script):
    script.ending = lambda stream: stream.error("scripted } fault")
    seen = Seen()
    with pytest.raises(sdk.failure, match="scripted } fault"):
        sdk.ask(True, seen)
    assert seen.live == "ok"


@pytest.mark.parametrize(
    ("status", "openai_type", "anthropic_type", "gemini_status"),
    [
        (400, "invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
        (401, "invalid_request_error", "authentication_error", "UNAUTHENTICATED"),
        (404, "invalid_request_error", "not_found_error", "NOT_FOUND"),
        (429, "rate_limit_error", "rate_limit_error", "RESOURCE_EXHAUSTED"),
        (500, "server_error", "api_error", "INTERNAL"),
    ],
)
def test_http_errors(sdk, script, status, openai_type, anthropic_type, gemini_status):
    script.status = status
    with pytest.raises(sdk.failure) as caught:
        ask(sdk, streamed=True)
    error = caught.value
    if isinstance(sdk, Gemini):
        assert (error.code, error.status, error.message) == (status, gemini_status, "scripted fault")
    elif isinstance(sdk, Anthropic):
        body = anthropic.types.ErrorResponse.model_validate(error.body).error
        assert (body.type, body.message) == (anthropic_type, "scripted fault")
    else:
        body = openai.types.ErrorObject.model_validate(error.body)
        assert (body.type, body.message) == (openai_type, "scripted fault")


def test_a_reply_sent_back_with_its_results(sdk, script):
    script.parts, script.finish = (Thought("hm"), Text("running"), LS, PWD), "tool_calls"
    sdk.converse()
    request = script.request
    prompt, reply, *results = request.messages
    assert (request.system, prompt) == ("be brief", Message("user", "hi"))
    assert reply == Message("assistant", "running", "hm", tool_calls=(LS, PWD))
    assert {(result.role, result.text) for result in results} == {("user", "")}
    assert [answered for result in results for answered in result.results] == [LS.id, PWD.id]
    assert "\n".join(result.output for result in results) == "out\nout"
    assert [(tool.name, tool.schema) for tool in request.tools] == [("bash", SCHEMA)]
    assert not request.structured


@pytest.mark.parametrize("how", ["demand_json", "force_tool"])
def test_structured_requests(sdk, script, how):
    getattr(sdk, how)()
    assert script.request.structured


def test_auxiliary_endpoints(sdk, script):
    models = sdk.client.models
    if isinstance(sdk, Gemini):
        assert [model.name for model in models.list()] == ["models/fake-model"]
        assert models.get(model="m").name == "models/m"
        assert models.count_tokens(model="m", contents="hi").total_tokens > 0
    else:
        assert [model.id for model in models.list()] == ["fake-model"]
        assert models.retrieve("org/m").id == "org/m"
    if isinstance(sdk, Anthropic):
        assert sdk.client.messages.count_tokens(model="m", messages=HI).input_tokens > 0


@pytest.mark.parametrize("sdk", ["responses"], indirect=True)
def test_calls_to_custom_and_namespaced_tools(sdk, script):
    script.parts, script.finish = (LS, Call("call_2", "patch", {"input": "*** x"})), "tool_calls"
    group = {"type": "namespace", "name": "shell", "description": "", "tools": [{"type": "function", "name": "bash"}]}
    with sdk.client.responses.stream(
        model="m", input="hi", tools=[group, {"type": "custom", "name": "patch"}]
    ) as stream:
        function, custom = stream.get_final_response().output
    assert (function.type, function.namespace, function.name) == ("function_call", "shell", "bash")
    assert (custom.type, custom.call_id, custom.input) == ("custom_tool_call", "call_2", "*** x")
