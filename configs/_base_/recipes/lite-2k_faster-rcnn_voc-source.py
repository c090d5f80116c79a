# lite_faster-rcnn_voc-source.py with five times its schedule.
_base_ = "./lite_faster-rcnn_voc-source.py"

train_cfg = dict(max_iters=2000)
