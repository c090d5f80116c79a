"""Patch tokens of a frozen vision transformer (ViT), computed or read from the token cache."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import timm
import torch
import torch.nn.functional as F
from mmengine.model import BaseModule
from mmengine.runner import CheckpointLoader
from torch import Tensor

from mmpu.errors import InputError
from mmpu.utils.token_cache import TokenCache

DEFAULT_VIT = "vit_small_patch14_reg4_dinov2"
_PINNED_REVISIONS = {
    "vit_small_patch14_reg4_dinov2": "c04b5193082a8d5b0c4856c7937384a48136c5de",
    "vit_base_patch14_reg4_dinov2": "3b06466a5548c52b8b98822e1390987695fcbf82",
    "vit_large_patch14_reg4_dinov2": "f3c408e77602bb412aa65fb03dfa0d5f95cb3832",
}
_FORMAT_VERSION = 1  # part of every cache key; increase it when the computation changes


class TokenExtractor(BaseModule):
    """Maps images to the layer-normalised outputs of some blocks of a frozen timm ViT.

    Args:
        vit: The name of a timm `VisionTransformer`.
        blocks: Indices of the blocks whose outputs are concatenated; -1 is the last block.
        image_size: The longer side, in pixels, to which each image is resized for the ViT.
        init_cfg: `dict(checkpoint=FILE)` gives the weights, in timm's key names. The DINOv2 models with registers
            default to a pinned revision on the Hugging Face hub.

    Attributes:
        writes_cache: Whether computed tokens are stored. `TokenCacheHook` sets it. A CPU always reads the cache.
        cache: The cache that was used last.
    """

    def __init__(
        self,
        vit: str = DEFAULT_VIT,
        blocks: Sequence[int] = (-5, -1),
        image_size: int = 336,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if not timm.is_model(vit):
            raise InputError(f"vit={vit!r} is not a timm model; expected a name such as {DEFAULT_VIT!r}.")
        model: Any = timm.create_model(vit, dynamic_img_size=True, num_classes=0)
        self.vit = model.requires_grad_(False).eval()
        depth = len(self.vit.blocks)
        if not blocks or not all(-depth <= block < depth for block in blocks):
            raise InputError(f"blocks={blocks!r} is invalid; expected indices from {-depth} to {depth - 1}.")
        self.vit_name, self.image_size = vit, image_size
        self.blocks = sorted({block % depth for block in blocks})
        self.out_channels: int = len(self.blocks) * self.vit.embed_dim
        self.writes_cache = False
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(self.vit.pretrained_cfg[name]).view(3, 1, 1), False)
        self.cache: TokenCache | None = None
        self._cache_key: tuple = ()

    def init_weights(self) -> None:
        """Load the pretrained weights."""
        source = (self.init_cfg or {}).get("checkpoint")
        if source is None:
            if self.vit_name not in _PINNED_REVISIONS:
                raise InputError(
                    f"vit={self.vit_name!r} has no default weights; expected one of {', '.join(_PINNED_REVISIONS)}, "
                    "or `init_cfg=dict(checkpoint=FILE)` beside it."
                )
            source = f"hf://timm/{self.vit_name}.lvd142m@{_PINNED_REVISIONS[self.vit_name]}"
        try:
            checkpoint = CheckpointLoader.load_checkpoint(source, "cpu")
            self.vit.load_state_dict(checkpoint.get("state_dict", checkpoint))
        except (InputError, RuntimeError) as error:
            raise InputError(
                f"Cannot load the weights of {self.vit_name} from {source}. To supply them, copy that model's "
                "model.safetensors to this machine and pass "
                f"`--cfg-options model.backbone.extractor.init_cfg.checkpoint=FILE`. Cause: {str(error)[:400]}"
            ) from error

    def train(self, mode: bool = True) -> Self:
        """Stay in evaluation mode."""
        return super().train(False)

    def compute_grid_size(self, height: int, width: int) -> tuple[int, int]:
        """Return the rows and columns of tokens for an image of this size."""
        # Integer arithmetic, so that an exported model rounds exactly as this one does.
        divisor = self.vit.patch_embed.patch_size[0] * torch.sym_max(height, width)
        rows, columns = ((2 * side * self.image_size + divisor) // (2 * divisor) for side in (height, width))
        return torch.sym_max(rows, 1), torch.sym_max(columns, 1)

    def get_cache(self, dtype: torch.dtype) -> TokenCache:
        """Return the cache for the current weights and settings, and for computation in `dtype`."""
        parameters = list(self.vit.parameters())
        settings = (_FORMAT_VERSION, self.vit_name, tuple(self.blocks), self.image_size, dtype)
        key = (settings, [0 if parameter.is_inference() else parameter._version for parameter in parameters])
        if self.cache is None or key != self._cache_key:
            digest = hashlib.sha256(repr(settings).encode())
            for parameter in parameters:
                digest.update(parameter.detach().float().contiguous().numpy())
            self.cache, self._cache_key = TokenCache(digest.digest()), key
        return self.cache

    @torch.no_grad()
    def forward(self, images: Sequence[Tensor], dtype: torch.dtype = torch.float32) -> list[Tensor]:
        """Return the fp16 tokens (rows, columns, out_channels) of each image.

        Args:
            images: Unpadded BGR images (3, H, W), with values from 0 to 255.
            dtype: The precision of the ViT's matrix products.
        """
        if not images[0].is_cpu:
            return self.compute_tokens(images, dtype)
        cache = self.get_cache(dtype)
        paths = [cache.get_path(image.numpy()) for image in images]
        tokens = {path: torch.from_numpy(stored) for path in paths if (stored := cache.read(path)) is not None}
        misses = {path: image for path, image in zip(paths, images, strict=True) if path not in tokens}
        for path, computed in zip(misses, self.compute_tokens(list(misses.values()), dtype), strict=True):
            tokens[path] = computed
            if self.writes_cache:
                cache.write(path, computed.numpy())
        return [tokens[path] for path in paths]

    def compute_tokens(self, images: Sequence[Tensor], dtype: torch.dtype = torch.float32) -> list[Tensor]:
        """Run the ViT, once for each grid size. The arguments and the result are those of `forward`."""
        indices_by_grid = defaultdict(list)
        for index, image in enumerate(images):
            indices_by_grid[self.compute_grid_size(*image.shape[1:])].append(index)
        tokens: dict[int, Tensor] = {}
        for grid, indices in indices_by_grid.items():
            tokens.update(zip(indices, self.run_vit([images[index] for index in indices], grid, dtype), strict=True))
        return [tokens[index] for index in range(len(images))]

    def run_vit(self, images: Sequence[Tensor], grid: tuple[int, int], dtype: torch.dtype = torch.float32) -> Tensor:
        """Return the fp16 tokens (B, rows, columns, out_channels) of `images`, each resized to `grid` patches."""
        size = [count * side for count, side in zip(grid, self.vit.patch_embed.patch_size, strict=True)]
        batch = torch.cat(
            [F.interpolate(image[None].float(), size, mode="bilinear", antialias=True) for image in images]
        )
        with torch.autocast(batch.device.type, dtype, enabled=dtype != torch.float32):
            outputs = self.vit.forward_intermediates(
                (batch.flip(1) - self.mean) / self.std,
                self.blocks,
                stop_early=True,
                output_fmt="NLC",
                intermediates_only=True,
            )
            stacked = F.layer_norm(torch.stack(outputs, 2).float(), [self.vit.embed_dim])
        return stacked.half().view(len(images), *grid, self.out_channels)
