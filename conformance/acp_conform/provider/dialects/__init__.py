"""The model APIs that the provider speaks. Every public module here is one, and is found without being listed."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any, Protocol, cast

from acp_conform.provider.api import Dialect, Store
from acp_conform.provider.dialects import chat

__all__ = ["DIALECTS", "auxiliary", "for_completion", "guess"]


class Module(Dialect, Protocol):
    """A dialect, with what it knows of requests that are not for a completion."""

    def recognises(self, path: str, headers: Mapping[str, str]) -> bool:
        """Whether the request bears a mark that only this API's clients leave."""

    def auxiliary(self, method: str, path: str, body: Any = None, store: Store | None = None) -> dict[str, Any] | None:
        """The body of a harmless endpoint, or None if there is no such endpoint. May raise `BadRequest`."""


DIALECTS = tuple(
    cast(Module, importlib.import_module(f"{__name__}.{found.name}"))
    for found in pkgutil.iter_modules(__path__)
    if not found.name.startswith("_")
)


def for_completion(path: str) -> Module | None:
    """The dialect in which a POST to this path asks for a completion."""
    return next((dialect for dialect in DIALECTS if dialect.serves(path)), None)


def guess(path: str, headers: Mapping[str, str]) -> Module:
    """The dialect that the sender of any request most likely speaks. Header names are in lower case."""
    marked = (dialect for dialect in DIALECTS if dialect.recognises(path, headers))
    return for_completion(path) or next(marked, chat)


def auxiliary(
    method: str, path: str, headers: Mapping[str, str], body: Any = None, store: Store | None = None
) -> dict[str, Any] | None:
    """The 200 body for a model list, a model lookup, a token count or a compaction; None for anything else."""
    return guess(path, headers).auxiliary(method, path, body, store)
