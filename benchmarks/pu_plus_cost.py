"""Time a pu-plus step against an ordinary one, for MMDetection's own config of each supported detector.

One model alternates between the same batch with and without missing probabilities, from the same random seed.
"""

import argparse
import json
import platform
import time
from pathlib import Path
from statistics import median

import mmpu.compat  # noqa: F401  # MMDetection imports the ops that it supplies

# isort: split
import numpy as np
import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmdet.structures.mask import BitmapMasks
from mmengine.config import Config
from mmengine.optim import OptimWrapper
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData
from workloads import MMDET_CONFIGS

from mmpu.models.pu_plus.adapters import add_pu_plus
from mmpu.models.tuned.allocator import configure_allocator
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json

DETECTORS = {
    "Faster R-CNN": "faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py",
    "Mask R-CNN": "mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py",
    "Cascade R-CNN": "cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco.py",
    "RetinaNet": "retinanet/retinanet_r50_fpn_1x_coco.py",
    "ATSS": "atss/atss_r50_fpn_1x_coco.py",
    "FCOS": "fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py",
    "GFL": "gfl/gfl_r50_fpn_1x_coco.py",
    "RTMDet": "rtmdet/rtmdet_s_8xb32-300e_coco.py",
    "YOLOX": "yolox/yolox_s_8xb8-300e_coco.py",
    "DINO": "dino/dino-4scale_r50_8xb2-12e_coco.py",
}
_IMAGE_SHAPE, _BOX_COUNT, _CLASS_COUNT, _MIN_ROUNDS = (192, 256), 10, 80, 3


def create_batch(with_masks: bool, missing_rate: float | None) -> dict:
    """Return one random image with `_BOX_COUNT` boxes, and with missing probabilities unless `missing_rate` is None."""
    torch.manual_seed(0)
    corners = torch.rand(_BOX_COUNT, 2) * 110
    boxes = torch.cat([corners, corners + 16 + torch.rand(_BOX_COUNT, 2) * 64], 1)
    sample = DetDataSample(metainfo={"img_shape": _IMAGE_SHAPE})
    sample.gt_instances = InstanceData(bboxes=boxes, labels=torch.randint(_CLASS_COUNT, (_BOX_COUNT,)))
    if with_masks:
        sample.gt_instances.masks = BitmapMasks(np.ones((_BOX_COUNT, *_IMAGE_SHAPE), np.uint8), *_IMAGE_SHAPE)
    if missing_rate is not None:
        sample.set_metainfo({MISSING_PROBABILITIES_KEY: np.full(_CLASS_COUNT, missing_rate)})
    return {"inputs": [torch.randint(256, (3, *_IMAGE_SHAPE), dtype=torch.uint8)], "data_samples": [sample]}


def time_detector(config: str, min_seconds: float) -> dict[str, float]:
    """Return the median processor time of both kinds of step, and the median of their ratio in each round."""
    settings = Config.fromfile(MMDET_CONFIGS / config).model
    settings.data_preprocessor.batch_augments = None
    torch.manual_seed(0)
    model = MODELS.build(settings).train()
    if hasattr(model, "level_embed"):  # uninitialised memory until `init_weights`
        torch.nn.init.normal_(model.level_embed)
    add_pu_plus(model)
    wrapper = OptimWrapper(torch.optim.SGD(model.parameters(), lr=0))

    def time_step(missing_rate: float | None) -> float:
        batch = create_batch(getattr(model, "with_mask", False), missing_rate)
        start = time.process_time()
        model.train_step(batch, wrapper)
        return time.process_time() - start

    time_step(0.5)
    rounds: list[tuple[float, float]] = []
    while len(rounds) < _MIN_ROUNDS or sum(map(sum, rounds)) < min_seconds:
        rounds.append((time_step(None), time_step(0.5)))
    ordinary_times, pu_plus_times = zip(*rounds, strict=True)
    return {
        "ordinary_seconds": round(median(ordinary_times), 4),
        "pu_plus_seconds": round(median(pu_plus_times), 4),
        "rounds": len(rounds),
        "ratio": round(median(pu_plus / ordinary for ordinary, pu_plus in rounds), 3),
    }


def main() -> None:
    """Time the selected detectors, and update their rows in the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detectors", nargs="*", default=list(DETECTORS), metavar="NAME")
    parser.add_argument("--json", type=Path, default=Path(__file__).parent / "results/pu_plus_cost.json")
    parser.add_argument("--seconds", type=float, default=15, help="minimum measuring time per detector")
    args = parser.parse_args()
    torch.set_num_threads(1)  # idle threads spin, which would count as processor time
    configure_allocator()
    init_default_scope("mmdet")
    machine = {"device": get_processor_name(), "torch": str(torch.__version__), "python": platform.python_version()}
    rows = json.loads(args.json.read_text()).get("detectors", {}) if args.json.exists() else {}
    for name in args.detectors:
        timing = time_detector(DETECTORS[name], args.seconds)
        rows[name] = {"config": DETECTORS[name], **timing, "commit": get_source_commit(), "machine": machine}
        print(f"{name}: a pu-plus step takes {timing['ratio']:.3f} of an ordinary step's time", flush=True)
        write_json(args.json, {"format_version": 1, "detectors": rows})


if __name__ == "__main__":
    main()
