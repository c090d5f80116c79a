# Written by `mmpu zoo build` from zoo.toml.
_base_ = "../_base_/recipes/lite-2k_faster-rcnn_voc-all.py"
