"""The measures of docs/contributing/performance.md. Each is a ratio within one run, so it carries over between machines."""
