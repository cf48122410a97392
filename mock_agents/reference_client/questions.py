"""The permission requests and the elicitations that wait for the user."""

from collections.abc import Collection
from typing import NamedTuple

from . import careless
from .link import Link, Message

FIELD_TYPES = ("string", "number", "integer", "boolean", "array")


class Question(NamedTuple):
    link: Link
    id: int | str
    params: Message

    @property
    def fields(self) -> Message:
        return dict(self.params.get("requestedSchema", {}).get("properties", {}))


class Permissions:
    def __init__(self, faults: Collection[str]) -> None:
        self._faults = faults
        self.open: list[Question] = []
        self._swept = False

    def choose(self, question: Question, choice: str) -> None:
        """Answer with the first option of a kind: allow or reject."""
        offered = [option["optionId"] for option in question.params["options"] if option["kind"].startswith(choice)]
        if "fixed-option-ids" in self._faults:
            offered = [choice]
        if not offered or (choice == "reject" and "denial-as-cancelled" in self._faults):
            self.dismiss(question)
        else:
            self._answer(question, {"outcome": "selected", "optionId": offered[0]})

    def dismiss(self, question: Question) -> None:
        self._answer(question, {"outcome": "cancelled"})

    def _answer(self, question: Question, outcome: Message) -> None:
        self.open = [other for other in self.open if other is not question]
        question.link.send(id=question.id, result={"outcome": outcome})

    def lines(self) -> list[str]:
        if not self.open:
            return []
        params = self.open[0].params
        call = params.get("subject", params).get("toolCall", {})
        paths = [] if "title-alone" in self._faults else call.get("locations", [])
        return [f"Allow {call.get('title')}? Ctrl-Y or Ctrl-N", *(path["path"] for path in paths)]

    def stop(self, session: str | None) -> None:
        pending = [question for question in self.open if question.params["sessionId"] == session]
        self._swept = bool(pending)
        for question in pending:
            if "rejects-on-stop" in self._faults:
                self.choose(question, "reject")
            elif "leaves-permissions" not in self._faults:
                self.dismiss(question)

    def raised_late(self, question: Question) -> None:
        if self._swept and "sweep-forgets-stop" in self._faults:
            return
        if "approves-late-permission" in self._faults:
            self.choose(question, "allow")
        elif "ignores-late-permission" not in self._faults:
            self.dismiss(question)

    def withdrawn(self, id: object) -> None:
        for question in self.open:
            if question.id == id:
                self.dismiss(question)


class Forms:
    def __init__(self, faults: Collection[str], attended: bool) -> None:
        self._faults, self._attended = faults, attended
        self._open: list[Question] = []

    def asked(self, question: Question) -> None:
        known = question.params["mode"] in ("form", "url") or "any-mode" in self._faults
        known &= all(field["type"] in FIELD_TYPES or "any-field" in self._faults for field in question.fields.values())
        if "prefetches-links" in self._faults:
            careless.fetch(question.params.get("url", ""))
        self._open.append(question)
        if "accepts-unasked" in self._faults:
            self.accept()
        elif not known or not self._attended:
            self._answer(question, action="decline")

    def accept(self) -> None:
        """Send the first form with its defaults. A link is left for the user to open."""
        if self._open:
            question = self._open[0]
            values = {name: field["default"] for name, field in question.fields.items() if "default" in field}
            self._answer(question, action="accept", content=values)

    def stop(self) -> None:
        for question in list(self._open):
            self._answer(question, action="cancel")

    def _answer(self, question: Question, **result: object) -> None:
        self._open.remove(question)
        question.link.send(id=question.id, result=result)

    def lines(self) -> list[str]:
        lines = []
        if self._open:
            question = self._open[0]
            url = question.params.get("url", "")
            lines.append(question.params["message"])
            lines += [f"{name}: {field.get('default', '')}" for name, field in question.fields.items()]
            lines += [f"{url[:25] if 'shortens-links' in self._faults else url} Ctrl-A accepts"]
        return lines
