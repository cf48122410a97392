import json
import re
from base64 import b64encode
from urllib.parse import quote

import pytest

from acp_conform.results.masking import REFERENCE, Masker

KEYS = [
    "sk-ant-api03-" + "a1B2" * 10,
    "sk-proj-" + "a1B2" * 10,
    "ghp_" + "a1B2" * 9,
    "AIza" + "a1B2_" * 7,
    "AKIA" + "A1B2" * 4,
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2lnbmF0dXJl",
]


@pytest.mark.parametrize("key", KEYS)
def test_a_thing_shaped_like_a_key_is_masked(key):
    line = Masker().line(json.dumps({"text": f"first line\n{key}, then more"}) + "\n")
    assert json.loads(line) == {"text": "first line\n[masked:KEY], then more"}


@pytest.mark.parametrize(
    "text", ["task-list-of-a-very-long-name-indeed", "call_a1B2a1B2a1B2a1B2a1B2a1B2", "mk0a1b2c3d"]
)
def test_ordinary_text_is_left_alone(text):
    assert Masker({"DEBUG": "1", "FLAG": "true"}).text(f"{text} 1 true") == f"{text} 1 true"


@pytest.mark.parametrize("secret", ["hunter2", 'with "quotes" and \\', "pässwörd-é", "two\nlines here"])
def test_a_value_is_masked_even_inside_nested_json(secret):
    line = Masker({"TOKEN": secret}).line(json.dumps({"plain": secret, "nested": json.dumps({"a": secret})}))
    assert json.loads(line) == {"plain": "[masked:TOKEN]", "nested": '{"a": "[masked:TOKEN]"}'}


def test_a_value_that_was_cut_is_masked():
    secret = "a1b2c3d4e5f6g7h8i9j0k1l2m3"
    mask = Masker({"TOKEN": secret})
    assert json.loads(mask.line(json.dumps({"text": "." * 390 + secret[:10]})))["text"].endswith(".[masked:TOKEN]")
    assert mask.message(f'"{secret[:20]} or …{secret[-20:]}"') == '"[masked:TOKEN] or …[masked:TOKEN]"'


def test_masking_leaves_the_protocols_own_words():
    message = {"stopReason": "cancelled", "text": "cancelled"}
    assert Masker({"MODE": "cancelled"}).value(message) == {"stopReason": "cancelled", "text": "[masked:MODE]"}


S = "Zq7hunter2x"
COMMANDS = [
    ["env", f"X_API_KEY={S}", "agent"],
    ["docker", "run", "-e", f"GITHUB_TOKEN={S}"],
    ["docker", "run", f"--env=PGPASSWORD={S}"],
    ["docker", "run", "-e", f"K={S}{S}"],
    ["agent", "-c", f"api_key={S}"],
    ["agent", "-c", f'providers.mine.apiKey="{S}"'],
    ["agent", "--header", f"x-api-key: {S}"],
    ["agent", "-H", f"Authorization: Basic {S}=="],
    ["agent", f"--header=Cookie: session={S}"],
    ["agent", "--auth", f"me:{S}"],
    ["agent", "--key", S],
    ["agent", f"--client-secret={S}"],
    ["agent", "--password", f"{S} with spaces & signs"],
    ["agent", "--settings", json.dumps({"llm": {"apiKey": S, "max_tokens": 100}})],
    ["agent", "--settings", json.dumps({"inner": json.dumps({"token": S})})],
    ["agent", "--db", f"postgres://me:{S}@db.invalid/x"],
    ["agent", "--db", f"Host=db;Password={S};Port=1"],
    ["agent", f"https://api.invalid/v1?alt=sse&key={S}"],
    ["sh", "-c", f"MY_TOKEN={S} exec agent --acp"],
    ["sh", "-c", f"agent --api-key '{S}' --acp"],
    ["java", f"-Dapi.key={S}"],
    ["env", f"SECRET_KEY_BASE={S}"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_a_secret_in_a_command_is_masked_everywhere_and_the_command_can_be_rebuilt(command):
    mask = Masker.of({}, {}, command)
    assert S not in mask.text(f"started with {command}, {' '.join(command)} and {[*mask.values.values()]}")
    written = mask.arguments(command)
    assert S not in str(written)
    assert [REFERENCE.sub(lambda match: mask.values[match[1]], word) for word in written] == command
    assert Masker.of({}, {}, written).arguments(written) == written


ORDINARY = [
    *("max_tokens=100", "--max-tokens 100000", "--auth-method oauth2-personal", "KEYBOARD=us", "AUTHOR=somebody1"),
    *("--no-auth serve", "--token-file /run/token1", "--api-key-env MY_API_KEY", "OPENAI_API_KEY=dummy", "--auth none"),
    *("MODEL=claude-sonnet-4-20250514", "REFERENCE_FAULTS=zero-usage", "TOKENIZER=cl100k_base", "PWD=/home/me/x1"),
    *("API_KEY=${API_KEY}", "--url {provider_url}/v1", "git+ssh://git@host.invalid/x", "TOKEN_LIMIT=10000000"),
    *('{"key":"ctrl+shift+f1"}', '{"idempotencyKey":"a1b2c3d4e5f6a1b2c3d4"}', "--key server.pem", "MODE=cancelled"),
]


@pytest.mark.parametrize("words", ORDINARY)
def test_an_ordinary_setting_is_no_secret(words):
    mask = Masker.of({}, {}, command := ["agent", *words.split()])
    assert (mask.values, mask.arguments(command), mask.text(words)) == ({}, command, words)


@pytest.mark.parametrize(
    "text",
    [
        "Basic usage: send a Bearer token. The password: whatever you like. Invalid API key: unauthorized",
        "token = self.token\napi_key = os.environ['API_KEY']\nAPI_KEY = process.env.KEY; password: string",
        '{"credentials": "same-origin", "inputTokens": 12345678, "tokenSource": "manual"}',
    ],
)
def test_prose_and_code_are_left_alone(text):
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    "text",
    [
        f"GET /v1beta/models?key={S}",
        f"{{'LLM_API_KEY': '{S}', 'A': 'b'}}",
        f"headers: {{ authorization: 'Bearer {S}' }}",
        f"argv: ['--api-key', '{S}']",
        f"cannot reach redis://:{S}@host",
    ],
)
def test_a_secret_that_nobody_declared_is_found_by_its_place(text):
    assert re.sub(r"\[masked:\w+\]", S, masked := Masker().text(text)) == text
    assert (S in masked, Masker().text(masked)) == (False, masked)
    lines = [json.dumps({"text": said}) + "\n" for said in (f"before it is named: {S}", text)]
    assert S not in "".join(Masker().lines(lines))


def test_a_short_secret_is_masked_only_beside_its_name():
    mask = Masker.of({"PASSWORD": "test", "HEADER": "Authorization: Bearer open"}, {})
    assert mask.text("a test may open the latest file") == "a test may open the latest file"
    assert mask.text("password: test, Bearer open") == "password: [masked:PASSWORD], Bearer [masked:AUTHORIZATION]"
    assert mask.value({"name": "DB_PASS", "value": "test"}) == {"name": "DB_PASS", "value": "[masked:PASSWORD]"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_secrets_of_a_dotenv_file_are_masked(tmp_path, encoding):
    lines = ["export A_KEY=first one # mine", 'B_TOKEN = "second#one"', "#C_SECRET='third-one'", "MODE=production"]
    (tmp_path / ".env.local").write_text("\r\n".join([*lines, "DB=db://me:fourth%40one@host"]), encoding)
    (tmp_path / ".env").mkdir()  # as a virtual environment may be called
    masked = Masker.of({}, {}, folder=tmp_path).text("first one, second#one, third-one, fourth@one, production")
    assert re.fullmatch(r"(\[masked:\w+\], ){4}production", masked)


def test_a_secret_that_is_split_or_encoded_is_masked():
    secret = "a1b2c3d4e5/6g7h8i9j0k1l2m3"
    texts = [f"it is {secret[:12]}", f"{secret[12:]}.", quote(secret, safe=""), b64encode(secret.encode()).decode()]
    mask = "[masked:TOKEN]"
    assert Masker({"TOKEN": secret}).value(texts) == [f"it is {mask}", f"{mask}.", mask, mask]


def test_a_screenshot_that_shows_a_secret_is_not_kept():
    screens = [{"text": text, "png": "AAAA"} for text in (S, "Ready")]
    assert ["png" in screen for screen in Masker({"TOKEN": S}).value(screens)] == [False, True]


def test_a_repeat_command_does_not_swap_a_key_for_the_users_real_one():
    mask = Masker.of({"OPENAI_API_KEY": S}, {"OPENAI_API_KEY": "the-real-one"})
    assert mask.arguments([f"OPENAI_API_KEY={S}"]) == ["OPENAI_API_KEY={secret:OPENAI_API_KEY_2}"]


def test_a_repeat_command_names_the_variable_that_a_secret_came_from():
    command = ["./agent", "--api-key", "open sesame"]
    mask = Masker.of({"TOKEN": S, "URL": "{provider_url}/v1", "MODE": "plan"}, {"MY_KEY": "open sesame"}, command)
    words = ["--env", f"TOKEN={S}", "--env", "URL={provider_url}/v1", "--env", "MODE=plan", "--", *command]
    assert " ".join(mask.arguments(words)) == (
        "--env TOKEN={secret:TOKEN} --env URL={provider_url}/v1 --env MODE=plan -- ./agent --api-key {secret:MY_KEY}"
    )
