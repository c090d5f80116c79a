# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite-2k_faster-rcnn_voc-source.py"

model = dict(
    roi_head=dict(
        type="QualityFusionHead",
        far_weight=0.1,
        fusion=dict(iou_threshold=0.8),
        bbox_head=dict(reg_class_agnostic=True),
    ),
    train_cfg=dict(rcnn=dict(sampler=dict(pos_fraction=0.5))),
)
