# The base recipe on 292 blood smears with 13 boxes each, for as many steps as so few images need.
_base_ = "./base_voc.py"

bccd = dict(data_root="{{$MMPU_DATA:data}}/bccd/BCCD", metainfo=dict(classes=("Platelets", "RBC", "WBC")))
model = dict(roi_head=dict(bbox_head=dict(num_classes=3)))
train_cfg = dict(max_iters=600)
train_dataloader = dict(dataset=dict(dataset=bccd))
val_dataloader = dict(dataset=bccd)
test_dataloader = val_dataloader
del bccd
