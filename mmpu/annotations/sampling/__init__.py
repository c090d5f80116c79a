"""Deterministic sampling of images and boxes: label dropping, subsets and validation splits."""
