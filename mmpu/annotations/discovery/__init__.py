"""Finding the annotation files, images and splits under a directory."""
