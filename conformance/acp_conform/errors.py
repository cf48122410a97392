"""The one error that users see without a traceback."""


class ConformError(Exception):
    """The tool could not run: bad usage, a bad file, or a subject that does not start. The exit code is 2."""
