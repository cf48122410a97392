"""The result model, and what stores, excuses, illustrates and masks it."""
