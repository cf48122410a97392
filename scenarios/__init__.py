"""The built-in scenarios, as YAML files."""
