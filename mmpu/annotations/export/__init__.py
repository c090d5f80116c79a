"""Writing data sets: from a table in any format, or as an edited copy of the user's own files."""
