# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite_fcos_floorplans.py"

train_dataloader = dict(dataset=dict(keep_empty=False, rho=0.5))
