"""The rules whose ids begin `session.`, in a file for each topic."""
