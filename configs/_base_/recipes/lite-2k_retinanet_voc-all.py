# lite_retinanet_voc-all.py with five times its schedule.
_base_ = "./lite_retinanet_voc-all.py"

train_cfg = dict(max_iters=2000)
