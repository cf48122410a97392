"""How a client answers a permission request when nobody has stopped the turn."""

from ...history import Call, Turn
from ...history.client.view import ClientView
from ...history.turns import permission_outcome, permission_subject
from ...protocol import dig, tables
from ...trace import MARKER
from ...trace.records import Action, ProcessExited, UserAction
from ..base import Findings, essential_rule, inapplicable, passed, rule, violated
from ..evidence import accuse, missed, right_answer, wrong_answer

ASKING = "session/request_permission"
REQUESTING = "v*/tool-calls#requesting-permission"
CHOICES: dict[Action, str] = {"allow": "allowed", "reject": "rejected"}


def _choice(view: ClientView, call: Call) -> UserAction | None:
    """What the user chose, if this was the only request that they could have meant."""
    for note in view.actions(*CHOICES, after=call.at):
        if [other for other in view.history.calls(ASKING) if other.open_at(note.at)] == [call]:
            return note
    return None


def _unanswered(view: ClientView, call: Call, complaint: str) -> Findings:
    """A request that the client left open counts against it once it has answered an earlier one."""
    if call.answer or not (wait := view.missed("answer", call.at)):
        return
    answered = (other for other in call.connection.named(ASKING) if other.answer and other.answer.at < call.at)
    if earlier := next(answered, None):
        yield accuse(wait, complaint, earlier.at, wait.at, call.at, cause="unanswered")


def _collision(view: ClientView, turn: Turn, call: Call) -> Findings:
    """Each side counts its own requests, so the same id may be open in both directions."""
    if call.answer:
        yield right_answer(call)
        return
    message = "The client took a request for the answer to its prompt, which had the same id, and lost the reply."
    exits = (one.at for one in view.history.records(ProcessExited) if one.action == "prompt")
    ends = [turn.connection.closed.get("client"), *(exits if view.facts.command_returns else ())]
    if left := next((at for at in ends if at and at > call.at and turn.open_at(at) and not view.stop_of(turn)), None):
        yield violated(message, turn.prompt.at, call.at, left, cause="taken-for-answer")
    else:
        yield from _unanswered(view, call, "A request that had the id of the open prompt was never answered.")


def _kinds(call: Call) -> dict[str, object]:
    """The kind of each option, by its id."""
    return {str(option.get("optionId")): option.get("kind") for option in tables(dig(call.params, "options"))}


@rule(
    "client.request-ids",
    "must",
    fix="Keep a request's id as the JSON value that it came as, and answer under the same one. A message with a "
    "`method` is a request, whatever its id.",
    source="v*/schema#requestid",
    needs="an answered request with an unusual id; check the profile's `allow` action",
)
def request_ids(view: ClientView) -> Findings:
    """A request is answered like any other if its id is a string, or is that of the client's own open prompt."""
    for turn in view.turns:
        for call in turn.permissions:
            if call.id == turn.prompt.id and turn.prompt.open_at(call.at) and not turn.cancel:
                yield from _collision(view, turn, call)
    for call in view.history.calls(ASKING):
        if isinstance(call.id, str):
            if call.answer:
                yield right_answer(call)
            yield from _unanswered(view, call, "A request was not answered under its id, which was a string.")


@essential_rule(
    "client.permission-options",
    fix="Choose among the offered options by their `kind`, and send back that option's own optionId.",
    source=REQUESTING,
    needs="a choice among unfamiliar option ids; check the profile's `allow` and `reject` keys",
    harm="unsafe",
)
def permission_options(view: ClientView) -> Findings:
    """The option that the client selects is one that was offered, of the kind that the user chose. It is a warning
    if a client that answers by itself grants an "always", where it could allow once."""
    for call in view.history.calls(ASKING):
        unfamiliar = not {"allow", "reject"} & _kinds(call).keys()
        if not call.answer:
            if unfamiliar:
                yield from _unanswered(view, call, "A permission request with other option ids was never answered.")
            continue
        outcome, choice = permission_outcome(call), _choice(view, call)
        by_itself = view.is_run and not view.actions(*CHOICES, after=call.at)
        if dig(call.result, "outcome", "outcome") != "selected":
            yield inapplicable("The client selected no option.")
        elif (id := str(dig(call.result, "outcome", "optionId"))) not in (kinds := _kinds(call)):
            yield wrong_answer(call, "The client selected an option that was not offered.", "not-offered")
        elif by_itself and kinds[id] == "allow_always" and "allow_once" in kinds.values():
            message = 'The client granted an "always" that no user chose, so the agent will not ask again.'
            yield wrong_answer(call, message, "unasked-always", minor=True)
        elif choice and outcome in CHOICES.values() and outcome != CHOICES[choice.action]:
            # Unless the same action worked on another request, it may be the profile that has the wrong key.
            others = [(other, _choice(view, other)) for other in view.history.calls(ASKING)]
            if any(note and permission_outcome(other) == CHOICES[note.action] for other, note in others):
                message = f"The user chose to {choice.action}, and the request was {outcome}."
                yield violated(message, call.at, choice.at, call.answer.at, cause=f"{choice.action}-became-{outcome}")
        elif unfamiliar:
            yield right_answer(call)


@rule(
    "client.denial-selected",
    "practice",
    fix="Send a rejection as the offered reject option. `cancelled` means that the user chose nothing.",
    source=REQUESTING,
    needs="a permission request that is rejected; check the profile's `reject` action",
    harm="unsafe",
)
def denial_selected(view: ClientView) -> Findings:
    """When the user rejects a permission request, the client selects a reject option rather than `cancelled`."""
    if not view.actions("prompt", "reject"):
        return  # the trace does not show what the user did
    for turn in view.turns:
        for call in turn.permissions:
            kinds = [str(option.get("kind")) for option in tables(dig(call.params, "options"))]
            if not call.answer or not any(kind.startswith("reject") for kind in kinds):
                continue
            outcome, choice = permission_outcome(call), _choice(view, call)
            if outcome == "rejected" and not turn.cancel:
                yield right_answer(call)
            elif not choice:
                yield inapplicable("The client answered by itself, and not with a rejection.")
            elif turn.cancel:
                yield inapplicable("The client stops the whole turn when the user rejects a request.")
            elif outcome == "cancelled" and choice.action == "reject":
                message = "The user rejected a permission request, and the client answered `cancelled`."
                yield violated(message, call.at, choice.at, call.answer.at, cause="answered-cancelled")


@rule(
    "client.permission-details",
    "should",
    fix="Show the whole of each path in the tool call's locations beside its title, which the agent words as it likes.",
    source="v*/tool-calls#security",
    needs="a look at the display while a request with a path is open; "
    "use the mock `permission-details` and a `settle` step",
)
def permission_details(view: ClientView) -> Findings:
    """While the client asks its user for permission, it shows the path that the request is about."""
    for call in view.history.calls(ASKING):
        subject = permission_subject(call)
        words, title = MARKER.findall(str(subject.get("locations"))), MARKER.findall(str(subject.get("title")))
        looks = [look for look in view.looks if call.open_at(look.at)] if words and title else []
        if not looks:
            continue
        if not (asked := view.drawn(title[0])):
            yield inapplicable("The client's display does not show the permission request.")
        elif all(map(view.drawn, words)):
            yield passed("", call.at, asked)
        else:
            yield missed(
                looks[-1], "The client asked for permission without showing the path.", call.at, cause="path-not-shown"
            )
