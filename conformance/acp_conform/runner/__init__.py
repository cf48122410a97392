"""Runs scenarios on a subject, in this process or in parallel workers."""
