"""Plays the user to a client under test."""

import contextlib
from collections.abc import AsyncIterator

from ..target import ClientTarget
from .steps import Client
from .warmup import warm_up

__all__ = ["start", "warm_up"]


@contextlib.asynccontextmanager
async def start(target: ClientTarget, reuse: bool = False) -> AsyncIterator[Client]:
    yield Client(target)
