"""Which screenshot goes with a finding."""

import pytest

from acp_conform.history import fold
from acp_conform.history.client.display import screenshot_for

LINES = [
    {"kind": "screen", "text": "empty", "png": "A"},
    {"kind": "user", "action": "cancel"},
    {"kind": "screen", "text": "a dialog", "png": "B"},
    {"kind": "user", "action": "prompt"},
    {"kind": "screen", "text": "the answer", "png": "C"},
    {"kind": "user", "action": "quit"},
    {"kind": "screen", "text": "beyond the room for screenshots"},
]


@pytest.mark.parametrize(("evidence", "png"), [([1, 4], "A"), ([2], "B"), ([2, 4], "C"), ([6], None), ([], None)])
def test_it_is_the_cited_frame_or_the_last_before_the_user_acts_again(evidence, png):
    frame = screenshot_for(fold(enumerate(LINES, 1)), evidence)
    assert (frame and frame.png) == png
