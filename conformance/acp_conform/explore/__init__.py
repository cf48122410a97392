"""Searches for faults that no fixed scenario reaches."""
