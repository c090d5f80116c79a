# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite_fcos_floorplans.py"

default_hooks = dict(pu_plus=dict(type="PUPlusHook"))
train_dataloader = dict(dataset=dict(rho=0.5))
