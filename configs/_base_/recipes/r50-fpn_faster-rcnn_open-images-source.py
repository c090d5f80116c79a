_base_ = [
    "../models/faster-rcnn_r50-fpn_proposals.py",
    "../datasets/open-images-source.py",
    "../sgd.py",
    "../runtime.py",
]

model = dict(roi_head=dict(bbox_head=dict(num_classes=432)))
total_batch_size = 16  # Detectron's; Wang et al. (2020) give none
train_cfg = dict(type="StepTrainLoop", max_iters=800_000, val_interval=10**9)
optim_wrapper = dict(optimizer=dict(lr=0.01))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, by_epoch=False, end=500),
    dict(type="CosineAnnealingLR", by_epoch=False, begin=500),
]
