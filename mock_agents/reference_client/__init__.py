"""A small, correct client with faults that can be switched on."""
