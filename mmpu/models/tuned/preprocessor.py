"""A data preprocessor that builds a channels-last batch, with a fixed number of host-to-device copies."""

import functools
from collections.abc import Sequence

import torch
from mmdet.models import DetDataPreprocessor
from mmdet.models.utils import samplelist_boxtype2tensor
from mmdet.structures import SampleList
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmpu.models.tuned.registry import register_optimized_module
from mmpu.ops.transfer import copy_all_to_device, copy_to_device


def supports_preprocessor(module: DetDataPreprocessor) -> bool:
    """Return whether `TunedDataPreprocessor` implements the settings of `module`."""
    return module._enable_normalize and module.boxtype2tensor and not (module.pad_mask or module.pad_seg)


def _copy_element(element: BaseDataElement) -> BaseDataElement:
    """Return a copy of `element` and of its nested elements that shares their tensors."""
    duplicate = element.new()
    for name, value in element.items():
        if isinstance(value, BaseDataElement):
            setattr(duplicate, name, _copy_element(value))
    return duplicate


def _move_samples(samples: SampleList, device: torch.device) -> None:
    """Move the tensors of `samples` to `device` in place, with one copy per dtype."""
    fields, elements = [], list(samples)
    for element in elements:
        for name, value in list(element.items()):
            if isinstance(value, BaseDataElement):
                elements.append(value)
            elif isinstance(value, Tensor) and value.is_cpu and device.type != "cpu":
                fields.append((element, name, value))
            elif hasattr(value, "to"):
                setattr(element, name, value.to(device))
    for (element, name, _), tensor in zip(
        fields, copy_all_to_device([field[2] for field in fields], device), strict=True
    ):
        setattr(element, name, tensor)


@register_optimized_module(DetDataPreprocessor, supports_preprocessor)
class TunedDataPreprocessor(DetDataPreprocessor):
    """The optimised `DetDataPreprocessor`. With unsupported settings, a subclass runs the original `forward`."""

    def _normalize_on_host(self, images: Sequence[Tensor], size: tuple[int, ...]) -> Tensor:
        inputs = torch.full((len(images), *size, len(images[0])), float(self.pad_value)).permute(0, 3, 1, 2)
        for image, output in zip(images, inputs, strict=True):
            image = image.flip(0) if self._channel_conversion else image
            output[:, : image.size(1), : image.size(2)] = (image - self.mean).div_(self.std)
        return inputs

    def _normalize_on_device(self, images: Sequence[Tensor], size: tuple[int, ...]) -> Tensor:
        """Copy the unnormalised pixels to the device as one tensor, whose extra channel is 0 on the padding."""
        dtype = functools.reduce(torch.promote_types, (image.dtype for image in images))
        shape = (len(images), len(images[0]) + 1, *size)
        is_pinned = images[0].is_cpu and self.device.type == "cuda"
        staged = torch.zeros(shape, dtype=dtype, device=images[0].device, pin_memory=is_pinned)
        for image, output in zip(images, staged, strict=True):
            output[:-1, : image.size(1), : image.size(2)] = image
            output[-1, : image.size(1), : image.size(2)].fill_(1)
        staged = copy_to_device(staged, self.device)
        pixels = staged[:, :-1].flip(1) if self._channel_conversion else staged[:, :-1]
        inputs = pixels.to(torch.float32, memory_format=torch.channels_last, copy=True)
        return inputs.sub_(self.mean).div_(self.std).masked_fill_(staged[:, -1:] == 0, self.pad_value)

    def forward(self, data: dict, training: bool = False) -> dict:
        """Normalise, pad and stack `data["inputs"]`, and move them and `data["data_samples"]` to the device."""
        images, samples = data["inputs"], data.get("data_samples")
        if torch.is_tensor(images) or samples is None or not supports_preprocessor(self):
            return super().forward(data, training)
        samples = [_copy_element(sample) for sample in samples]  # the caller's samples must not be modified
        samplelist_boxtype2tensor(samples)
        pad_shapes = self._get_pad_shape(data)
        size = tuple(map(max, zip(*pad_shapes, strict=True)))
        for sample, pad_shape in zip(samples, pad_shapes, strict=True):
            sample.set_metainfo({"batch_input_shape": size, "pad_shape": pad_shape})
        if self.device.type == "cpu":
            inputs = self._normalize_on_host([image.cpu() for image in images], size)
        else:
            inputs = self._normalize_on_device(images, size)
        _move_samples(samples, self.device)
        for augment in self.batch_augments if training and self.batch_augments else ():
            inputs, samples = augment(inputs, samples)
        return {"inputs": inputs.contiguous(memory_format=torch.channels_last), "data_samples": samples}
