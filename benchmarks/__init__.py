"""The measures of docs/contributing/performance.md. Each is a ratio within one run, on any machine."""
