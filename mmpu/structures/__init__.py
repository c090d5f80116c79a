"""Box arithmetic and columnar detection tables. Needs NumPy only."""
