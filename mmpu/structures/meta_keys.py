"""Keys that data pipelines write into a sample's metainfo and that models read."""

MISSING_PROBABILITIES_KEY = "missing_probabilities"
"""For each class, the probability that an object in the image has no label. pu-plus adds it to training samples."""
