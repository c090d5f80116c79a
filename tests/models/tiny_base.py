"""Options that shrink the base detector to a ViT of 400,000 random weights, so that tests download nothing."""

import timm
import torch
from safetensors.torch import save_file

TINY_VIT = "test_vit"


def create_tiny_base_options(directory):
    """Write the ViT's weights into `directory`, and return the options for `Config.merge_from_dict`."""
    path = directory / "tiny_vit.safetensors"
    with torch.random.fork_rng():
        torch.manual_seed(0)
        save_file(timm.create_model(TINY_VIT, num_classes=0).state_dict(), path)
    return {
        "model.backbone.cnn.init_cfg": None,
        "model.backbone.cnn.base_channels": 8,
        "model.backbone.cnn.stem_channels": 8,
        "model.neck.in_channels": [16, 32, 64],
        "model.backbone.extractor.vit": TINY_VIT,
        "model.backbone.extractor.image_size": 64,
        "model.backbone.extractor.init_cfg.checkpoint": str(path),
    }
