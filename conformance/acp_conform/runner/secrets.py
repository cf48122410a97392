"""Masks a saved trace so that it keeps its verdicts."""

import json
import re
from collections.abc import Mapping, Sequence

from ..history import History, fold
from ..results.masking import Masker, in_lines
from ..results.secret_values import is_secret_name
from ..rules import judge

_WORDS = re.compile(r"[A-Za-z_/ .-]+")


def masked_trace(lines: Sequence[str], history: History, mask: Masker) -> list[str] | None:
    """The trace with its secrets masked. It is judged again, to be sure that it still gives the same verdicts.

    If it does not, some value is also a word of the protocol or of the scenario, and so no secret: it is left as it is.
    One that is named as a secret, and is more than plain words, is never left: then there is no trace to save.
    """

    def faithfully_masked(values: Mapping[str, str]) -> list[str] | None:
        masked = list(map(Masker(values).line, lines))
        if masked == list(lines) or _verdicts(fold(enumerate(map(json.loads, masked), 1))) == _verdicts(history):
            return masked
        return None

    wanted = mask.with_secrets(in_lines(lines)).values
    if masked := faithfully_masked(wanted):
        return masked
    values = {name: value for name, value in wanted.items() if is_secret_name(name) and not _WORDS.fullmatch(value)}
    for name, value in wanted.items():
        if name not in values and faithfully_masked(values | {name: value}):
            values[name] = value
    return faithfully_masked(values)


def _verdicts(history: History) -> list[object]:
    findings = ((each.rule.id, each.side, each.finding) for each in judge(history))
    return [(rule, side, found.outcome, found.minor, found.evidence, found.cause) for rule, side, found in findings]
