"""The version of mmpu."""

__version__ = "0.1.0"
