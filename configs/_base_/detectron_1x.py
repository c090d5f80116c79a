# Detectron's schedule for COCO.
total_batch_size = 16
train_cfg = dict(type="StepTrainLoop", max_iters=90_000, val_interval=10**9)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="SGD", lr=0.02, momentum=0.9, weight_decay=0.0001))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.001, by_epoch=False, end=500),
    dict(type="MultiStepLR", by_epoch=False, milestones=[60_000, 80_000]),
]
