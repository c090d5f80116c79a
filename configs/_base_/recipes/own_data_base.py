# The base recipe on any data that `mmpu init` takes. Its config sets data_root, the classes and the image size.
_base_ = "./base_voc.py"

data = dict(_delete_=True, type="AnyFormatDataset", data_root="data", split_seed=0)
pipeline = _base_.val_dataloader.dataset.pipeline
pipeline[-1].meta_keys += ("coverage",)
train_dataloader = dict(dataset=dict(**data, split="train", pipeline=_base_.train_dataloader.dataset.pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(**data, split="val", test_mode=True, pipeline=pipeline))
val_evaluator = test_evaluator = [dict(type="CoveredAPMetric")]
default_hooks = dict(checkpoint=dict(interval=500))
del data, pipeline
