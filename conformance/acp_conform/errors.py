"""The one error that users see without a traceback, and the words for any other."""

import errno


class ConformError(Exception):
    """The tool could not run: bad usage, a bad file, or a subject that does not start. The exit code is 2."""


HARNESS_FAULT = "a fault in acp-conform itself, not in the subject"
_SHORTAGES = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EMFILE: "too many files are open",
    errno.ENFILE: "too many files are open",
    errno.ENOMEM: "the machine is out of memory",
}


def describe(error: BaseException) -> str:
    """Why a run could not go on. Only a fault of the tool's own gets a traceback."""
    import traceback

    cause = error
    while isinstance(cause, BaseExceptionGroup):
        cause = cause.exceptions[0]
    if isinstance(cause, ConformError):
        return str(cause)
    if isinstance(cause, OSError) and cause.errno in _SHORTAGES:
        return _SHORTAGES[cause.errno] + (f" (at {cause.filename})" if cause.filename else "")
    return f"{HARNESS_FAULT}:\n{''.join(traceback.format_exception(error)).rstrip()}"
