# The usual setting of papers on sparse labels: Faster R-CNN R50-FPN on COCO, 800 px, with Detectron's schedule.
_base_ = [
    "mmdet::_base_/models/faster-rcnn_r50_fpn.py",
    "../datasets/coco2017.py",
    "../detectron_1x.py",
    "../runtime.py",
]

ignoring = dict(assigner=dict(type="IgnoringMaxIoUAssigner", ignore_iof_thr=0.5))
model = dict(
    type="TunedFasterRCNN",
    tuned=True,
    precision="auto",
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet50.tv_in1k")),
    train_cfg=dict(rpn=ignoring, rcnn=ignoring),
)
_base_.train_dataloader.batch_size = 2
_base_.train_dataloader.dataset.pipeline[2].scale = (1333, 800)
for loader in (_base_.val_dataloader, _base_.test_dataloader):
    loader.dataset.pipeline[1].scale = (1333, 800)
del ignoring, loader
