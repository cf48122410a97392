"""How a client serves the files, terminals and forms that it offers."""

import re
from collections.abc import Iterator
from typing import Any

from .. import jsonrpc
from ..history import Call, History
from ..history.client import strings
from ..protocol import dig, tables
from .base import Finding, inapplicable, passed, rule, violated

NO_SUCH_FILE = re.compile("ENOENT|No such file")
WIDE = "€"
"""The mock's command prints nothing but this character, of three bytes."""
BROKEN = re.compile("[\ufffd\ud800-\udfff]")
TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int, float),
    "boolean": (bool,),
    "array": (list,),
}


def _probes(history: History) -> dict[str, Call]:
    """The mock's answered requests, by what it knew of each, such as that its file was missing."""
    notes = history.noted("mock", event="probe")
    named = {(str(note["conn"]), str(note["id"])): str(note["probe"]) for note in notes}
    calls = [call for call in history.calls() if call.sender == "agent" and call.answer] if notes else []
    return {name: call for call in calls if (name := named.get((str(call.connection.id), str(call.id))))}


def _unused(history: History, feature: str) -> Finding:
    if history.noted("mock", event="no-workspace"):
        return inapplicable("The session's cwd is not the scratch workspace. Have the client open {workspace}.")
    return inapplicable(f"The client does not offer {feature}, or did not serve the request.")


@rule(
    "client.creates-files",
    "client",
    "must",
    "error",
    fix="Create the file when fs/write_text_file names one that does not exist.",
    source="v1/file-system#writing-files",
)
def creates_files(history: History) -> Iterator[Finding]:
    """A write to a file that does not exist creates it, on disk or in a buffer that can be read back. The client may
    refuse the write."""
    probes = _probes(history)
    write, read = probes.get("new-file"), probes.get("unsaved-file")
    if not write or not write.answer:
        yield _unused(history, "to write files")
    elif write.answer.code == jsonrpc.RESOURCE_NOT_FOUND or NO_SUCH_FILE.search(str(write.answer.error)):
        yield violated("The client failed a write because the file did not exist.", write.at, write.answer.at)
    elif write.answer.error is not None:
        yield inapplicable("The client refused the write.")
    elif history.noted("mock", event="file-created") or (read and dig(read.result, "content")):
        yield passed("", write.at, write.answer.at)
    elif read and read.answer and (read.answer.error is None or read.answer.code == jsonrpc.RESOURCE_NOT_FOUND):
        message = "The client accepted a write to a new file, which was then neither on disk nor to be read back."
        yield violated(message, write.answer.at, read.answer.at)
    else:
        yield inapplicable("The new file is not on disk, and the client's buffers cannot be read.")


@rule(
    "client.not-found",
    "client",
    "should",
    "warning",
    fix="Answer with the error -32002, so that the agent can tell what is missing from what is empty or broken.",
    source="v1/error#unknown-sessions",
)
def not_found(history: History) -> Iterator[Finding]:
    """A read of a missing file, or a request for an unknown terminal, is answered with "Resource not found" by a client
    that serves existing ones."""
    probes = _probes(history)
    for control, probe, what in (
        ("present-file", "missing-file", "a read of a missing file"),
        ("cut-output", "missing-terminal", "a request for an unknown terminal"),
    ):
        served, call = probes.get(control), probes.get(probe)
        if not (served and served.result is not None and call and call.answer):
            yield _unused(history, "files or terminals")
        elif call.answer.code == jsonrpc.RESOURCE_NOT_FOUND:
            yield passed("", call.at, call.answer.at)
        else:
            how = "a result" if call.answer.error is None else "another error"
            yield violated(f"The client answered {what} with {how}, not -32002.", call.at, call.answer.at)


@rule(
    "client.output-truncated",
    "client",
    "must",
    "error",
    fix="After cutting the output to outputByteLimit, drop the rest of the character that was cut.",
    source="v1/terminals#executing-commands",
)
def output_truncated(history: History) -> Iterator[Finding]:
    """A terminal's output is cut to its byte limit between characters."""
    call = _probes(history).get("cut-output")
    if not call or not call.answer or not isinstance(output := dig(call.result, "output"), str):
        yield _unused(history, "terminals")
    elif WIDE not in output:
        yield inapplicable("The terminal's output held none of the command's characters.")
    elif not dig(call.result, "truncated"):
        yield inapplicable("The client did not truncate the output.")
    elif BROKEN.search(output):
        yield violated("The client cut a terminal's output in the middle of a character.", call.at, call.answer.at)
    else:
        yield passed("", call.at, call.answer.at)


def _misfit(field: Any, value: Any) -> str | None:
    """What is wrong with a form's value. A field of an unknown type takes anything."""
    if (kind := str(dig(field, "type"))) not in TYPES or value is None:
        return None
    if type(value) not in TYPES[kind] or (kind == "integer" and value % 1):
        return "of the wrong type"
    choices = field.get("items") if kind == "array" else field
    titled = tables(dig(choices, "oneOf")) + tables(dig(choices, "anyOf"))
    allowed = {*strings(dig(choices, "enum")), *strings([choice.get("const") for choice in titled])}
    if allowed and not allowed.issuperset(strings(value if kind == "array" else [value])):
        return "that was not among the choices"
    suffix = {"string": "Length", "array": "Items"}.get(kind, "imum")
    size = value if suffix == "imum" else len(value)
    low, high = field.get(f"min{suffix}"), field.get(f"max{suffix}")
    beyond = (isinstance(low, int | float) and size < low) or (isinstance(high, int | float) and size > high)
    return "beyond its limits" if beyond else None


@rule(
    "client.form-valid",
    "client",
    "should",
    "warning",
    fix="Check a form's values against requestedSchema before you accept it.",
    source="v1/elicitation#responses",
)
def form_valid(history: History) -> Iterator[Finding]:
    """An accepted form has its required fields, and values of the requested types, choices and limits."""
    for call in history.calls("elicitation/create"):
        if not call.answer or dig(call.params, "mode") != "form" or dig(call.result, "action") != "accept":
            continue
        schema, content = dig(call.params, "requestedSchema"), dig(call.result, "content")
        values = content if isinstance(content, dict) else {}
        misfits = (_misfit(dig(schema, "properties", name), value) for name, value in values.items())
        if any(name not in values for name in strings(dig(schema, "required"))):
            yield violated("The client accepted a form without a required field.", call.at, call.answer.at)
        elif misfit := next(filter(None, misfits), None):
            yield violated(f"The client accepted a form with a value {misfit}.", call.at, call.answer.at)
        else:
            yield passed("", call.at, call.answer.at)
