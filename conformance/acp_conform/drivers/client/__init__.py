"""Plays the user to a client under test."""

import contextlib

from ..target import ClientTarget
from .steps import Client
from .warmup import warm_up

__all__ = ["start", "warm_up"]


def start(target: ClientTarget, reuse: bool = False) -> contextlib.AbstractAsyncContextManager[Client]:
    return contextlib.nullcontext(Client(target))
