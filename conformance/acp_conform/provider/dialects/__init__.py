"""The model APIs that the provider speaks. Every public module here is one, and is found without being listed."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import cast

from ..api import Dialect
from . import chat

DIALECTS = tuple(
    cast(Dialect, importlib.import_module(f"{__name__}.{found.name}"))
    for found in pkgutil.iter_modules(__path__)
    if not found.name.startswith("_")
)


def for_completion(path: str) -> Dialect | None:
    """The dialect in which a POST to this path asks for a completion."""
    return next((dialect for dialect in DIALECTS if dialect.serves(path)), None)


def guess(path: str, headers: Mapping[str, str]) -> Dialect:
    """The dialect that the sender of any request most likely speaks. Header names are in lower case."""
    marked = (dialect for dialect in DIALECTS if dialect.recognises(path, headers))
    return for_completion(path) or next(marked, chat)
