# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite_floorplans-val.py"

train_dataloader = dict(dataset=dict(rho=0.5))
