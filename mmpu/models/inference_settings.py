"""Temporary changes to a detector's test-time settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mmengine.config import ConfigDict


@contextmanager
def override_test_cfg(model: Any, **settings: Any) -> Iterator[None]:
    """Apply `settings` to the `test_cfg` of the head that returns the detections of `model`, and restore it on exit."""
    head = getattr(model, "roi_head", None) or model.bbox_head
    original_cfg, head.test_cfg = head.test_cfg, ConfigDict(head.test_cfg, **settings)
    try:
        yield
    finally:
        head.test_cfg = original_cfg
