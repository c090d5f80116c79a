custom_imports = dict(imports=["mmpu.modules"])
default_scope = "mmdet"
runner_type = "PURunner"
randomness = dict(seed=0)

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="CheckpointHook", by_epoch=False, interval=1000, max_keep_ckpts=2),
    finite_loss=dict(type="FiniteLossHook"),
    picture=dict(type="LabelPictureHook"),
)
log_processor = dict(type="LogProcessor", window_size=50, by_epoch=False)
visualizer = dict(type="DetLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")], name="visualizer")
env_cfg = dict(dist_cfg=dict(backend="nccl"))

val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
