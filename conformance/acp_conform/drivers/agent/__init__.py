"""Plays the client to an agent under test."""
