# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/base_floorplans.py"

model = dict(pu_plus=True)
train_dataloader = dict(dataset=dict(rho=0.3))
