"""RoI heads."""

from mmpu.models.roi_heads.proposal_fusion_head import ProposalFusionHead, RetinaProposalHead
from mmpu.models.roi_heads.quality_fusion_head import QualityFusionHead
from mmpu.models.roi_heads.refining_head import RefiningRoIHead

__all__ = ["ProposalFusionHead", "QualityFusionHead", "RefiningRoIHead", "RetinaProposalHead"]
