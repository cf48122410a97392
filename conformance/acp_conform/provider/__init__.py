"""The scripted model provider."""
