"""A rule's id leads to its file, and each family of rules stands by itself."""

import ast
import importlib.util
import inspect
import sys

import pytest

from acp_conform.rules import RULES, Rule
from acp_conform.rules.base import rule

PACKAGE = "acp_conform.rules"
MODULES = {name: module for name, module in sys.modules.items() if name.startswith(f"{PACKAGE}.")}
HOMES = {
    value.id: name for name, module in MODULES.items() for value in vars(module).values() if isinstance(value, Rule)
}


def imports_of(module):
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))


def test_an_id_names_its_module():
    assert HOMES.keys() == RULES.keys()
    for id, home in HOMES.items():
        folders = home.removeprefix(f"{PACKAGE}.").split(".")
        if RULES[id].sides == ("client",):
            assert folders[0] == "client", id
        else:
            side = "agent" if RULES[id].sides == ("agent",) else "both"
            assert folders[:2] == [side, id.partition(".")[0]], id


def test_no_module_imports_a_family_of_rules():
    families = set(HOMES.values())
    assert [(name, used) for name, module in MODULES.items() for used in imports_of(module) if used in families] == []


def test_an_id_cannot_be_declared_twice():
    first = RULES["stop.cancelled"]
    with pytest.raises(ValueError, match=r"stop\.cancelled is declared twice"):
        rule("stop.cancelled", "must", "error", fix="", source="")(lambda history: [])
    assert RULES["stop.cancelled"] is first
