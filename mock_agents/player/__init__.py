"""Plays a mock script as an agent on stdio."""
