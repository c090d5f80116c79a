# The weakly supervised detector, on the target classes. A config adds the two files of proposals.
_base_ = "./r50-fpn_faster-rcnn_open-images-source.py"

proposals = [dict(type="LoadImage"), dict(type="LoadProposals", num_max_proposals=100)]
resize, flip = dict(type="Resize", scale=(1333, 800), keep_ratio=True), dict(type="RandomFlip", prob=0.5)
scored = _base_.val_dataloader.dataset.dataset
model = dict(
    _delete_=True,
    type="WeakFastRCNN",
    tuned=True,
    precision="auto",
    data_preprocessor={**_base_.model.data_preprocessor, "batch_augments": None},
    backbone=_base_.model.backbone,
    neck=_base_.model.neck,
    roi_head=dict(
        type="StandardRoIHead",
        bbox_roi_extractor=_base_.model.roi_head.bbox_roi_extractor,
        bbox_head={**_base_.model.roi_head.bbox_head, "num_classes": 50},
    ),
    train_cfg=dict(rcnn=_base_.model.train_cfg.rcnn),
    test_cfg=dict(rcnn=_base_.model.test_cfg.rcnn),
)
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ImageLabelDataset",
        dataset={**_base_.train_dataloader.dataset.dataset, "part": "target"},
        pipeline=[
            *proposals,
            dict(type="ProposalBroadcaster", transforms=[resize, flip]),
            dict(type="PackDetInputs", meta_keys=("img_id", "img_shape", "image_labels")),
        ],
    )
)
val_dataloader = test_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ProposalDataset",
        dataset={**scored, "part": "target"},
        test_mode=True,
        pipeline=[
            *proposals,
            dict(type="ProposalBroadcaster", transforms=[resize]),
            _base_.val_dataloader.dataset.pipeline[-1],
        ],
    )
)
val_evaluator = test_evaluator = [dict(type="CocoAPMetric")]
# Wang et al. (2020) leave the schedule to a supplement that we do not have.
train_cfg = dict(max_iters=90_000)
del proposals, resize, flip, scored
