"""Writes `files_0_1_0.tar.xz`: one file of each stored format, and the outputs that `test_stored_files.py` expects.

It imports the modules of release 0.1.0 (commit 2e4858f), so run it with that commit on `PYTHONPATH`.
"""

import copy
import json
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config
from mmpu.annotations.holdout import training_splits
from mmpu.annotations.similarity_file import write_similarity
from mmpu.engine.finishing import finish_training
from PIL import Image, ImageDraw

import mmpu.modules
from mmpu.annotations import fingerprint
from mmpu.annotations.proposal_file import write_proposals
from mmpu.annotations.sources import open_data
from mmpu.cli import main
from mmpu.engine import pu_plus_hook
from mmpu.inference import Detector

ARCHIVE = Path(__file__).resolve().with_name("files_0_1_0.tar.xz")
COLOURS = {"red": (230, 30, 30), "blue": (30, 30, 230), "green": (30, 230, 30)}
# These shrink the generated config's model, and add the PU loss so that a checkpoint holds every kind of state.
CFG_OPTIONS = {
    "model.precision": "fp32",
    "model.pu_plus": {"_delete_": True, "probe": 0.98},
    "model.backbone.base_channels": 8,
    "model.backbone.num_stages": 2,
    "model.backbone.strides": [1, 2],
    "model.backbone.dilations": [1, 1],
    "model.backbone.out_indices": [1],
    "model.backbone.frozen_stages": -1,
    "model.backbone.norm_eval": False,
    "model.backbone.init_cfg": None,
    "model.neck.in_channels": [16],
    "model.neck.out_channels": 8,
    "model.rpn_head.type": "PURPNHead",
    "model.rpn_head.loss_cls.type": "PULoss",
    "model.rpn_head.in_channels": 8,
    "model.rpn_head.feat_channels": 8,
    "model.roi_head.bbox_roi_extractor.out_channels": 8,
    "model.roi_head.bbox_head.in_channels": 8,
    "model.roi_head.bbox_head.fc_out_channels": 16,
    # Every anchor and proposal is sampled, so that a step does not depend on the order of random draws.
    "model.train_cfg.rpn.sampler.num": 10_000,
    "model.train_cfg.rcnn.sampler.num": 1_000,
    "model.train_cfg.rpn_proposal.max_per_img": 20,
    "model.test_cfg.rpn.max_per_img": 20,
    "default_hooks.prior.type": "PriorEMAHook",
    "default_hooks.checkpoint.interval": 3,
    "default_hooks.checkpoint.save_begin": 195,
    "default_hooks.checkpoint.max_keep_ckpts": 3,
    "optim_wrapper.optimizer.lr": 0.02,
    "train_cfg.max_iters": 200,
    "train_dataloader.batch_size": 4,
    **{f"{role}_dataloader.dataset.data_root": "data" for role in ("train", "val", "test")},
}


def write_dataset(directory, class_names, image_count):
    random = np.random.default_rng(image_count)
    directory.mkdir()
    images, annotations = [], []
    for image_id in range(image_count):
        image = Image.new("RGB", (64, 64), (100 + image_id,) * 3)
        for left in (0, 32):
            label, x, y = random.integers([len(class_names), 8, 40]).tolist()
            ImageDraw.Draw(image).rectangle([left + x, y, left + x + 21, y + 21], COLOURS[class_names[label]])
            if random.random() < 0.75:
                box = [left + x, y, 22, 22]
                annotations.append({"id": len(annotations), "image_id": image_id, "category_id": label, "bbox": box})
        images.append({"id": image_id, "file_name": f"{directory.name}{image_id}.png", "width": 64, "height": 64})
        image.save(directory / images[-1]["file_name"])
    categories = [{"id": label, "name": name} for label, name in enumerate(class_names)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (directory / "annotations.json").write_text(json.dumps(content))


def run_command(command):
    assert main(command.split()) == 0


def train():
    run_command("init data --out init_config.py")
    cfg = Config.fromfile("init_config.py")
    cfg.merge_from_dict(copy.deepcopy(CFG_OPTIONS))
    cfg.dump("resolved_config.py")
    pu_plus_hook.LEAST_ACCURACY = 0  # so small a model must still store non-zero missing rates
    finish_training(cfg, Path("run"), fingerprint(training_splits(open_data("data"))["train"]))
    final_weights = torch.load("run/iter_200.pth")["state_dict"]
    Path("run/iter_200.pth").unlink()
    # A checkpoint from just before the rates are estimated, while weights are being averaged.
    shutil.move("run/iter_195.pth", "averaging.pth")
    run_command("test resolved_config.py run/iter_198.pth --work-dir tested")
    detections = Detector("run/iter_198.pth")("data/data0.png")
    return {
        "cfg_options": CFG_OPTIONS,
        "final_weights": {name: value.tolist() for name, value in final_weights.items() if "_head" in name},
        "detections": {name: getattr(detections, name)[:3].tolist() for name in ("boxes", "labels", "scores")},
    }


def write_other_files():
    run_command("predict run/iter_198.pth data/data0.png --out predicted --no-pictures --score-thr 0")
    run_command("audit data --checkpoint run/iter_198.pth --out audit --top 2")
    box = {"file_name": "data0.png", "bbox": [1.0, 2.0, 5.0, 6.0], "category": "blue", "score": 0.5}
    Path("decisions.json").write_text(json.dumps({"format_version": 1, "decisions": [box | {"decision": "accept"}]}))
    run_command("apply data decisions.json --out applied")
    write_dataset(Path("first"), ["red"], 2)
    write_dataset(Path("second"), ["green"], 3)
    for label_format in ("coco", "voc", "yolo"):
        run_command(f"merge first second --out merged_{label_format} --to {label_format}")
    write_similarity(Path("similarity.json"), ["red", "blue"], np.array([[1, 0.25], [0.25, 1]]))
    entry = {"bboxes": np.float32([[1, 2, 3, 4]]), "scores": np.float32([0.5]), "labels": np.int64([0])}
    write_proposals(Path("proposals.pkl"), {"data/data0.png": entry})
    shutil.copytree(Path(mmpu.__file__).parents[1] / "results", "results", ignore=lambda _, names: sorted(names)[1:])
    return {
        name: fingerprint(open_data(name).table) for name in ("applied", "merged_coco", "merged_voc", "merged_yolo")
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        write_dataset(Path("data"), ["red", "blue"], 60)
        expected = train() | {"fingerprints": write_other_files()}
        Path("expected.json").write_text(json.dumps(expected))
        for path in [*Path().glob("*/2*_*"), Path("first"), Path("second")]:  # logs and inputs
            shutil.rmtree(path, ignore_errors=True)
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            archive.add(".")
