"""Hypothesis strategies for JSON: arbitrary values, damaged copies of real ones, and near misses of a schema."""

from typing import Any

from hypothesis import strategies as st

WORDS = ("", "s", "agent", "client", "cancelled", "end_turn", "completed", "idle", "session/update", "2.0", "\ud800")
NUMBERS = (-1, 0, 1, 2, 1.0, 1.5, 2**16, 2**32, 2**63, 2**64, -(2**70), 1e308)

scalars = st.none() | st.booleans() | st.sampled_from(NUMBERS) | st.sampled_from(WORDS) | st.text(max_size=8)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=6,
)


def damage(value: Any, random: Any, replacement: Any) -> Any:
    """A copy in which one part, at any depth, is replaced or missing."""
    if not isinstance(value, dict | list) or not value or random.random() < 0.15:
        return replacement
    copy = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.15:
        del copy[key]
    else:
        copy[key] = damage(value[key], random, replacement)
    return copy


@st.composite
def damaged_traces(draw: st.DrawFn, traces: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """A real trace with some records damaged, repeated, dropped or moved."""
    records, random = list(draw(st.sampled_from(traces))), draw(st.randoms(use_true_random=True))
    for replacement in draw(st.lists(values, min_size=1, max_size=12)):
        index, other = random.randrange(len(records)), random.randrange(len(records))
        if random.random() < 0.8:
            changed = damage(records[index], random, replacement)
            records[index] = changed if isinstance(changed, dict) else {"from": "agent", "message": changed}
        else:
            records.insert(other, records[index])
            del records[random.choice((index, random.randrange(len(records))))]
    return records


def instance(schema: Any, definitions: dict[str, Any], random: Any, depth: int = 0) -> Any:
    """A value that is very likely valid."""
    if not isinstance(schema, dict) or depth > 12:
        return None
    if "const" in schema or "enum" in schema:
        return random.choice(schema.get("enum") or [schema["const"]])
    parts = [*schema.get("allOf", ()), *(random.choice(schema[key]) for key in ("anyOf", "oneOf") if key in schema)]
    if "$ref" in schema:
        parts.append(definitions[schema["$ref"].rpartition("/")[2]])
    made = [instance(part, definitions, random, depth + 1) for part in parts]
    kind = random.choice(kinds) if isinstance(kinds := schema.get("type"), list) else kinds
    if kind != "object" and "properties" not in schema and made and not isinstance(made[0], dict):
        return made[0]
    if kind == "array":
        return [instance(schema.get("items"), definitions, random, depth + 1) for _ in range(random.randrange(3))]
    if kind not in (None, "object"):
        return {"string": "s", "integer": 1, "number": 1.5, "boolean": True, "null": None}[kind]
    result = {key: value for part in made if isinstance(part, dict) for key, value in part.items()}
    for name, part in schema.get("properties", {}).items():
        if name in schema.get("required", ()) or random.random() < 0.3:
            result[name] = instance(part, definitions, random, depth + 1)
    return result
