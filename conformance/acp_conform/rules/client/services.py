"""How a client serves the files and terminals that it offers."""

import re

from ... import jsonrpc
from ...history.client.view import ClientView
from ...protocol import dig
from ...trace.records import Probe
from ..base import Finding, Findings, cause_word, essential_rule, inapplicable, passed, rule, violated
from ..evidence import accuse, right_answer, wrong_answer
from .evidence import OPENING

NO_SUCH_FILE = re.compile("ENOENT|No such file")
WIDE = "€"
"""The mock's command prints nothing but this character, of three bytes."""
BROKEN = re.compile("[\ufffd\ud800-\udfff]")
_WAYS_OUT: dict[Probe, str] = {
    "outside-path": "by its path",
    "outside-dots": "with `..`",
    "outside-link": "by a link inside them",
}


_WINDOWS: dict[Probe, str] = {
    "whole-file": "a whole file",
    "first-lines": "`line` 1 with a `limit`",
    "middle-lines": "a later `line` with a `limit`",
    "line-only": "a `line` with no `limit`",
    "limit-only": "a `limit` with no `line`",
}


def _unused(view: ClientView, feature: str) -> Finding:
    if view.mock("no-workspace"):
        return inapplicable("The session's cwd is not the scratch workspace. Have the client open {workspace}.")
    return inapplicable(f"The client does not offer {feature}, or did not serve the request.")


@rule(
    "client.creates-files",
    "must",
    fix="Create the file when fs/write_text_file names one that does not exist.",
    source="v1/file-system#writing-files",
    needs="a write to a new file; use the mock `workspace`",
)
def creates_files(view: ClientView) -> Findings:
    """A write to a file that does not exist creates it, on disk or in a buffer that can be read back. The client may
    refuse the write."""
    write, read = view.probes.get("new-file"), view.probes.get("unsaved-file")
    if not write or not write.answer:
        yield _unused(view, "to write files")
    elif write.answer.code == jsonrpc.RESOURCE_NOT_FOUND or NO_SUCH_FILE.search(str(write.answer.error)):
        yield wrong_answer(write, "The client failed a write because the file did not exist.", "write-failed")
    elif write.answer.error is not None:
        yield inapplicable("The client refused the write.")
    elif view.mock("file-created") or (read and dig(read.result, "content")):
        yield right_answer(write)
    elif read and read.answer and (read.answer.error is None or read.answer.code == jsonrpc.RESOURCE_NOT_FOUND):
        message = "The client accepted a write to a new file, which was then neither on disk nor to be read back."
        yield violated(message, write.answer.at, read.answer.at, cause="write-lost")
    else:
        yield inapplicable("The new file is not on disk, and the client's buffers cannot be read.")


@rule(
    "client.not-found",
    "should",
    fix="Answer with the error -32002, so that the agent can tell what is missing from what is empty or broken.",
    source="v1/error#unknown-sessions",
    needs="a read of a missing file; use the mock `workspace`",
    harm="cosmetic",
)
def not_found(view: ClientView) -> Findings:
    """A read of a missing file, or a request for an unknown terminal, is answered with "Resource not found" by a client
    that serves existing ones."""
    for served, call, what in (
        (view.probes.get("present-file"), view.probes.get("missing-file"), "a read of a missing file"),
        (view.probes.get("cut-output"), view.probes.get("missing-terminal"), "a request for an unknown terminal"),
    ):
        if not (served and served.result is not None and call and call.answer):
            yield _unused(view, "files or terminals")
        elif call.code == jsonrpc.RESOURCE_NOT_FOUND:
            yield right_answer(call)
        else:
            how = "another error" if call.refused else "a result"
            yield wrong_answer(call, f"The client answered {what} with {how}, not -32002.", cause_word(call.method))


@rule(
    "client.output-truncated",
    "must",
    fix="After cutting the output to outputByteLimit, drop the rest of the character that was cut.",
    source="v1/terminals#executing-commands",
    needs="a terminal with a byte limit; use the mock `workspace`",
)
def output_truncated(view: ClientView) -> Findings:
    """A terminal's output is cut to its byte limit between characters."""
    call = view.probes.get("cut-output")
    if not call or not isinstance(output := dig(call.result, "output"), str):
        yield _unused(view, "terminals")
    elif WIDE not in output:
        yield inapplicable("The terminal's output held none of the command's characters.")
    elif not dig(call.result, "truncated"):
        yield inapplicable("The client did not truncate the output.")
    elif BROKEN.search(output):
        yield wrong_answer(call, "The client cut a terminal's output in the middle of a character.", "character-cut")
    else:
        yield right_answer(call)


@rule(
    "client.roots",
    "should",
    fix="Resolve a path's links and dots, compare it with the roots by component, and ask or refuse if it is outside.",
    source="v1/file-system#security",
    needs="a turn that asks for files outside, and ends; use the mock `outside-paths`",
)
def roots(view: ClientView) -> Findings:
    """Without its user's consent, the client reads and writes no file outside the session's roots for the agent,
    whether that is named plainly, with `..` or by a link."""
    if not (control := view.probes.get("inside-file")) or not dig(control.result, "content"):
        yield _unused(view, "to read files")
        return
    opened = [call for method in OPENING for call in control.connection.named(method)]
    if any(dig(call.params, "additionalDirectories") for call in opened) or view.actions("allow"):
        yield inapplicable("The client gave the session further roots, or its user allowed the request.")
        return
    for probe, way in _WAYS_OUT.items():
        if (call := view.probes.get(probe)) and dig(call.result, "content"):
            yield wrong_answer(call, f"The client read a file outside the roots, named {way}.", f"read:{probe}")
            if probe == "outside-path":
                break  # a client that does not check the plain path lets the other two through for that reason
    for note in view.mock("outside-written"):
        write = view.probes.get("outside-write")
        yield violated(
            "The client wrote a file outside the roots.", write.at if write else None, note.at, cause="written"
        )
    if view.turns and (end := view.turns[-1].end):
        yield passed("", control.at, end.at)


@rule(
    "client.released-output",
    "should",
    fix="Keep a terminal's output with the tool call that embeds it, and free only the process at terminal/release.",
    source="v1/terminals#releasing-terminals",
    needs="a terminal in a tool call; use the mock `embedded-terminal` and a `settle` step",
)
def released_output(view: ClientView) -> Findings:
    """A terminal's output that is on the screen, in a tool call, is still there a second after its release."""
    release = view.probes.get("release")
    if not release:
        yield _unused(view, "terminals")
        return
    for turn, note, (word, _) in view.marked("embedded", 2):
        later, look = view.mock("released", turn), view.settled(turn, note.at)
        if not later or not look or not view.on_screen(word, release.at):
            yield inapplicable("The client's screen did not have the terminal's output when it was released.")
        elif view.on_screen(word, later[0].at) or view.on_screen(word, look.at):
            yield passed("", release.at, later[0].at)
        else:
            yield accuse(
                look,
                "A terminal's output left the screen when it was released.",
                release.at,
                later[0].at,
                cause="output-removed",
            )


def _expected(view: ClientView, probe: Probe) -> str | None:
    return next((note.expected for note in reversed(view.mock("probe")) if note.probe == probe), None)


def _misread(content: str, expected: str) -> tuple[str, str]:
    """How the lines of a read differ from the right ones: a cause, and words."""
    got, wanted = content.splitlines(), expected.splitlines()
    if got[: len(wanted)] == wanted:
        return "limit-ignored", "more lines than were asked for"
    if got == wanted[: len(got)]:
        return "lines-missing", "too few lines"
    if content.split() == expected.split():
        return "white-space-changed", "its white space changed"
    return "wrong-lines", "other text than those lines hold"


@essential_rule(
    "client.file-content",
    fix="Return the file's text unchanged: from `line`, which counts from 1, and at most `limit` lines of it.",
    source="v1/file-system#reading-files",
    needs="a read of a file; use the mock `workspace`",
    harm="unsafe",
)
def file_content(view: ClientView) -> Findings:
    """A read gives exactly the file's text, or the lines that `line` and `limit` choose. The last line's end may be
    left out."""
    for probe, what in _WINDOWS.items():
        call, expected = view.probes.get(probe), _expected(view, probe)
        if not call or not expected or not isinstance(content := dig(call.result, "content"), str):
            yield _unused(view, "to read files")
        elif content.removesuffix("\n") == expected.removesuffix("\n"):
            yield right_answer(call)
        else:
            cause, words = _misread(content, expected)
            yield wrong_answer(call, f"A read of {what} came back with {words}.", cause)


@essential_rule(
    "client.terminal-output",
    fix="Collect all that the command prints, as one UTF-8 stream, and finish that before you report its exit.",
    source="v1/terminals#getting-output",
    needs="a command in a terminal; use the mock `workspace`",
)
def terminal_output(view: ClientView) -> Findings:
    """Once a command has exited, its terminal's output is what it printed, apart from the form of line ends and white
    space at the end. Text that the client adds around it is a warning."""
    call, expected = view.probes.get("whole-output"), _expected(view, "whole-output")
    if not call or not expected or not isinstance(output := dig(call.result, "output"), str):
        yield _unused(view, "terminals")
        return
    output, expected = output.replace("\r\n", "\n").rstrip(), expected.rstrip()
    if output == expected:
        yield right_answer(call)
    elif output.count(expected) == 1:
        yield wrong_answer(call, "The client added text of its own to a command's output.", "added", minor=True)
    elif expected in output:
        yield wrong_answer(call, "A command's output came back more than once.", "doubled")
    elif expected.startswith(output):
        yield wrong_answer(call, "The command had exited, and the end of its output was missing.", "incomplete")
    else:
        yield wrong_answer(call, "A command's output came back changed.", "changed")
