# The lite recipe as a proposal model, for 400 steps, with five of VOC's classes held out.
_base_ = "./lite_voc.py"

# The first five of `shuffle_class_names(classes, 0)`, except "person", which is in 40% of the images.
target = ["bird", "car", "diningtable", "dog", "sheep"]
trainval = _base_.train_dataloader.dataset.dataset
model = dict(
    roi_head=dict(
        type="ProposalFusionHead",
        fusion=dict(iou_threshold=0.5, budget=1000),
        bbox_head=dict(num_classes=15, reg_class_agnostic=False),
    ),
    test_cfg=dict(rpn=dict(max_per_img=300)),
)
train_cfg = dict(max_iters=400)
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="HierarchyDataset",
        hierarchy="voc",
        dataset=dict(type="ClassSplitDataset", target=target, part="source", dataset=trainval),
        pipeline=_base_.train_dataloader.dataset.pipeline,
    )
)
val_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ClassSplitDataset",
        target=target,
        part="all",
        source_images=300,
        class_agnostic=True,
        dataset={**trainval, "split": "test"},
        test_mode=True,
        pipeline=_base_.val_dataloader.dataset.pipeline,
    )
)
recall = dict(type="UnseenRecallMetric", budgets=(100, 10, 20, 50, 1000), iou_thrs=(0.5, 0.6, 0.7, 0.8, 0.9))
val_evaluator = [
    recall,
    dict(type="UnseenRecallMetric", classwise=True, prefix="by-class"),
    dict(**recall, source="rpn_proposals", prefix="rpn"),
]
test_dataloader = val_dataloader
test_evaluator = val_evaluator
del target, trainval, recall
