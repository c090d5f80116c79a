# The base recipe on 279 floor plans with 22 boxes each, for as many steps as so few images need.
_base_ = "./base_voc.py"


def split(name):
    return dict(
        _delete_=True,
        type="CocoTableDataset",
        data_root="{{$MMPU_DATA:data}}",
        ann_file=f"floorplans_coco/{name}/_annotations.coco.json",
        metainfo=dict(classes=("door", "window", "zone")),
    )


model = dict(roi_head=dict(bbox_head=dict(num_classes=3)))
train_cfg = dict(max_iters=600)
train_dataloader = dict(dataset=dict(dataset=split("train")))
val_dataloader = dict(dataset=dict(**split("test"), test_mode=True, pipeline=_base_.val_dataloader.dataset.pipeline))
test_dataloader = val_dataloader
del split
