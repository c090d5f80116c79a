# Visual Genome in the 1,600 classes and the splits of bottom-up-attention, read like VOC2007.
_base_ = "./voc2007.py"

visual_genome = dict(_delete_=True, type="VisualGenomeTableDataset", data_root="{{$MMPU_DATA:data}}")
scored = dict(**visual_genome, test_mode=True, pipeline=_base_.val_dataloader.dataset.pipeline)

train_dataloader = dict(
    dataset=dict(dataset=dict(**visual_genome, split="train", filter_cfg=dict(filter_empty_gt=True)))
)
val_dataloader = dict(dataset=dict(**scored, split="val"))
test_dataloader = dict(dataset=dict(**scored, split="test"))
val_evaluator = [dict(type="VOCAPMetric", iou_thrs=(0.25, 0.5, 0.75), mode="area", weighted=True)]
test_evaluator = val_evaluator
del visual_genome, scored
