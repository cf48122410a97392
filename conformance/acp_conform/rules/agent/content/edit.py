"""A change to a file, on its way to the disk and to the client's diff."""

from pathlib import PurePath
from typing import Any

from ....history import At, History
from ....history.calls import Answered, answered_calls, unmatched_tools
from ....history.differences import garbling
from ....protocol import dig, tables
from ....trace.records import FileChanged, ModelCall
from ...base import Finding, Findings, inapplicable, violated, violated_if
from ..helpers.content import unmatched
from . import law

_NO_DIFF = "The agent changed a file, but no tool call shows a diff of it."
_NOT_DONE = "The agent did not carry out the change."


@law(
    "content.edit",
    source="v1/tool-calls#diffs",
    fix="Write exactly the model's text. Read the file before you change it, and put a diff of the old and the new "
    "text in the tool call's final content.",
    needs="a write or an edit that the agent carries out for the scripted model",
    harm="unsafe",
)
def edit(history: History) -> Findings:
    """A write or an edit puts the model's text on the disk, and its tool call has a diff that matches the disk. The
    diff may show the whole file or only the part that changed."""
    for each in answered_calls(history):
        call = each.call
        if call.after is None:
            continue
        changes = [seen for seen in history.records(FileChanged) if seen.path == call.path and seen.at > call.at]
        same_lines = changes and changes[-1].text.splitlines() == call.after.splitlines()
        if same_lines and changes[-1].text.count("\r") < call.after.count("\r"):
            message = "An edit of a file whose lines end in CRLF changed the endings."
            yield violated(message, call.at, changes[-1].at, cause="line-endings", minor=True)
        elif changes and (how := garbling(changes[-1].text)):
            message = f"The agent decoded the model's stream {how}, and so garbled the file that it wrote."
            yield violated(message, call.at, changes[-1].at, cause="garbled")
        elif changes and changes[-1].text.rstrip() != call.after.rstrip():
            message = "After a write or an edit, the file does not hold the text that the model asked for."
            yield violated(message, call.at, changes[-1].at, cause="file-corrupted")
        else:
            yield _judge_display(each, changes[-1].at if changes else None)
    if history.scripted and any(turn.end for turn in history.turns):
        yield inapplicable("The agent offers the model no tool to write or edit files that the harness knows.")


def _judge_display(each: Answered, written: At | None) -> Finding:
    call, tool = each.call, each.tool
    if tool is None:
        return _judge_unmatched(each, written)
    diffs, places = tool.diffs, (call.at, written, tool.place())
    if not written:
        told = (each.result or each.news).lower()
        if diffs and tool.status_at()[1] == "completed" and not any(word in told for word in ("error", "fail", "must")):
            return violated(
                "A tool call is completed with a diff, but the file is unchanged.", *places, cause="not-saved"
            )
        return inapplicable(_NOT_DONE)
    if not diffs:
        if not tool.is_final():
            return inapplicable("The tool call never got the final update that may hold its diff.")
        if any(item.get("type") == "diff" for item in tool.replaced):
            message = "The tool call of a changed file had a diff, until a later update's content replaced it."
            return violated(message, *places, cause="diff-replaced", minor=True)
        return violated(_NO_DIFF, *places, cause="no-diff", minor=True)
    paths = [str(dig(change, "path")) for diff in diffs for change in tables(diff.get("changes")) or [diff]]
    if PurePath(str(call.path)).name not in [PurePath(path).name for path in paths]:
        return violated("A tool call's diff names another file than the one changed.", *places, cause="wrong-file")
    is_added = [change.get("operation") for diff in diffs for change in tables(diff.get("changes"))] == ["add"]
    if call.before and (is_added or all("newText" in diff and not diff.get("oldText") for diff in diffs)):
        message = "The diff of a file that was overwritten shows it as new, so the user cannot see what was lost."
        return violated(message, *places, cause="no-old-text", minor=True)
    fits = _patch_fits(call, diffs) if "changes" in diffs[0] else _texts_fit(call, diffs)
    message = "A tool call's diff does not match the change on the disk."
    return violated_if(not fits, message, *places, cause="wrong-diff")


def _judge_unmatched(each: Answered, written: At | None) -> Finding:
    tools = unmatched_tools(each.turn, each.call)
    if not written:
        return inapplicable(_NOT_DONE)
    if any(tool.diffs for tool in tools):
        return unmatched(each.call, tools)
    return violated(_NO_DIFF, each.call.at, *(tool.at for tool in tools), written, cause="no-diff", minor=True)


def _lines(text: Any) -> set[str]:
    return {line.strip() for line in text.splitlines() if line.strip()} if isinstance(text, str) else set()


def _texts_fit(call: ModelCall, diffs: list[dict[str, Any]]) -> bool:
    """Whether v1's old and new texts differ by the same lines as the file does."""
    old = {line for diff in diffs for line in _lines(diff.get("oldText"))}
    new = {line for diff in diffs for line in _lines(diff.get("newText"))}
    return _same_change(call, old, new)


def _patch_fits(call: ModelCall, diffs: list[dict[str, Any]]) -> bool:
    """v2's patch is optional, and only the git format can be read."""
    patches = [dig(diff, "patch", "text") for diff in diffs if dig(diff, "patch", "format") == "git_patch"]
    lines = [line for patch in patches for line in str(patch).splitlines() if not line.startswith(("--- ", "+++ "))]
    old, new = (_lines("\n".join(line[1:] for line in lines if line.startswith(sign))) for sign in "-+")
    return not patches or _same_change(call, old or _lines(call.before) - _lines(call.after), new)


def _same_change(call: ModelCall, old: set[str], new: set[str]) -> bool:
    before, after = _lines(call.before), _lines(call.after)
    return old - new == before - after and new - old == after - before
