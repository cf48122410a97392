"""Runs scenarios on a subject, through pytest."""
