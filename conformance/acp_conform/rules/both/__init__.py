"""The rules that hold for either side."""
