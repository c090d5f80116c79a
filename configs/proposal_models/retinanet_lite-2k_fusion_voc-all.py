# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite-2k_retinanet_voc-all.py"
