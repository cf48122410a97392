"""Serves the files and terminals that the harness has offered the agent."""
