"""F1 without labels."""
