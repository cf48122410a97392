"""Rewrites the tables of steps, events and model items in the manual, from their declarations in `scenario/`.

A table stands between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from acp_conform.declared import keys, schema_of
from acp_conform.scenario import agent_steps, client_steps, model_items

ROOT = Path(__file__).parent.parent
PAGES = ("docs/reference/steps.md",)


def _table(head: str, rows: Iterable[tuple[str, ...]]) -> str:
    lines = [" | ".join(" ".join(cell.split()).removesuffix(".") for cell in row) for row in rows]
    return f"| {head} |\n|{'---|' * (head.count('|') + 1)}\n" + "".join(f"| {line} |\n" for line in lines)


def _choices(schema: Mapping[str, Any]) -> str:
    """The words that a value, or each entry of a list, is one of."""
    words = schema.get("items", schema).get("enum", [schema["const"]] if "const" in schema else [])
    listed = ", ".join(f"`{str(word).lower()}`" for word in words)
    return f"a list of {listed}" if listed and "items" in schema else listed


def _fields(kind: Any, bare: str | None = None) -> str:
    """The fields of a step or an item. The one named `bare` is the value that follows its name."""
    short = getattr(kind, "SHORT", None)
    cells = []
    for name, schema in sorted(schema_of(kind)["properties"].items(), key=lambda pair: pair[0] not in (short, bare)):
        if name == bare:
            cells.append(_choices(schema) or f"*{keys(kind)[name].name}*")
        else:
            label = f"**`{name}`**" if name == short else f"`{name}`"
            cells.append(f"{label}: {choices}" if (choices := _choices(schema)) else label)
    return "; ".join(cells)


def _step(name: str, kind: Any) -> tuple[str, ...]:
    if kind in (agent_steps.Prompt, agent_steps.Wait):  # each has a table of its own
        return name, f"**`{kind.SHORT}`**, and more", str(kind.__doc__)
    if kind is client_steps.Wait:
        return name, "*event*", str(kind.__doc__)
    return name, _fields(kind, next(iter(keys(kind))) if kind.is_bare() else None), kind.__doc__


def _event(name: str, event: agent_steps.Event) -> tuple[str, ...]:
    return f"`{name}`", "; ".join(f"`{key}`" for key in event.keys), event.until


def _prompt_fields() -> Iterable[tuple[str, ...]]:
    """A field's docstring is the string after it, which only the source has."""
    [declaration] = ast.parse(inspect.getsource(agent_steps.Prompt)).body
    schemas = schema_of(agent_steps.Prompt)["properties"]
    for field, after in pairwise(ast.iter_child_nodes(declaration)):
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
            name = ast.unparse(field.target)
            yield f"`{name}`", _choices(schemas[name]), ast.literal_eval(after.value)


def tables() -> dict[str, str]:
    agent, items = agent_steps.AgentStep.TYPES, model_items.Item.TYPES
    procedures = {name: kind for name, kind in agent.items() if issubclass(kind, agent_steps.Procedure)}
    client: dict[Any, list[str]] = {}
    for name, kind in client_steps.ClientStep.TYPES.items():
        client.setdefault(kind, []).append(f"`{name}`")
    head = "Step | Takes | Does"
    return {
        "agent steps": _table(
            head, (_step(f"`{name}`", kind) for name, kind in agent.items() if name not in procedures)
        ),
        "procedures": _table(head, (_step(f"`{name}`", kind) for name, kind in procedures.items())),
        "prompt fields": _table("Field | Values | Meaning", _prompt_fields()),
        "model items": _table(
            "Item | Takes | The model",
            ((f"`{name}`", _fields(kind, name), kind.__doc__) for name, kind in items.items()),
        ),
        "agent events": _table(
            "`wait` | Takes | Until", (_event(name, event) for name, event in agent_steps.EVENTS.items())
        ),
        "client steps": _table(head, (_step(", ".join(names), kind) for kind, names in client.items())),
        "client events": _table(
            "`wait` | Waits for", ((f"`{event.name.lower()}`", event.value) for event in client_steps.Event)
        ),
    }


def filled(text: str) -> str:
    current = tables()
    return re.sub(r"(?s)(<!-- table: ([\w ]+) -->\n).*?(?=<!-- end -->)", lambda m: f"{m[1]}\n{current[m[2]]}\n", text)


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / page).write_text(filled((ROOT / page).read_text("utf-8")), "utf-8")
