# Training on prototypical classes. A config adds P, the selector, and the evaluator, which names a similarity file.
_base_ = "./r50-fpn_faster-rcnn_open-images-source.py"

source = _base_.train_dataloader.dataset
model = dict(roi_head=dict(fusion=dict(keep_candidates=True)))
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="PrototypeSubsetDataset",
        hierarchy=source.hierarchy,
        images=920_000,
        boxes=5_200_000,
        allow_fewer=True,  # random classes have far fewer boxes than the budget of Wang et al. (2020)
        dataset=source.dataset,
        pipeline=source.pipeline,
    )
)
val_dataloader = test_dataloader = dict(dataset=dict(dataset=dict(part="target")))
default_hooks = dict(trained_classes=dict(type="TrainedClassesHook"))
del source
