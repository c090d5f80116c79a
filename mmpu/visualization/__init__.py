"""Drawing boxes and label grids."""
