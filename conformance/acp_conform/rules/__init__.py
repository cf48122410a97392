"""The rules, in a folder for each side. Importing this package registers every module in it."""

import importlib
import pkgutil

from ..errors import ConformError
from ..files import suggestion
from .base import RULES, Finding, Harm, Rule, Severity
from .judge import Judgement, judge

__all__ = ["RULES", "Finding", "Harm", "Judgement", "Rule", "Severity", "find", "judge"]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)


def find(id: str) -> Rule:
    if id not in RULES:
        raise ConformError(f"there is no rule {id!r}{suggestion(id, RULES) or '; see `acp-conform list`'}")
    return RULES[id]
