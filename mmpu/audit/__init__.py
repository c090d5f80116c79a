"""Finding, reviewing and completing missing labels. Only running a model imports torch."""
