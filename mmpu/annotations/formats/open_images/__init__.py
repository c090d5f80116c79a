"""The Open Images format."""
