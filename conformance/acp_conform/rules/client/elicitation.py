"""How a client puts the agent's forms and links to its user, and what it sends back."""

from functools import partial
from typing import Any

from ...history import Call
from ...history.client.view import ClientView, strings
from ...protocol import dig, tables
from ...trace import MARKER
from ...trace.records import UserAction
from ..base import Findings, cause_word, discouraged, inapplicable, passed, rule, unproven, violated
from ..evidence import right_answer, wrong_answer

TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int, float),
    "boolean": (bool,),
    "array": (list,),
}
ASKING = "elicitation/create"
_unsafe_link = partial(violated, source="v*/elicitation#url-security")


def _is_known(call: Call) -> bool:
    fields = dig(call.params, "requestedSchema", "properties")
    kinds = [dig(field, "type") for field in fields.values()] if isinstance(fields, dict) else []
    return dig(call.params, "mode") in ("form", "url") and all(str(kind) in TYPES for kind in kinds)


def _judge_dialog(view: ClientView, call: Call, consent: UserAction) -> Findings:
    """What the user had been shown when the client sent their consent."""
    assert call.answer
    answered, url = call.answer.at, dig(call.params, "url")

    def seen(words: str) -> bool:
        return (at := view.drawn(words)) is not None and at < answered

    if not view.surfaces or not view.facts.shows_live or view.statuses:
        return  # the dialog may be where the harness does not look
    if isinstance(url, str) and not view.inexact and not all(map(seen, ["127.0.0.1", *MARKER.findall(url)])):
        message = "The client took consent for a link without showing all of it."
        yield _unsafe_link(message, call.at, consent.at, cause="link-not-shown")
    if not all(map(seen, MARKER.findall(str(dig(call.params, "message"))))):
        message = "The client did not show the elicitation's message."
        yield discouraged(message, call.at, consent.at, cause="message-not-shown")


@rule(
    "client.elicitation-consent",
    "must",
    fix="Show the message, and the form or the whole link. Accept, and open the link, only when the user says so.",
    source="v*/elicitation#user-interaction-requirements",
    needs="a form or a link that is elicited; use the mock `elicitation`",
)
def elicitation_consent(view: ClientView) -> Findings:
    """The client accepts no form or link, and fetches or opens no link, before the user does, and shows the whole
    link first. Leaving out the message is a warning."""
    if not view.is_run:
        return  # a recording need not show the user's consent
    for call in filter(_is_known, view.history.calls(ASKING)):
        consent = next((note for note in view.actions("accept") if call.open_at(note.at)), None)
        accepted = dig(call.result, "action") == "accept"
        for note in view.mock("bait-taken"):
            if dig(call.params, "mode") == "url" and (not consent or note.at < consent.at):
                message = f"The client {note.how} an elicitation's link with no consent."
                yield _unsafe_link(message, call.at, note.at, cause=f"link-{cause_word(note.how)}")
        if accepted and not consent:
            message = "The client accepted an elicitation without asking its user."
            yield wrong_answer(call, message, "accepted-unasked")
        elif call.answer and accepted and consent:
            yield from _judge_dialog(view, call, consent)
            yield passed("", call.at, consent.at, call.answer.at)
        elif consent:
            yield unproven("The profile's `accept` did not accept the elicitation. Check its keys.", consent.at)
        elif call.answer:
            yield inapplicable("The client turns elicitations down by itself.")
        else:
            yield inapplicable("The client asks its user, and the profile has no `accept` action.")


@rule(
    "client.elicitation-unknown",
    "must",
    fix="Turn down an elicitation whose mode you do not know, and offer no control for a field of an unknown type.",
    source="v*/schema#createelicitationrequest",
    needs="an unknown mode or field; use the mock `unknown-elicitation`",
)
def elicitation_unknown(view: ClientView) -> Findings:
    """An elicitation of an unknown mode is not accepted or opened as if it were a form or a link, and a field of an
    unknown type is not filled in."""
    for call in view.history.calls(ASKING):
        if "_acp-conform" not in str(call.params) or _is_known(call):
            continue  # a client may know any other extension
        form, accepted = dig(call.params, "mode") == "form", dig(call.result, "action") == "accept"
        if not form and (taken := view.mock("bait-taken")):
            yield violated(
                "The client took an elicitation of an unknown mode for a link.",
                call.at,
                taken[0].at,
                cause="taken-for-link",
            )
        if not call.answer:
            yield inapplicable("The client left the elicitation open, and what it made of it cannot be seen.")
        elif accepted and not form:
            message = "The client accepted an elicitation of an unknown mode."
            yield wrong_answer(call, message, "mode-accepted", basis="practice")
        elif accepted and dig(call.result, "content", "dial") is not None:
            message = "The client filled in a field of an unknown type."
            yield wrong_answer(call, message, "field-filled", basis="must")
        else:
            yield right_answer(call)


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
    "should",
    fix="Check a form's values against requestedSchema before you accept it.",
    source="v*/elicitation#responses",
    needs="a form that is accepted; check the profile's `accept` action",
)
def form_valid(view: ClientView) -> Findings:
    """An accepted form has its required fields, and values of the requested types, choices and limits."""
    for call in view.history.calls(ASKING):
        if dig(call.params, "mode") != "form" or dig(call.result, "action") != "accept":
            continue
        schema, content = dig(call.params, "requestedSchema"), dig(call.result, "content")
        values = content if isinstance(content, dict) else {}
        misfits = (_misfit(dig(schema, "properties", name), value) for name, value in values.items())
        if any(name not in values for name in strings(dig(schema, "required"))):
            yield wrong_answer(call, "The client accepted a form without a required field.", "required-missing")
        elif misfit := next(filter(None, misfits), None):
            message = f"The client accepted a form with a value {misfit}."
            yield wrong_answer(call, message, f"value-{cause_word(misfit)}")
        else:
            yield right_answer(call)
