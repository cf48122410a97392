"""Mock agents and the reference subjects. They share no judging code with the engine."""
