"""Estimating the missing rate and the missing boxes from detections, for pu-plus and the audit. Needs no torch."""
