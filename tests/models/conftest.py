import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData


@pytest.fixture(autouse=True)
def _init_scope():
    init_default_scope("mmdet")


def _create_boxes(count, height, width):
    corners = torch.rand(count, 2) * torch.tensor([width, height]) / 2
    return torch.cat([corners, corners + 12 + torch.rand(count, 2) * height / 3], 1)


@pytest.fixture
def make_batch():
    """Images of unequal sizes, each with an ignore region and with as many boxes as asked."""

    def make(box_counts=(5, 0, 2)):
        torch.manual_seed(1)
        images, samples = [], []
        for count, shape in zip(box_counts, [(96, 128), (90, 70), (60, 120)], strict=False):
            images.append(torch.randint(256, (3, *shape), dtype=torch.uint8))
            sample = DetDataSample(metainfo=dict(img_shape=shape, ori_shape=shape, scale_factor=(0.5, 0.8)))
            sample.gt_instances = InstanceData(bboxes=_create_boxes(count, *shape), labels=torch.randint(3, (count,)))
            sample.ignored_instances = InstanceData(bboxes=_create_boxes(1, *shape), labels=torch.zeros(1).long())
            samples.append(sample)
        return {"inputs": images, "data_samples": samples}

    return make
