"""The filters that the reference subjects and the damages share."""

import pytest

from acp_conform.mock_agents.filters import GONE, alter, double, drop, follow, last, mistake, swap, through, where

LETTER, END = where(text=str.isalpha), where(text=".")


@pytest.mark.parametrize(
    ("each", "expected"),
    [
        (drop(LETTER), "1."),
        (double(END), "abc1de.."),
        (follow(END, lambda _: {"text": "!"}), "abc1de.!"),
        (swap(LETTER), "bac1ed."),
        (swap(LETTER, past=END), "1.abcde"),
        (last(LETTER, drop(LETTER)), "ab1d."),
        (last(LETTER, swap(LETTER, past=END)), "ab1d.ce"),
        (alter(LETTER, "text", str.upper), "ABC1DE."),
        (mistake("text", "a", "1", to="?"), "?bc?de."),
    ],
)
def test_a_filter(each, expected):
    assert "".join(message["text"] for message in through([each], [{"text": text} for text in "abc1de."])) == expected


def test_a_path_starts_at_the_update_and_leaves_the_original_and_what_is_absent_alone():
    def update(*content):
        return {"method": "session/update", "params": {"update": {"sessionUpdate": "tool_call", "content": [*content]}}}

    sent = update({"text": "a"}, {"path": "b"})
    assert alter(where("tool_call"), "content.*.text", str.upper)(sent) == [update({"text": "A"}, {"path": "b"})]
    assert alter(where("tool_call"), ("content", 0), GONE)(sent) == [update({"path": "b"})]
    assert alter(where("plan"), "content", GONE)(sent) == [update({"text": "a"}, {"path": "b"})]
