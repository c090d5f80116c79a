"""One module or package per annotation format."""
