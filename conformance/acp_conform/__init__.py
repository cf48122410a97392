"""A conformance harness for the Agent Client Protocol."""

__version__ = "0.2.0"
