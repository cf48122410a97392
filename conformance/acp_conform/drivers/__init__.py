"""All the live I/O with a subject."""
