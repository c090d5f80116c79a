# The 50 commonest classes of Open Images V4, read like VOC2007. All three splits are cut from its training set,
# and are disjoint only while their `subset` settings are the same.
_base_ = "./voc2007.py"

open_images = dict(
    _delete_=True,
    type="OpenImagesTableDataset",
    data_root="{{$MMPU_DATA:data}}",
    subset=dict(num_classes=50, train=100_000, val=10_000, test=30_000, seed=0),
)
scored = dict(**open_images, test_mode=True, pipeline=_base_.val_dataloader.dataset.pipeline)

train_dataloader = dict(dataset=dict(dataset=dict(**open_images, split="train")))
val_dataloader = dict(dataset=dict(**scored, split="val"))
test_dataloader = dict(dataset=dict(**scored, split="test"))
val_evaluator = [dict(type="VOCAPMetric", iou_thrs=(0.25, 0.5, 0.75), mode="area")]
test_evaluator = val_evaluator
del open_images, scored
