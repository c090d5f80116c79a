"""Label Studio task JSON."""
