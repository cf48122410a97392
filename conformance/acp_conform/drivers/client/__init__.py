"""Plays the user to a client under test."""
