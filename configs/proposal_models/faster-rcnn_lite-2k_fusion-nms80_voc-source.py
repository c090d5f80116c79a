# Written by `mmpu zoo build` from zoo.toml.
# It scores the checkpoint of faster-rcnn_lite-2k_fusion_voc-source.py.
_base_ = "../_base_/recipes/lite-2k_faster-rcnn_voc-source.py"

model = dict(roi_head=dict(fusion=dict(iou_threshold=0.8)))
