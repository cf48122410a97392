"""A conformance harness for the Agent Client Protocol."""

__version__ = "0.3.0"
