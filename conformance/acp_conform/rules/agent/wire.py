"""Rules on what an agent does with messages that are unusual, unknown or invalid."""

import json
import re

from ... import jsonrpc
from ...history import Call, History
from ...history.differences import GARBLED
from ...history.sessions import asked
from ...protocol import VERSIONS, cause_word, dig, schemas
from ...protocol.sentinels import OURS, PADDING, PING, UNKNOWN, UNKNOWN_METHOD
from ...trace.records import SplitRequest
from ..base import Basis, Findings, essential_rule, inapplicable, needs_model, passed, rule, unproven, violated
from ..evidence import missed, wrong_answer
from .helpers.requests import code_of, judge_error
from .helpers.turns import judge_taken

_NEEDED = {"session/new": "cwd", "session/prompt": "prompt"}
_FOLDER = re.compile(rf"{UNKNOWN}|cwd|directory|folder|workspace", re.IGNORECASE)


@rule(
    "wire.unknown-method",
    ("should", "must"),
    source="v*/error#unknown-methods",
    fix="Answer a request that you do not know with error -32601.",
    needs="an answer to a request for an unknown method",
    harm="cosmetic",
)
def unknown_method(history: History) -> Findings:
    """A request for a method that the agent cannot know gets error -32601. A scenario's own method passes with that
    error, but only `_acp_conform/unknown` and `acp_conform/unknown` can fail, as the agent may have any other."""
    requests = [call for call in history.calls() if call.sender == "client" and call.is_request]
    certain = [call for call in requests if call.method.endswith(UNKNOWN_METHOD)]
    for call in certain:
        kind = "extension method" if call.method.startswith("_") else "method"
        yield from judge_error(call, f"an unknown {kind}", jsonrpc.METHOD_NOT_FOUND)
    if certain or history.header.side != "agent":
        return
    answers = [call.answer for call in requests if call.answer and _is_vendor_method(call.method)]
    if refusals := [answer for answer in answers if answer.code == jsonrpc.METHOD_NOT_FOUND]:
        yield passed("", refusals[0].at)
    elif answers:
        message = "The agent did not answer the scenario's method with error -32601, but may really have it."
        yield unproven(f"{message} Send _{UNKNOWN_METHOD}, which no agent has.", answers[0].at)


def _is_vendor_method(method: str) -> bool:
    """Whether it is neither ACP's nor one of the harness's pings and barriers."""
    return OURS not in method and not any(method in schemas(version).methods for version in VERSIONS)


@rule(
    "wire.invalid-params",
    "practice",
    source="https://www.jsonrpc.org/specification#error_object",
    fix="Check a request's params before you use them, and answer bad ones with error -32602.",
    needs="an answer to a request that lacks a required field",
    harm="cosmetic",
)
def invalid_params(history: History) -> Findings:
    """A `session/new` with no `cwd`, or a `session/prompt` with no `prompt`, gets error -32602. A `cwd` that does not
    exist may be accepted. If it is refused, the error has that code or -32002, or says what is wrong."""
    for call in asked(history, *_NEEDED):
        if dig(call.params, field := _NEEDED[call.method]) is None:
            yield from judge_error(
                call, f"a {call.method} that has no {field}", jsonrpc.INVALID_PARAMS, f"{call.method}:"
            )
        elif call.method == "session/new" and str(dig(call.params, "cwd")).endswith(f"/{UNKNOWN}"):
            yield from _judge_missing_cwd(call)


def _judge_missing_cwd(call: Call) -> Findings:
    if not (answer := call.answer):
        return
    if not call.refused:
        yield inapplicable("The agent opens a session in a folder that does not exist.")
    elif answer.code in (jsonrpc.INVALID_PARAMS, jsonrpc.RESOURCE_NOT_FOUND) or _FOLDER.search(str(answer.error)):
        yield passed("", answer.at)
    elif answer.code == jsonrpc.AUTH_REQUIRED:
        yield inapplicable("The agent demands authentication before it looks at the cwd; pass --auth-method.")
    else:
        message = f"The agent answered a cwd that does not exist with {code_of(call)}, which does not say so."
        yield violated(message, call.at, answer.at, cause="missing-cwd-unexplained")


@essential_rule(
    "wire.survives",
    source="v*/extensibility#custom-notifications",
    fix="Handle each line by itself: ignore a notification that you cannot use, answer a request with an error, go on.",
    needs="an odd message and then a `ping` step that is answered",
    harm="broken",
    follows_crash=True,
)
def survives(history: History) -> Findings:
    """An unknown or invalid message does not end the agent. After a line that is not JSON, which no client may send,
    this is only a warning."""
    for ping in asked(history, PING):
        lost = ping.connection.lost
        if ping.answer or (not lost and ping.connection.calls[-1] is not ping):
            yield passed("", (ping.answer or ping).at)
        elif lost:
            sent = [(call.at, _described(call)) for call in ping.connection.calls if call.sender == "client"]
            flaws = (flaw for flaw in history.flaws if (flaw.sender, flaw.kind) == ("client", "framing"))
            garbage = [(flaw.at, "a line that is not JSON") for flaw in flaws]
            earlier = [entry for entry in sent + garbage if entry[0] < min(lost, ping.at)]
            at, what = max(earlier, default=(ping.at, PING))
            last = next((call for call in ping.connection.calls if call.at == at), None)
            unknown = last and not last.is_request and last.method not in schemas(ping.connection.version).methods
            basis: Basis = "should" if unknown else "practice"
            cause = cause_word(last.method) if last else "not-json"
            yield violated(
                f"The agent went away after {what}.", at, lost, minor=(at, what) in garbage, cause=cause, basis=basis
            )


def _described(call: Call) -> str:
    return f"the {'request' if call.is_request else 'notification'} {call.method[:80]}"


@essential_rule(
    "wire.long-line",
    source="v1/transports#stdio",
    fix="Raise your line reader's limit; asyncio's and Go's stop at 64 KiB. One screenshot in a prompt is megabytes.",
    needs="a padded prompt that reaches the scripted provider or ends; if it did neither, raise --timeout",
)
def long_line(history: History) -> Findings:
    """A prompt on a line of several megabytes is read."""
    for turn in history.turns:
        if dig(turn.prompt.params, "_meta", PADDING):
            yield from judge_taken(history, turn, "a prompt on a very long line")


@rule(
    "wire.meta",
    "must",
    source="v*/schema",
    fix="Accept _meta on every type, whatever it holds, and null for each optional field that the schema lets be null.",
    needs="a prompt with _meta that reaches the scripted provider or ends; if it did neither, raise --timeout",
)
def meta(history: History) -> Findings:
    """A prompt is served whatever unknown keys its `_meta` holds. It is a warning if a request is refused as invalid
    for spelling out its optional fields as null."""
    for call in history.calls():
        if history.header.side == "agent" and call.sender == "client" and _refused_for_nulls(call):
            message = f"The agent refused a valid {call.method:.60} whose optional fields were null."
            yield wrong_answer(call, message, cause=f"null:{cause_word(call.method)}", minor=True)
    for turn in history.turns:
        if isinstance(given := dig(turn.prompt.params, "_meta"), dict) and PADDING not in given:
            yield from judge_taken(history, turn, "a prompt that has _meta")


def _refused_for_nulls(call: Call) -> bool:
    """A request about a session may be invalid for the state of that session, so the error must name a null."""
    if call.code != jsonrpc.INVALID_PARAMS or not isinstance(call.params, dict):
        return False
    nulls = [re.escape(key) for key, value in call.params.items() if value is None]
    said = " ".join(re.findall(r'"(?:[^"\\]|\\.)*"', json.dumps(call.answer and call.answer.error)))  # its strings
    is_named = re.search("|".join([r"\b(null|none|nil)\b", *nulls]), said, re.I)
    return "_meta" in nulls and bool(is_named or not call.session_id)


@essential_rule(
    "wire.utf8",
    source="v1/transports",
    fix="Collect bytes up to the newline and decode them then, as UTF-8. Do not decode each read by itself.",
    needs="a prompt that is split inside its characters that reaches the scripted provider or ends; if it did "
    "neither, raise --timeout",
)
def utf8(history: History) -> Findings:
    """A character whose bytes come in separate reads reaches the model whole."""
    split = [record.line for record in history.records(SplitRequest)]
    for turn in history.turns:
        characters = [character for character in turn.prompt_text[:200] if not character.isascii()]
        if turn.prompt.at.line not in split or not characters:
            continue
        first = turn.exchanges[0] if turn.exchanges else None
        texts = [(first.at, first.request.prompt or "")] if first else [(one.at, one.text) for one in turn.updates]
        for at, text in texts:
            if all(character in text for character in characters):
                yield passed("", at)
            elif GARBLED.search(text) and not GARBLED.search(turn.prompt_text):
                yield violated(
                    "The agent garbled characters that came in separate reads.", turn.prompt.at, at, cause="garbled"
                )
        for finding in judge_taken(history, turn, "a prompt whose characters came in separate reads"):
            if finding.outcome == "violated":
                yield finding
        if first:
            yield inapplicable("The agent rewrites the prompt for its model.")
        elif history.observes.model == "none":
            yield needs_model(history, "With no model, nothing shows what the agent read.")


@rule(
    "wire.cancel-request",
    "must",
    source="v*/cancellation",
    fix="After $/cancel_request, still answer the request: with its result, or with error -32800.",
    needs="a prompt that is withdrawn while it is open, and then answered or let go by the scripted model",
)
def cancel_request(history: History) -> Findings:
    """A prompt that the client withdrew with `$/cancel_request` is answered with a result or with error -32800."""
    for turn in history.turns:
        call = turn.prompt
        if not call.withdrawn or not call.open_at(call.withdrawn) or any(e.failed for e in turn.exchanges):
            continue
        if call.answer is None:
            held = any(exchange.still_held for exchange in turn.exchanges)
            if (miss := turn.timeout("turn_end")) and history.scripted and not held:
                yield missed(
                    miss,
                    "The agent never answered a prompt that the client had withdrawn.",
                    call.withdrawn,
                    cause="unanswered",
                )
        elif not call.refused or call.answer.code == jsonrpc.REQUEST_CANCELLED:
            yield passed("", call.withdrawn, call.answer.at)
        elif history.scripted and turn.exchanges:
            message = f"The agent answered a withdrawn prompt with {code_of(call)}, not with -32800."
            yield violated(message, call.withdrawn, call.answer.at, cause="wrong-error")
    if history.protocol >= 2:
        yield inapplicable("The agent had inserted each prompt before it could be withdrawn.")
