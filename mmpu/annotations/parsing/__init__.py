"""Size-limited readers for CSV, JSON, XML, YAML and image headers."""
