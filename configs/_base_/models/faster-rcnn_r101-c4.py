# The detector of Yang et al. (2020): the original Faster R-CNN on ResNet-101, without FPN.
_base_ = "mmdet::_base_/models/faster-rcnn_r50-caffe-c4.py"

# The last stage lives in the RoI head, so it needs the weights too.
resnet101 = dict(depth=101, init_cfg=dict(checkpoint="open-mmlab://detectron2/resnet101_caffe"))
ignoring = dict(type="IgnoringMaxIoUAssigner", ignore_iof_thr=0.5)
model = dict(
    type="TunedFasterRCNN",
    tuned=True,
    precision="auto",
    backbone=resnet101,
    rpn_head=dict(feat_channels=512, anchor_generator=dict(scales=[4, 8, 16, 32])),
    roi_head=dict(shared_head=resnet101),
    train_cfg=dict(rpn=dict(assigner=ignoring), rcnn=dict(assigner=ignoring, sampler=dict(num=128))),
    test_cfg=dict(rpn=dict(max_per_img=300), rcnn=dict(score_thr=0.005)),
)
del resnet101, ignoring
