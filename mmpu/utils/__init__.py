"""Helpers for files, paths, progress bars and versions. Imports no torch."""
