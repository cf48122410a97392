"""A small, correct agent with faults that can be switched on."""
