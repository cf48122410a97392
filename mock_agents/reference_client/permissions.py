"""The permission requests that wait for the user."""

from collections.abc import Collection
from typing import NamedTuple

from .link import Link, Message


class Question(NamedTuple):
    link: Link
    id: int | str
    params: Message

    @property
    def title(self) -> str:
        return str(self.params.get("title") or self.params["toolCall"].get("title"))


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

    def stop(self) -> None:
        self._swept = bool(self.open)
        for question in self.open:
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
