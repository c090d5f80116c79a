"""The processor time of the base detector beside the lite detector's: `python benchmarks/base_cost.py`.

Both use random weights and the same generated 320 x 240 images with three boxes, on one thread. A training step has the
mean scale of the recipes' random rescaling, and no data loading. The two detectors alternate, and times are medians.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine import Config, init_default_scope
from mmengine.optim import OptimWrapper
from mmengine.structures import InstanceData

import mmpu.modules  # noqa: F401
from mmpu.models.tuned.allocator import configure_allocator
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json
from mmpu.utils.paths import find_config

_SHAPE, _BATCH_SIZE, _MEAN_RATIO = (240, 320), 8, 0.75


def create_batch(images: list[torch.Tensor]) -> dict[str, Any]:
    """Return a batch of `images`, each with the same three boxes."""
    boxes = torch.tensor([[10.0, 10, 120, 150], [140, 40, 300, 220], [60, 160, 110, 230]])
    samples = []
    for _ in images:
        sample = DetDataSample(metainfo={"img_shape": _SHAPE, "ori_shape": _SHAPE, "scale_factor": (1.0, 1.0)})
        sample.gt_instances = InstanceData(bboxes=boxes, labels=torch.arange(3))
        sample.ignored_instances = sample.gt_instances[:0]
        samples.append(sample)
    return {"inputs": images, "data_samples": samples}


def create_images(count: int) -> list[torch.Tensor]:
    """Return `count` new random images."""
    return [torch.randint(256, (3, *_SHAPE), dtype=torch.uint8) for _ in range(count)]


def build_detector(recipe: str) -> Any:
    """Build a recipe's model with a fixed training scale."""
    cfg = Config.fromfile(find_config(f"{recipe}_voc")).model
    cfg.data_preprocessor.batch_augments[0].ratio_range = (_MEAN_RATIO, _MEAN_RATIO)
    return MODELS.build(cfg)


def measure_detectors(round_count: int) -> dict[str, dict[str, float]]:
    """Return, by recipe, the seconds of a step whose tokens are cached and of predicting one new image."""
    models, images = {recipe: build_detector(recipe) for recipe in ("lite", "base")}, create_images(_BATCH_SIZE)
    optimizers = {
        recipe: OptimWrapper(torch.optim.AdamW(model.parameters(), lr=0.0, fused=True))
        for recipe, model in models.items()
    }
    models["base"].backbone.extractor.writes_cache = True
    seconds: dict[str, dict[str, list[float]]] = {recipe: defaultdict(list) for recipe in models}
    for index in range(round_count + 1):  # round 0 warms up, and fills the token cache
        for recipe, model in models.items():
            torch.manual_seed(index)
            start = time.process_time()
            model.train().train_step(create_batch(images), optimizers[recipe])
            seconds[recipe]["step"].append(time.process_time() - start)
    models["base"].backbone.extractor.writes_cache = False
    with torch.no_grad():
        for model in models.values():
            model.eval()
        for _ in range(round_count + 1):
            for recipe, model in models.items():
                batch, start = create_batch(create_images(1)), time.process_time()
                model.test_step(batch)
                seconds[recipe]["prediction"].append(time.process_time() - start)
    return {
        recipe: {name: round(statistics.median(values[1:]), 3) for name, values in timings.items()}
        for recipe, timings in seconds.items()
    }


def main() -> None:
    """Run the benchmark and write its result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/base_cost.json")
    args = parser.parse_args()
    init_default_scope("mmdet")
    configure_allocator()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["MMPU_CACHE"] = directory
        seconds = measure_detectors(args.rounds)
    environment = {"commit": get_source_commit(), "device": get_processor_name(), "torch": str(torch.__version__)}
    write_json(args.results, {"format_version": 1, **environment, "cpu_seconds": seconds})
    print(seconds)


if __name__ == "__main__":
    main()
