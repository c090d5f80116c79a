"""Dense heads."""

from mmpu.models.dense_heads.pu_rpn_head import PURPNHead

__all__ = ["PURPNHead"]
