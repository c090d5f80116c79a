# The detector of Wang et al. (2020): Faster R-CNN on ResNet-50 with FPN, class-specific regression, NMS at 0.5.
_base_ = "mmdet::_base_/models/faster-rcnn_r50_fpn.py"

ignoring = dict(type="IgnoringMaxIoUAssigner", ignore_iof_thr=0.5)
model = dict(
    type="TunedFasterRCNN",
    tuned=True,
    precision="auto",
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet50.tv_in1k")),
    roi_head=dict(type="ProposalFusionHead", fusion=dict(iou_threshold=0.5, budget=1000)),
    train_cfg=dict(rpn=dict(assigner=ignoring), rcnn=dict(assigner=ignoring)),
    test_cfg=dict(rcnn=dict(score_thr=0.005)),
)
del ignoring
