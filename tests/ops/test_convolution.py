import pytest
import torch
import torch.nn.functional as F

from mmpu.ops.convolution import Geometry, run_convolution

GEOMETRIES = {
    "1x1": (1, Geometry()),
    "1x1 strided": (1, Geometry(stride=(2, 2))),
    "3x3": (3, Geometry(padding=(1, 1))),
    "3x3 uneven": (3, Geometry(stride=(2, 1), padding=(0, 1))),
    "3x3 dilated, grouped": (3, Geometry(padding=(2, 2), dilation=(2, 2), groups=2)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("side", [3, 12])
@pytest.mark.parametrize("name", GEOMETRIES)
def test_values_and_gradients_equal_torchs(name, side, fused, dtype):
    kernel, geometry = GEOMETRIES[name]

    def small_integers(*shape):
        """Their sums are exact, even in bf16."""
        return torch.randint(-1, 2, shape).float().requires_grad_()

    x, weight = small_integers(2, 4, side, side + 1), small_integers(16, 4 // geometry.groups, kernel, kernel)
    operands = [x, weight, small_integers(16)]
    expected = F.conv2d(*operands, *geometry)
    if fused:
        operands.append(small_integers(*expected.shape))
        expected = (expected + operands[3]).relu()
    cast = [operand.to(dtype) for operand in operands]
    result = run_convolution(*cast[:3], geometry, *cast[3:], relu=fused).float()
    assert torch.equal(result, expected)
    upstream = small_integers(*expected.shape)
    torch.testing.assert_close(*(torch.autograd.grad(y, operands, upstream) for y in (result, expected)))
