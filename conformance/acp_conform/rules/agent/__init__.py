"""The rules for agents. An id that begins `stop.` is in stop.py, and so on. What families share is in helpers/."""
