"""What a client's user did and was shown."""
