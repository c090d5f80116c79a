"""MMDetection's own configs of the detectors that pu-plus supports, shrunk to three classes and a few channels."""

from .model_pairs import MMDET_CONFIGS, NARROW_DENSE, NARROW_FPN, NARROW_R50, load_model_config

_NO_WEIGHTS = {"backbone.init_cfg": None}
_NARROW_CASCADE = {
    **{key: value for key, value in NARROW_FPN.items() if "bbox_head" not in key and "rcnn" not in key},
    **{
        f"roi_head.bbox_head.{stage}.{key}": value
        for stage in range(3)
        for key, value in dict(in_channels=16, fc_out_channels=32, num_classes=3).items()
    },
}
_NARROW_MASKS = {
    "roi_head.mask_roi_extractor.out_channels": 16,
    "roi_head.mask_head": dict(in_channels=16, conv_out_channels=8, num_convs=1, num_classes=3),
}
_NARROW_TOWERS = {**NARROW_DENSE, "bbox_head.feat_channels": 32}
_NARROW_CSP = {
    "backbone": dict(deepen_factor=0.1, widen_factor=0.0625),
    "neck": dict(in_channels=[16, 32, 64], out_channels=16, num_csp_blocks=1),
    "bbox_head": dict(in_channels=16, feat_channels=16, stacked_convs=1, num_classes=3),
}
_NARROW_TRANSFORMER = {
    "backbone.base_channels": 4,
    "num_queries": 20,
    "bbox_head.num_classes": 3,
    **{
        f"{module}.{key}": value
        for module in ("encoder", "decoder")
        for key, value in {"num_layers": 1, "layer_cfg.ffn_cfg.feedforward_channels": 16}.items()
    },
    "test_cfg.max_per_img": 10,
}
DETECTORS = {
    "Faster R-CNN": ("faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py", NARROW_FPN),
    "Faster R-CNN with OHEM": ("faster_rcnn/faster-rcnn_r50_fpn_ohem_1x_coco.py", NARROW_FPN),
    "Mask R-CNN": ("mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py", NARROW_FPN | _NARROW_MASKS),
    "Cascade R-CNN": ("cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco.py", _NARROW_CASCADE),
    "RetinaNet": ("retinanet/retinanet_r50_fpn_1x_coco.py", _NARROW_TOWERS),
    "ATSS": ("atss/atss_r50_fpn_1x_coco.py", _NARROW_TOWERS),
    "FCOS": ("fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py", _NARROW_TOWERS),
    "GFL": ("gfl/gfl_r50_fpn_1x_coco.py", _NARROW_TOWERS),
    "RTMDet": ("rtmdet/rtmdet_l_8xb32-300e_coco.py", _NARROW_CSP),
    "YOLOX": ("yolox/yolox_s_8xb8-300e_coco.py", {**_NARROW_CSP, "data_preprocessor.batch_augments": None}),
    "DETR": ("detr/detr_r50_8xb2-150e_coco.py", {**_NARROW_TRANSFORMER, "neck.in_channels": [128]}),
    "Deformable DETR": (
        "deformable_detr/deformable-detr_r50_16xb2-50e_coco.py",
        {**_NARROW_TRANSFORMER, "neck.in_channels": NARROW_R50["neck.in_channels"][1:]},
    ),
    "DINO": (
        "dino/dino-4scale_r50_8xb2-12e_coco.py",
        {
            **_NARROW_TRANSFORMER,
            "neck.in_channels": NARROW_R50["neck.in_channels"][1:],
            "dn_cfg.group_cfg.num_dn_queries": 4,
        },
    ),
}


def load_mmdet_config(name, changes=()):
    path, shrinking = DETECTORS[name]
    return load_model_config(MMDET_CONFIGS / path, _NO_WEIGHTS | shrinking | dict(changes))
