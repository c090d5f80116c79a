"""Necks."""

from mmpu.models.necks.token_fusion import TokenFusionFPN

__all__ = ["TokenFusionFPN"]
