# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/base_voc.py"

train_dataloader = dict(dataset=dict(protocol="small", rho=0.5))
model = dict(pu_plus=True)
