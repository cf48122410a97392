"""The elicitations that wait for the user."""

from collections.abc import Collection

from . import careless
from .link import Message
from .permissions import Question

TYPES = ("string", "number", "integer", "boolean", "array")


def _fields(question: Question) -> Message:
    return dict(question.params.get("requestedSchema", {}).get("properties", {}))


class Forms:
    def __init__(self, faults: Collection[str], attended: bool) -> None:
        self._faults, self._attended = faults, attended
        self._open: list[Question] = []

    def asked(self, question: Question) -> None:
        known = question.params["mode"] in ("form", "url") or "any-mode" in self._faults
        known &= all(field["type"] in TYPES or "any-field" in self._faults for field in _fields(question).values())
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
            values = {name: field["default"] for name, field in _fields(question).items() if "default" in field}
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
            lines += [f"{name}: {field.get('default', '')}" for name, field in _fields(question).items()]
            lines += [f"{url[:25] if 'shortens-links' in self._faults else url} Ctrl-A accepts"]
        return lines
