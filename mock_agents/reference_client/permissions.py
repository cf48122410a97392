"""The permission requests that wait for the user."""

from collections.abc import Collection
from typing import NamedTuple

from .link import Link, Message


class Question(NamedTuple):
    link: Link
    id: int | str
    params: Message

    @property
    def call(self) -> Message:
        return dict(self.params.get("subject", self.params).get("toolCall", {}))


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
        call = self.open[0].call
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
