"""The reference client as a web page."""
