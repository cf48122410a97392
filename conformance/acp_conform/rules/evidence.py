"""Findings for what never came. A deadline that was missed on a busy machine proves nothing."""

from typing import Unpack

from ..history import At
from ..trace.records import Settled, Wait
from .base import Finding, Standing, unproven, violated

STARVED = "The machine was too busy for the missed deadline to prove anything. Try fewer workers (-n)."


def accuse(
    wait: Wait | Settled, message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]
) -> Finding:
    """A violation, unless the machine was too busy during the wait. Give the offending place last."""
    if wait.starved:
        return unproven(STARVED, wait.at)
    return violated(message, *evidence, cause=cause, **standing)


def missed(wait: Wait, message: str, *evidence: At | None, cause: str, **standing: Unpack[Standing]) -> Finding:
    """The finding for a deadline that ran out. The offending place is the wait itself."""
    return accuse(wait, message, *evidence, wait.at, cause=cause, **standing)


def went_away(message: str, *evidence: At | None, prefix: str = "", **standing: Unpack[Standing]) -> Finding:
    """The violation for a subject that exited or closed its stdout. `prefix` begins the cause."""
    return violated(message, *evidence, cause=f"{prefix}went-away", **standing)
