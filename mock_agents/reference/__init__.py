"""The reference agent: a small, correct coding agent, with faults that can be switched on by name."""
