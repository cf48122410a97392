"""The rules for clients, a module for each family."""
