"""A trained detector that is called with images."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from mmcv.transforms import Compose
from mmdet.registry import TRANSFORMS
from mmdet.structures import DetDataSample
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.device import get_device

from mmpu.datasets.data_info import DataInfo
from mmpu.datasets.transforms.image_decoding import convert_to_uint8
from mmpu.datasets.transforms.loading import LoadImage
from mmpu.errors import InputError
from mmpu.inference.model_loading import load_model
from mmpu.structures.boxes import compute_areas
from mmpu.structures.detections import Detections
from mmpu.utils.progress import show_progress

ImageInput = str | PathLike | np.ndarray | dict

_MAX_CPU_BATCH_PIXELS = 1 << 19
_MAX_GPU_BATCH_PIXELS = 1 << 23
_MAX_PENDING_BYTES = 256 << 20  # of the decoded images in all incomplete batches


class _PendingImage(NamedTuple):
    image_index: int
    pixels: np.ndarray
    model_input: dict[str, Any]


class Detector:
    """A detector restored from its checkpoint. Call it with one image or a list of images.

    An image is a path, an (H, W, 3) BGR array, or the data info of a dataset. A model trained with tiling runs tile by
    tile.

    Args:
        checkpoint: A checkpoint of mmpu or MMDetection 3, or a work dir for its best or latest one. No code in it is
            run, and nothing is downloaded.
        config: A trusted config or config file, for a checkpoint whose stored config is absent or refused.
        device: A torch device. The default is a GPU if there is one.
        proposals: Return this many class-agnostic proposals per image instead of detections.
        precision: A value of `model.precision`, such as `fp32`. The default is the checkpoint's.

    Attributes:
        classes: The class names that `Detections.labels` index.
        config_digest: A hash of the settings of the model and of its test pipeline.
        label_fingerprint: The fingerprint of the training labels, if the checkpoint stores one.
        trained_with_flip: Whether the training pipeline mirrored images horizontally.
        transforms: The configs of the test pipeline's transforms after the image loader.

    Raises:
        InputError: If the checkpoint cannot be loaded, or its model does not support `precision`.
    """

    def __init__(
        self,
        checkpoint: str | PathLike,
        config: str | PathLike | Config | None = None,
        *,
        device: str | None = None,
        proposals: int | None = None,
        precision: str | None = None,
    ) -> None:
        self.model, (loader, *self.transforms), meta = load_model(str(checkpoint), config, proposals, precision)
        if precision not in (None, "auto", model_precision := getattr(self.model, "precision", "fp32")):
            raise InputError(
                f"precision={precision!r} is not supported by the {type(self.model).__name__} of {checkpoint}; "
                f"expected {model_precision!r} or None."
            )
        self._proposal_count = proposals
        self.classes: tuple[str, ...] = meta["classes"] if proposals is None else ("object",)
        self.config_digest: str = meta["config_digest"]
        self.label_fingerprint: str | None = meta["label_fingerprint"]
        self.trained_with_flip: bool = meta["trained_with_flip"]
        self.device = torch.device(device or get_device())
        self.model.to(self.device).eval()
        self.value_range = loader.get("value_range") or meta.get("value_range")
        self._loader = TRANSFORMS.build(loader)
        # Training mirrors an image after resizing it and before padding it. The token cache needs the same pixels.
        resize_indices = [index for index, item in enumerate(self.transforms) if "Resize" in str(item["type"])]
        flip_index = max(resize_indices, default=-1) + 1
        self._resize, self._pack = Compose(self.transforms[:flip_index]), Compose(self.transforms[flip_index:])

    def __call__(
        self, images: ImageInput | Collection[ImageInput], score_thr: float = 0.0, flip: bool = False
    ) -> Detections:
        """Detect objects in `images`.

        Args:
            images: One image, or a list of images.
            score_thr: The minimum score of a returned detection.
            flip: Mirror each image horizontally for the model, and mirror the boxes back.

        Returns:
            `xyxy` boxes in the upright images, in descending order of score per image. `images` indexes the list.

        Raises:
            InputError: If an image is unreadable, or an array has another shape or type.
        """
        image_list = [images] if isinstance(images, ImageInput) else images
        by_index = {index: detections for index, _, detections in self.stream(image_list, score_thr, flip)}
        return Detections.from_images([by_index[index] for index in sorted(by_index)] or [Detections([], [], [], [])])

    def stream(
        self, images: Collection[ImageInput], score_thr: float = 0.0, flip: bool = False
    ) -> Iterator[tuple[int, np.ndarray, Detections]]:
        """Yield the index, the decoded pixels and the detections of each image, in order of completion.

        A batch has one padded shape, so the result of an image does not depend on the other images. The arguments are
        those of `__call__`.
        """
        divisor = getattr(self.model.data_preprocessor, "pad_size_divisor", 1)
        max_batch_pixels = _MAX_CPU_BATCH_PIXELS if self.device.type == "cpu" else _MAX_GPU_BATCH_PIXELS
        pending: dict[tuple[int, int], list[_PendingImage]] = defaultdict(list)
        for index, image in enumerate(show_progress(images, "Detecting")):
            data_info = self._load_image(image)
            item = _PendingImage(index, data_info["img"], self._prepare_input(data_info, flip))
            height, width = (-(-side // divisor) * divisor for side in item.model_input["inputs"].shape[1:])
            pending[height, width].append(item)
            pending_bytes = sum(other.pixels.nbytes for batch in pending.values() for other in batch)
            is_full = (len(pending[height, width]) + 1) * height * width > max_batch_pixels
            if is_full or pending_bytes > _MAX_PENDING_BYTES:
                yield from self._detect_batch(pending.pop((height, width)), score_thr, flip)
        for batch in pending.values():
            yield from self._detect_batch(batch, score_thr, flip)

    @property
    def _is_tiled(self) -> bool:
        return getattr(self.model, "tiling", None) is not None

    def _load_image(self, image: ImageInput) -> DataInfo:
        if isinstance(image, np.ndarray):
            if image.dtype != np.uint8 and self.value_range:
                image = convert_to_uint8(image, self.value_range)
            if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
                raise InputError(
                    f"An image array has shape {image.shape} and dtype {image.dtype}; expected (H, W, 3) BGR of uint8."
                )
            return LoadImage(getattr(self._loader, "to_float32", False))({"img": image, "img_path": None})
        data_info = image if isinstance(image, dict) else {"img_path": str(Path(image))}
        try:
            return self._loader(data_info | {"value_range": self.value_range})
        except (OSError, AssertionError) as error:  # raised by MMCV's LoadImageFromFile
            raise InputError(f"{data_info['img_path']}: not a readable image: {error}") from error

    def _prepare_input(self, data_info: DataInfo, flip: bool) -> dict[str, Any]:
        if self._is_tiled:  # the model resizes each tile, so a view suffices where the pipeline would copy the image
            inputs = torch.from_numpy(np.require(data_info["img"], requirements=["C", "W"])).permute(2, 0, 1)
            return {"inputs": inputs, "data_samples": DetDataSample(metainfo={"flip_tiles": flip})}
        resized = self._resize(data_info)
        if flip:
            # `FixShapeResize` also pads on the right, and the padding must stay there.
            width = round(resized["ori_shape"][1] * resized.get("scale_factor", (1,))[0])
            image = resized["img"]
            resized = resized | {"img": np.hstack([image[:, :width][:, ::-1], image[:, width:]])}
        return self._pack(resized)

    @torch.no_grad()
    def _detect_batch(
        self, batch: list[_PendingImage], score_thr: float, flip: bool
    ) -> list[tuple[int, np.ndarray, Detections]]:
        samples = self.model.test_step(pseudo_collate([item.model_input for item in batch]))
        results = []
        for (index, pixels, _), sample in zip(batch, samples, strict=True):
            instances = sample.pred_instances.cpu()  # before the conversion to float64, which MPS does not have
            height, width = pixels.shape[:2]
            boxes = instances.bboxes.double().numpy().clip(0, [width, height] * 2)
            scores = instances.scores.double().numpy()
            if flip and not self._is_tiled:
                boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
            order = np.argsort(-scores, kind="stable")
            order = order[((scores >= score_thr) & (compute_areas(boxes) > 0))[order]][: self._proposal_count]
            labels = instances.labels.numpy()[order] if self._proposal_count is None else np.zeros_like(order)
            results.append((index, pixels, Detections(np.full(len(order), index), boxes[order], labels, scores[order])))
        return results
