"""Finds the tools that the agent offers its model, and writes the scripted calls to them."""
