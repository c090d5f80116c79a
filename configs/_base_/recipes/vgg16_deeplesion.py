# After the Faster R-CNN baseline that DeepLesion's authors published with 3DCE (rsummers11/CADLab).
# Ours pools with RoIAlign where theirs has RoIPool, and has no dropout.
_base_ = ["../models/faster-rcnn_r18-fpn.py", "../datasets/deeplesion.py", "../sgd.py", "../runtime.py"]

model = dict(
    data_preprocessor=dict(mean=[50.0] * 3, std=[58.0] * 3, bgr_to_rgb=False, pad_size_divisor=8),
    backbone=dict(
        _delete_=True, type="VGG16Stride8", init_cfg=dict(type="Pretrained", checkpoint="torchvision://vgg16")
    ),
    neck=None,
    rpn_head=dict(in_channels=512, feat_channels=256, anchor_generator=dict(scales=[2, 3, 4, 6, 12], strides=[8])),
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(output_size=7), out_channels=512, featmap_strides=[8]),
        bbox_head=dict(
            in_channels=512,
            fc_out_channels=2048,
            roi_feat_size=7,
            num_classes=1,
            loss_bbox=dict(type="SmoothL1Loss", loss_weight=10.0),
        ),
    ),
    train_cfg=dict(
        rpn=dict(sampler=dict(num=32)),
        rpn_proposal=dict(nms_pre=12000, max_per_img=2000),
        rcnn=dict(sampler=dict(num=32)),
    ),
    test_cfg=dict(rpn=dict(nms_pre=6000, max_per_img=300), rcnn=dict(score_thr=0.0, nms=dict(iou_threshold=0.3))),
)
total_batch_size = 2
train_dataloader = dict(batch_size=2)
val_dataloader = _base_.test_dataloader

# About six epochs.
train_cfg = dict(type="StepTrainLoop", max_iters=67_500, val_interval=10**9)
optim_wrapper = dict(optimizer=dict(weight_decay=0.0005))
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[45_000, 56_250])]
