import functools
import math
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
import torch
from mmdet.apis import DetInferencer
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.config import Config
from mmengine.structures import InstanceData
from PIL import Image

from mmpu.datasets import GeneratedScenesDataset
from mmpu.errors import InputError
from mmpu.inference import Detector
from mmpu.inference.stored_config import read_stored_config
from mmpu.utils.paths import find_config


@pytest.fixture(scope="module")
def checkpoint(trained):
    return trained / "iter_6.pth"


@pytest.fixture(scope="module")
def detector(checkpoint):
    return Detector(checkpoint, precision="fp32")


@pytest.fixture(scope="module")
def scenes():
    dataset = GeneratedScenesDataset(num_images=3, seed=3)
    first, second, third = (dataset.get_data_info(index)["img"] for index in range(3))
    return [first, second[:60], third]


def copy_with_config(checkpoint, path, edit):
    """A copy of the checkpoint whose stored config is `edit(text)`."""
    saved = torch.load(checkpoint)
    saved["meta"]["cfg"] = saved["message_hub"]["runtime_info"]["cfg"] = edit(saved["meta"]["cfg"])
    torch.save(saved, path)
    return str(path)


def assert_same_detections(actual, expected, count=20):
    np.testing.assert_allclose(actual.scores[:count], expected.scores[:count], atol=1e-5)
    np.testing.assert_allclose(np.sort(actual.boxes[:count], 0), np.sort(expected.boxes[:count], 0), atol=0.01)


def test_a_result_does_not_depend_on_the_other_images(detector, scenes):
    together = detector(scenes)
    assert detector.classes == ("disc", "square", "triangle")
    for index, scene in enumerate(scenes):
        np.testing.assert_allclose(together.scores[together.images == index], detector(scene).scores, atol=1e-5)
    assert len(detector([])) == 0
    with pytest.raises(InputError, match="BGR"):
        detector(scenes[0][..., 0])


def test_a_work_dir_resolves_to_its_latest_checkpoint(trained, detector, scenes, tmp_path):
    assert_same_detections(Detector(trained, precision="fp32")(scenes[0]), detector(scenes[0]))
    with pytest.raises(InputError, match="holds no checkpoint"):
        Detector(tmp_path)


def test_rotated_and_16_bit_files_equal_the_upright_8_bit_image(checkpoint, detector, scenes, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(scenes[1][..., ::-1])).save(tmp_path / "rotated.png", exif=exif)
    assert_same_detections(detector(tmp_path / "rotated.png"), detector(scenes[1]))

    saved = torch.load(checkpoint)
    saved["meta"]["dataset_meta"]["value_range"] = (0, 255 * 100)
    torch.save(saved, tmp_path / "deep.pth")
    cv2.imwrite(str(tmp_path / "deep.png"), scenes[1].astype(np.uint16) * 100)
    assert_same_detections(
        Detector(tmp_path / "deep.pth", precision="fp32")(tmp_path / "deep.png"), detector(scenes[1])
    )


def test_an_mmdetection_checkpoint_gives_its_detections_without_its_backbone_file(scenes, tmp_path):
    cfg = Config.fromfile(find_config("quickstart_pn.py"), import_custom_modules=False)
    cfg.model = {key: value for key, value in cfg.model.items() if key not in ("tuned", "precision", "pu_plus")}
    cfg.model.type = "FasterRCNN"
    cfg.model.backbone.init_cfg = {"type": "Pretrained", "checkpoint": str(tmp_path / "absent.pth")}
    cfg.test_dataloader.dataset.pipeline[0] = {"type": "LoadImageFromFile", "backend_args": None}
    meta = {"cfg": cfg.pretty_text, "dataset_meta": {"classes": ("a", "b", "c"), "palette": "random"}}
    torch.save({"state_dict": MODELS.build(cfg.model).state_dict(), "meta": meta}, tmp_path / "upstream.pth")
    cv2.imwrite(str(tmp_path / "scene.png"), scenes[1])

    inferencer = DetInferencer(cfg, str(tmp_path / "upstream.pth"), show_progress=False)
    (expected,) = inferencer(str(tmp_path / "scene.png"))["predictions"]
    detector = Detector(tmp_path / "upstream.pth")
    assert detector.model.tuned
    np.testing.assert_allclose(detector(tmp_path / "scene.png").scores[:20], expected["scores"][:20], atol=1e-4)
    with pytest.raises(InputError, match=r"upstream\.pth: not a readable image"):
        detector(tmp_path / "upstream.pth")


@pytest.mark.filterwarnings("ignore:palette")
@pytest.mark.parametrize("load", [Detector, lambda path: DetInferencer(weights=path)])
def test_code_beside_the_model_is_not_run(checkpoint, tmp_path, monkeypatch, load):
    mark = tmp_path / "mark"
    (tmp_path / "planted.py").write_text(f"open({str(mark)!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    extra = (
        f"open({str(mark)!r}, 'w')\nx = open({str(mark)!r}, 'w')\ncustom_imports = dict(imports=['planted'])\n"
        "visualizer = dict(type='planted.Visualizer')\ndefault_scope = 'planted'\n"
    )
    load(copy_with_config(checkpoint, tmp_path / "odd.pth", lambda text: text + extra))
    assert not mark.exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("depth=18", "depth=int('18')", "holds code"),
        ("depth=18", "**dict(depth=18)", "cannot be used"),
        ("type='ResNet'", "type='pathlib.Path'", "model.backbone.type"),
        ("type='ResNet'", "type='torch.load'", "model.backbone.type"),
        ("type='nms'", "type='print(1) or nms'", "nms.type"),
        ("type='TunedFasterRCNN'", "type='KnowledgeDistillationSingleStageDetector'", "model.type"),
        ("type='AnchorGenerator'", "type='CameraMotionCompensation'", "anchor_generator.type"),
        ("depth=18", "depth=18, style='/some/file.py'", "path or code"),
        ("type='Resize'", "type='Albu'", "test pipeline"),
        ("type='LoadImage'", "type='LoadProposals'", "test pipeline"),
    ],
)
def test_a_stored_config_with_code_or_paths_is_refused(checkpoint, tmp_path, old, new, cause):
    path = copy_with_config(checkpoint, tmp_path / "odd.pth", lambda text: text.replace(old, new))
    for load in (Detector, lambda path: DetInferencer(weights=path)):
        with pytest.raises(InputError, match=cause):
            load(path)


def test_a_trusted_config_replaces_a_refused_one(checkpoint, detector, scenes, tmp_path):
    path = copy_with_config(checkpoint, tmp_path / "odd.pth", lambda _: "not Python")
    assert_same_detections(Detector(path, "quickstart_pu.py", precision="fp32")(scenes[0]), detector(scenes[0]))


def test_every_value_that_mmengine_writes_is_read_back():
    model = {"type": "FCOS", "ranges": ((-1, 64), (64, math.inf)), "by_stride": {8: [0.5, None], "a-b": True}}
    transforms = [{"type": "mmcv.transforms.LoadImageFromFile"}, {"type": "LoadAnnotations"}]
    text = Config({"model": model, "test_dataloader": {"dataset": {"dataset": {"pipeline": transforms}}}}).pretty_text
    cfg = read_stored_config({"meta": {"cfg": text}}, "a.pth")
    assert cfg.model == model
    assert [item.type for item in cfg.test_dataloader.dataset.pipeline] == ["LoadImageFromFile", "PackDetInputs"]


def test_a_downloaded_checkpoint_is_opened_with_weights_only(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    torch.save({"state_dict": functools.partial(print)}, tmp_path / "odd.pth")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(InputError, match="more than weights"):
            DetInferencer(weights=f"http://127.0.0.1:{server.server_port}/odd.pth")


def test_flipped_boxes_are_flipped_back_and_trained_with_flip_follows_the_pipeline(
    checkpoint, detector, scenes, tmp_path
):
    expected = detector(scenes[1][:, ::-1].copy())
    expected.boxes[:, [0, 2]] = 128 - expected.boxes[:, [2, 0]]
    assert_same_detections(detector(scenes[1], flip=True), expected)
    assert detector.trained_with_flip
    for edit in ("direction='vertical', type='RandomFlip'", "type='Pad'", "type=print()"):
        path = copy_with_config(
            checkpoint, tmp_path / "a.pth", lambda text, edit=edit: text.replace("type='RandomFlip'", edit)
        )
        assert not Detector(path).trained_with_flip


def test_a_flip_leaves_the_padding_of_a_resize_on_the_right(checkpoint, scenes):
    cfg = Config.fromstring(torch.load(checkpoint)["meta"]["cfg"], ".py")
    resize = dict(type="FixShapeResize", width=192, height=128, keep_ratio=True)
    cfg.test_dataloader.dataset.pipeline = [dict(type="LoadImage"), resize, dict(type="PackDetInputs")]
    detector = Detector(checkpoint, cfg, precision="fp32")
    expected = detector(scenes[0][:, ::-1].copy())
    expected.boxes[:, [0, 2]] = 128 - expected.boxes[:, [2, 0]]
    assert_same_detections(detector(scenes[0], flip=True), expected)


def test_a_checkpoint_may_store_one_metainfo_per_concatenated_dataset(checkpoint, detector, tmp_path):
    saved = torch.load(checkpoint)
    metainfo = saved["meta"]["dataset_meta"]
    saved["meta"]["dataset_meta"] = [metainfo, metainfo | {"palette": "random"}]
    torch.save(saved, tmp_path / "concatenated.pth")
    assert Detector(tmp_path / "concatenated.pth").classes == detector.classes


def test_proposals_have_one_class_and_the_requested_count(checkpoint, scenes):
    proposer = Detector(checkpoint, proposals=7)
    assert proposer.classes == ("object",)
    assert proposer(scenes[0]).labels.tolist() == [0] * 7


def test_a_precision_that_the_model_cannot_run_is_refused(checkpoint, tmp_path):
    path = copy_with_config(checkpoint, tmp_path / "a.pth", lambda text: text.replace("tuned=True", "tuned=False"))
    with pytest.raises(InputError, match=r"precision='bf16' is not supported.*expected 'fp32'"):
        Detector(path, precision="bf16")


def test_results_leave_the_device_before_they_become_float64(detector, scenes, monkeypatch):
    class DeviceTensor(torch.Tensor):
        """Has no float64, as on MPS."""

        def double(self):
            raise TypeError("float64 is not supported")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    expected = detector(scenes[0])
    columns = {"bboxes": expected.boxes, "scores": expected.scores, "labels": expected.labels}
    instances = InstanceData(**{key: torch.tensor(value).as_subclass(DeviceTensor) for key, value in columns.items()})
    monkeypatch.setattr(detector.model, "test_step", lambda _: [DetDataSample(pred_instances=instances)])
    assert_same_detections(detector(scenes[0]), expected)
