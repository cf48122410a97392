import json

import pytest

from acp_conform.results.masking import Masker

KEYS = [
    "sk-ant-api03-" + "a1B2" * 10,
    "sk-proj-" + "a1B2" * 10,
    "ghp_" + "a1B2" * 9,
    "AIza" + "a1B2_" * 7,
    "AKIA" + "A1B2" * 4,
    "Bearer " + "a1B2" * 8,
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2lnbmF0dXJl",
]


@pytest.mark.parametrize("key", KEYS)
def test_a_thing_shaped_like_a_key_is_masked(key):
    line = Masker().line(json.dumps({"text": f"first line\n{key}, then more"}) + "\n")
    assert json.loads(line) == {"text": "first line\n[masked:0], then more"}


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


def test_a_repeat_command_names_its_secrets_without_their_values():
    command = ["./agent", "--api-key", "open sesame"]
    mask = Masker.of({"TOKEN": "hunter2hunter2", "URL": "{provider_url}/v1"}, {}, command)
    words = ["--env", "TOKEN=hunter2hunter2", "--env", "URL={provider_url}/v1", "--", *command]
    assert (
        " ".join(mask.arguments(words))
        == "--env TOKEN --env URL={provider_url}/v1 -- ./agent --api-key [masked:api-key]"
    )
