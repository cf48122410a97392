import os
import tty

import pytest

from acp_conform.drivers.client.displays.terminal import ROWS, Terminal


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    made.close()
    os.close(made.slave)


def test_a_frame_is_the_text_without_borders_or_colours(terminal):
    assert terminal.feed("\x1b[31m│  one   two │\x1b[0m\r\n╰────╯\r\nthree".encode()) == "one two\nthree"
    assert terminal.feed(b"\x1b[H\x1b[2Jfour") == "four"


def test_a_line_that_scrolls_away_within_one_read_is_in_its_frame(terminal):
    assert terminal.feed(b"first\r\n" + b"more\r\n" * 2 * ROWS).startswith("first\n")
    assert "first" not in terminal.feed(b"last")


def test_modern_sequences_leave_nothing_wherever_the_reads_fall(terminal):
    output = "a\x1b[>1u\x1b[<u\x1b[?2026$p\x1b[4:3m\x1b[>4;2m\x1b_Gi=1\x1b\\\x1b]0;title\x07\x1b[?6n\x1b[2 qé".encode()
    assert [terminal.feed(bytes([byte])) for byte in output][-1] == "aé"


def test_the_cursor_query_is_answered(terminal):
    tty.setraw(terminal.slave)
    terminal.feed(b"ab\x1b[6n")
    assert os.read(terminal.slave, 16) == b"\x1b[1;3R"
