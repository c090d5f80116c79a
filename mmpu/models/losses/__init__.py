"""Losses."""

from mmpu.models.losses.pu_loss import PULoss

__all__ = ["PULoss"]
