# Written by `mmpu zoo build` from zoo.toml.
# It reads a file that `mmpu zoo run faster-rcnn_lite_similarity_voc-all` writes.
_base_ = "../_base_/recipes/lite_faster-rcnn_voc-prototypes.py"

train_dataloader = dict(
    dataset=dict(
        similarity="{{$MMPU_ZOO:work_dirs/zoo}}/faster-rcnn_lite_similarity_voc-all/seed{{$MMPU_ZOO_SEED:0}}/similarity.json",
        classes=["person", "chair", "cat", "aeroplane", "train"],
        num_classes=5,
    ),
)
val_evaluator = [
    dict(
        type="PrototypeMetric",
        budgets=[100, 10, 1000],
        similarity="{{$MMPU_ZOO:work_dirs/zoo}}/faster-rcnn_lite_similarity_voc-all/seed{{$MMPU_ZOO_SEED:0}}/similarity.json",
    ),
]
test_evaluator = [
    dict(
        type="PrototypeMetric",
        budgets=[100, 10, 1000],
        similarity="{{$MMPU_ZOO:work_dirs/zoo}}/faster-rcnn_lite_similarity_voc-all/seed{{$MMPU_ZOO_SEED:0}}/similarity.json",
    ),
]
model = dict(roi_head=dict(bbox_head=dict(num_classes=5)))
