# lite_floorplans.py, scored on the validation split. Settings are chosen here, never on the test split.
_base_ = "./lite_floorplans.py"

val_dataloader = test_dataloader = dict(dataset=dict(ann_file="floorplans_coco/valid/_annotations.coco.json"))
