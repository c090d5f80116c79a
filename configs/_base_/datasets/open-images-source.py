# Open Images V4, read like coco2017-source: the 482 commonest leaf classes, of which 50 are held out.
# Wang et al. (2020) arrive at 482 by keeping the leaves with over 100 training images.
_base_ = "./coco2017-source.py"

hierarchy = "{{$MMPU_DATA:data}}/OpenImages/bbox_labels_600_hierarchy.json"
train = dict(type="OpenImagesTableDataset", data_root="{{$MMPU_DATA:data}}", split="train", label_file=False)
leaves = dict(type="LeafClassDataset", hierarchy=hierarchy, num_classes=482)
held_out = dict(type="ClassSplitDataset", target=50, target_seed=0)
grouped = dict(_delete_=True, type="HierarchyDataset", hierarchy=hierarchy, all_groups=True)

train_dataloader = dict(
    dataset=dict(
        **grouped,
        dataset=dict(**held_out, part="source", dataset=dict(**leaves, dataset=train)),
        pipeline=_base_.train_dataloader.dataset.pipeline,
    )
)
val_dataloader = dict(
    dataset=dict(
        **grouped,
        class_agnostic=True,
        dataset=dict(
            **held_out, part="all", dataset=dict(**leaves, dataset={**train, "split": "test"}, counted_on=train)
        ),
        test_mode=True,
        pipeline=_base_.val_dataloader.dataset.pipeline,
    )
)
test_dataloader = val_dataloader
del hierarchy, train, leaves, held_out, grouped
