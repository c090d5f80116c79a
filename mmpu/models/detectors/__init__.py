"""Detectors."""

from mmpu.models.detectors.co_mining import CoMiningFasterRCNN
from mmpu.models.detectors.tuned import TunedATSS, TunedFasterRCNN, TunedRetinaNet
from mmpu.models.detectors.weak_fast_rcnn import WeakFastRCNN

__all__ = ["CoMiningFasterRCNN", "TunedATSS", "TunedFasterRCNN", "TunedRetinaNet", "WeakFastRCNN"]
