# The lite recipe with ATSS's head, which has one anchor per position.
_base_ = "./lite_retinanet_voc.py"

model = dict(
    type="TunedATSS",
    bbox_head=dict(
        type="ATSSHead",
        anchor_generator=dict(octave_base_scale=5, scales_per_octave=1, ratios=[1.0]),
        bbox_coder=dict(target_stds=[0.1, 0.1, 0.2, 0.2]),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.0),
    ),
    train_cfg=dict(assigner=dict(_delete_=True, type="ATSSAssigner", topk=9, ignore_iof_thr=0.5)),
)
