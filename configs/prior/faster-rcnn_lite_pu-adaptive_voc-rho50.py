# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite_voc.py"

model = dict(rpn_head=dict(type="PURPNHead", loss_cls=dict(type="PULoss")))
default_hooks = dict(prior=dict(type="PriorEMAHook", momentum=0.9, form="adaptive"))
train_dataloader = dict(dataset=dict(rho=0.5))
