"""Detection from a checkpoint alone."""

# Lazy, because `det_inferencer_patch` is imported while MMDetection is only partly imported.
lazy from mmpu.inference.detector import Detector

__all__ = ["Detector"]
