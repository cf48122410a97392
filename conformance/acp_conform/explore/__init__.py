"""Looks for faults in the interleavings that no scenario describes. See docs/reference/explore.md."""
