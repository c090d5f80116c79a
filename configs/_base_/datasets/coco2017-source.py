# COCO 2017 with ten classes held out, at Detectron's size.
# Wang et al. (2020) do not list theirs. These are the first ten of `shuffle_class_names(classes, 0)`.
target = [
    *("banana", "broccoli", "frisbee", "knife", "potted plant"),
    *("sheep", "stop sign", "surfboard", "teddy bear", "toothbrush"),
]


def split(name):
    return dict(
        type="CocoTableDataset",
        data_root="{{$MMPU_DATA:data}}",
        ann_file=f"coco/annotations/instances_{name}.json",
        data_prefix=dict(img=f"coco/{name}"),
    )


resize = dict(type="Resize", scale=(1333, 800), keep_ratio=True)
train_dataloader = dict(
    batch_size=2,  # the limit per GPU; a recipe sets total_batch_size
    sampler=dict(type="DefaultSampler"),
    batch_sampler=dict(type="StepBatchSampler"),
    dataset=dict(
        type="ClassSplitDataset",
        target=target,
        part="source",
        dataset=split("train2017"),
        pipeline=[
            dict(type="LoadImage"),
            dict(type="LoadAnnotations"),
            resize,
            dict(type="RandomFlip", prob=0.5),
            dict(type="PackDetInputs", meta_keys=("img_id", "img_shape")),
        ],
    ),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="ClassSplitDataset",
        target=target,
        part="all",
        class_agnostic=True,
        dataset=split("val2017"),
        test_mode=True,
        pipeline=[
            dict(type="LoadImage"),
            resize,
            dict(
                type="PackDetInputs",
                meta_keys=("img_id", "img_path", "ori_shape", "img_shape", "scale_factor", "instances"),
            ),
        ],
    ),
)
recall = dict(type="UnseenRecallMetric", budgets=(100, 10, 20, 50, 1000), iou_thrs=(0.5, 0.6, 0.7, 0.8, 0.9))
val_evaluator = [
    recall,
    dict(type="UnseenRecallMetric", classwise=True, prefix="by-class"),
    dict(**recall, source="rpn_proposals", prefix="rpn"),
]
test_dataloader = val_dataloader
test_evaluator = val_evaluator
del target, split, resize, recall
