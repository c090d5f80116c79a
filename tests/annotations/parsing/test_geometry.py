import numpy as np
import pytest

from mmpu.annotations.parsing.geometry import enclose_ellipse, enclose_points, enclose_rotated_box


def test_a_quarter_turn_is_clockwise_and_exact():
    assert enclose_rotated_box((16, 20, 48, 28), 90) == (28, 8, 36, 40)
    assert enclose_rotated_box((16, 20, 48, 28), 90, pivot=(16, 20)) == (8, 20, 16, 52)


@pytest.mark.parametrize("degrees", [0, 30, 90, 200, -45])
def test_the_box_of_an_ellipse_encloses_its_sampled_outline(degrees):
    angles = np.linspace(0, 2 * np.pi, 10_000)
    outline = (12 * np.cos(angles) + 5j * np.sin(angles)) * np.exp(1j * np.radians(degrees)) + (30 + 20j)
    expected = enclose_points(zip(outline.real, outline.imag, strict=True))
    assert enclose_ellipse(30, 20, 12, 5, degrees) == pytest.approx(expected, abs=1e-4)
