import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

from mmpu.annotations import CROWD, AnnotationTable
from mmpu.annotations.sources import open_data
from mmpu.apis import select_prototypes
from mmpu.inference.token_similarity import compute_token_similarity, pool_tokens, select_example_boxes


def test_pooling_equals_the_mean_over_the_pixels_of_the_box():
    tokens, pixel_boxes = torch.randn(3, 5, 4), [(0, 0, 50, 30), (7, 3, 31, 18), (41, 22, 43, 23)]
    pixels = tokens.repeat_interleave(10, 0).repeat_interleave(10, 1)
    expected = torch.stack([pixels[y1:y2, x1:x2].mean((0, 1)) for x1, y1, x2, y2 in pixel_boxes])
    actual = pool_tokens(tokens, torch.tensor(pixel_boxes) / torch.tensor([50, 30, 50, 30]))
    assert actual.numpy() == pytest.approx(F.normalize(expected).numpy(), abs=1e-4)


def test_examples_are_limited_per_class_and_are_not_ignore_boxes():
    labels, flags = [0] * 9 + [1] * 3, [0] * 11 + [CROWD]
    table = AnnotationTable.from_rows(
        classes=("a", "b"),
        image_ids=[0],
        files=["0.jpg"],
        sizes=[(9, 9)],
        box_images=[0] * 12,
        boxes=[(0, 0, 9, 9)] * 12,
        labels=labels,
        flags=flags,
    )
    examples = select_example_boxes(table, 4)
    assert (table.labels[examples[:4]].tolist(), examples[4:].tolist()) == ([0] * 4, [9, 10])


class ColourExtractor(torch.nn.Module):
    """Stands in for the ViT: a token is the mean colour of its patch."""

    out_channels = 3

    def init_weights(self):
        pass

    def forward(self, images):
        return [F.avg_pool2d(image.float(), 16).permute(1, 2, 0) for image in images]


def test_classes_that_look_alike_are_clustered(tmp_path, monkeypatch):
    colours = {"red": (250, 0, 0), "blue": (0, 0, 250), "orange": (250, 90, 0), "azure": (0, 90, 250)}
    for directory in ("images", "labels"):
        (tmp_path / directory).mkdir()
    (tmp_path / "classes.txt").write_text("\n".join(colours))
    for index, label in enumerate([0, 0, 0, 1, 1, 2, 3]):
        pixels = np.full((40, 80, 3), (index, 250, 0), np.uint8)
        pixels[:, :20] = [*colours.values()][label]
        Image.fromarray(pixels).save(tmp_path / f"images/{index}.png")
        (tmp_path / f"labels/{index}.txt").write_text(f"{label} 0.125 0.5 0.25 1\n")
    monkeypatch.setattr("mmpu.inference.token_similarity.TokenExtractor", ColourExtractor)
    similarity = tmp_path / "similarity.json"
    expected = [["red", "orange"], ["blue", "azure"]]
    assert select_prototypes(tmp_path, 2, tokens=True, similarity=similarity, device="cpu").clusters == expected
    assert select_prototypes(tmp_path, 2, similarity=similarity).clusters == expected


def test_16_bit_images_share_one_value_range(tmp_path, monkeypatch):
    peaks = []

    class RecordingExtractor(ColourExtractor):
        def forward(self, images):
            peaks.append(int(images[0].max()))
            return super().forward(images)

    for label, value in enumerate([1023, 4095]):
        cv2.imwrite(str(tmp_path / f"{label}.png"), np.full((32, 32), value, np.uint16))
        (tmp_path / f"{label}.txt").write_text(f"{label} 0.5 0.5 0.5 0.5\n")
    monkeypatch.setattr("mmpu.inference.token_similarity.TokenExtractor", RecordingExtractor)
    compute_token_similarity(open_data(tmp_path).table, "cpu")
    assert peaks == [64, 255]
