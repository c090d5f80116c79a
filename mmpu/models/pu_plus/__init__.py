"""The model side of pu-plus: its settings, its background masks and its head adapters."""

__all__: list[str] = []
