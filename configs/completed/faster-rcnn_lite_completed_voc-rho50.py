# Written by `mmpu zoo build` from zoo.toml.
# It reads a file that `mmpu zoo run faster-rcnn_base_pu-plus_voc-rho50` writes.
_base_ = "../_base_/recipes/lite_voc.py"

train_dataloader = dict(
    dataset=dict(
        rho=0.5,
        type="CompletedLabelDataset",
        teacher="{{$MMPU_ZOO:work_dirs/zoo}}/faster-rcnn_base_pu-plus_voc-rho50/seed{{$MMPU_ZOO_SEED:0}}/",
    ),
)
custom_imports = dict(imports=["mmpu.modules", "mmpu.audit.completed_dataset"])
