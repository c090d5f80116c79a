"""Assigners."""

from mmpu.models.task_modules.ignoring_assigner import IgnoringMaxIoUAssigner

__all__ = ["IgnoringMaxIoUAssigner"]
