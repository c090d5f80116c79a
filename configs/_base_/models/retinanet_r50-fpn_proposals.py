# The single-stage detector of Wang et al. (2020).
_base_ = "mmdet::_base_/models/retinanet_r50_fpn.py"

model = dict(
    type="TunedRetinaNet",
    tuned=True,
    precision="auto",
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet50.tv_in1k")),
    bbox_head=dict(type="RetinaProposalHead", fusion=dict(iou_threshold=0.5, budget=1000)),
    train_cfg=dict(assigner=dict(type="IgnoringMaxIoUAssigner", ignore_iof_thr=0.5)),
)
