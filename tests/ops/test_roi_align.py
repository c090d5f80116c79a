import pytest
import torch
import torch.nn.functional as F
import torchvision

from mmpu.ops.gather import FeatureTable, gather_neighbourhoods
from mmpu.ops.roi_align import RoIAlignOptions, pool_with_gather, pool_with_torchvision

SCALES = (1 / 4, 1 / 8)
KERNELS = [pool_with_gather, pool_with_torchvision]


def create_pyramid():
    return [torch.randn(2, 5, *size, requires_grad=True) for size in ((20, 27), (10, 14))]


def create_edge_case_rois(count=60):
    """Inside, across the edge and outside of the image; from empty to larger than it."""
    corners = torch.rand(count, 2) * 160 - 30
    sides = torch.rand(count, 2) ** 3 * 200
    sides[:4] = torch.tensor([[0, 0], [0, 9], [9, 0], [0.01, 0.01]])
    return torch.cat([torch.randint(2, (count, 1)), corners, corners + sides], 1)


def assert_same_values_and_gradients(actual, expected, features):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(expected)
    gradients = [torch.autograd.grad(result, features, weights) for result in (actual, expected)]
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize("roi_align", KERNELS)
@pytest.mark.parametrize("sampling_ratio", [0, 1, 2])
@pytest.mark.parametrize("aligned", [True, False])
@pytest.mark.parametrize(("size", "stride"), [((7, 7), 1), ((3, 5), 1), ((14, 7), 2)])
def test_pooling_equals_torchvision_on_each_level(roi_align, sampling_ratio, aligned, size, stride):
    features, rois = create_pyramid(), create_edge_case_rois()
    levels = torch.randint(2, (len(rois),))
    actual = roi_align(features, rois, levels, RoIAlignOptions(SCALES, size, sampling_ratio, aligned, stride))
    fine, coarse = (
        torchvision.ops.roi_align(level, rois, size, scale, sampling_ratio, aligned)
        for level, scale in zip(features, SCALES, strict=True)
    )
    expected = fine.where(levels[:, None, None, None] == 0, coarse)[..., ::stride, ::stride]
    assert_same_values_and_gradients(actual, expected, features)


@pytest.mark.parametrize("roi_align", KERNELS)
def test_bf16_features_are_read_at_fp32_coordinates(roi_align):
    features = torch.zeros(1, 1, 1, 1200)
    features[..., 1001] = 1
    rois = torch.tensor([[0, 1001.0, 0, 1002, 1]])
    assert roi_align([features.bfloat16()], rois, torch.tensor([0]), RoIAlignOptions((1.0,), (1, 1))).item() == 1


@pytest.mark.parametrize("roi_align", KERNELS)
def test_pooling_no_rois_stays_in_the_graph(roi_align):
    pooled = roi_align(create_pyramid(), torch.empty(0, 5), torch.empty(0).long(), RoIAlignOptions(SCALES, (7, 7)))
    assert pooled.shape == (0, 5, 7, 7)
    assert pooled.requires_grad


def test_neighbourhoods_equal_unfold():
    features = create_pyramid()
    locations = [(0, 0, 0), (1, 0, 26), (1, 0, 20 * 27 - 1), (0, 1, 15), (1, 1, 139), (1, 1, 139)]
    actual = gather_neighbourhoods(FeatureTable.from_feature_maps(features), *torch.tensor(locations).T)
    expected = [F.unfold(features[level], 3, padding=1)[image, :, position] for image, level, position in locations]
    assert_same_values_and_gradients(actual, torch.stack(expected).view(-1, 5, 3, 3), features)
