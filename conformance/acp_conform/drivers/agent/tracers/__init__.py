"""A tracer is a random word that the harness plants, to see where the agent takes it."""
