"""The rules for agents. A rule whose id begins `stop.` is in stop.py, and so on."""
