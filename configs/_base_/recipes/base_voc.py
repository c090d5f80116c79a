# The base recipe: the lite recipe with the patch tokens of a frozen DINOv2-S beside its ResNet-18.
_base_ = "./lite_voc.py"

model = dict(
    data_preprocessor=dict(type="SourceImagePreprocessor"),
    backbone=dict(
        _delete_=True,
        type="FrozenViTBackbone",
        cnn=_base_.model.backbone,
        extractor=dict(vit="vit_small_patch14_reg4_dinov2", blocks=(-5, -1), image_size=336),
    ),
    neck=dict(type="TokenFusionFPN"),
    roi_head=dict(type="RefiningRoIHead"),
)
train_cfg = dict(max_iters=3000)
optim_wrapper = dict(paramwise_cfg=dict(_delete_=True, custom_keys={"backbone.cnn": dict(lr_mult=0.3)}))
default_hooks = dict(token_cache=dict(type="TokenCacheHook"))
