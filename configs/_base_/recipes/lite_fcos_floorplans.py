# The lite recipe on the floor plans with MMDetection's own FCOS detector, which has no tuned form. Half the batch
# and one more frozen stage keep a run short on a CPU.
_base_ = "./lite_floorplans.py"

model = dict(
    _delete_=True,
    **{key: _base_.model[key] for key in ("data_preprocessor", "backbone", "neck")},
    type="FCOS",
    bbox_head=dict(
        type="FCOSHead",
        num_classes=3,
        in_channels=96,
        feat_channels=96,
        stacked_convs=2,
        strides=[8, 16, 32, 64],
        regress_ranges=((-1, 24), (24, 48), (48, 96), (96, 1e8)),
        center_sampling=True,
        norm_on_bbox=True,
        centerness_on_reg=True,
        loss_bbox=dict(type="GIoULoss"),
        init_cfg=dict(
            type="Normal",
            layer="Conv2d",
            std=0.01,
            override=[
                dict(type="Normal", name="conv_cls", std=0.01, bias_prob=0.01),
                # norm_on_bbox clamps distances at 0. With bias=0, a run can start with empty boxes and no gradient.
                dict(type="Normal", name="conv_reg", std=0.01, bias=1.0),
            ],
        ),
    ),
    test_cfg=dict(nms_pre=1000, score_thr=0.02, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100),
)
model["backbone"]["frozen_stages"] = 3
train_dataloader = dict(batch_size=4)
val_evaluator = test_evaluator = _base_.val_evaluator[:1]
