"""The names of the built-in scenarios, which a baseline's patterns stand for."""

from functools import cache

from .. import scenario


@cache
def names(side: str, protocol: int) -> frozenset[str]:
    chosen = scenario.built_in("client" if side == "client" else "agent")
    loaded = (each for id, path in chosen.items() for each in scenario.load(path, id))
    return frozenset(each.name for each in loaded if protocol in each.protocols)
