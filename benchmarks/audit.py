"""Score `mmpu audit` and `mmpu complete` against withheld boxes, and write the results into `docs/audit.md`.

    python benchmarks/audit.py ZOO_WORK_DIR/CONFIG/seed0 ... [--other-model WORK_DIR]

Each finished zoo run adds or replaces its cases. Detections are cached in the run's directory. The comparison with
cleanlab needs `pip install cleanlab`.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from audit_scores import (
    compute_detected_percentages,
    iter_cleanlab_rankings,
    score_bounds,
    score_precision,
    score_ranking,
    withhold_lowest_scoring,
)
from audit_tables import HELD_OUT, PAGE, RESULTS, TRAINING, Case, get_case_key, render_page
from mmdet.registry import DATASETS
from mmengine.registry import init_default_scope

from mmpu.annotations import AnnotationTable, Dropping, Report, compute_fingerprint
from mmpu.apis import load_config
from mmpu.audit.completed_dataset import DETECTIONS_DIRECTORY
from mmpu.audit.inference import detect_objects
from mmpu.audit.ranking import find_missing_labels
from mmpu.estimation.features import extract_features
from mmpu.inference import Detector
from mmpu.scoring import Detections
from mmpu.utils.environment import get_source_commit
from mmpu.utils.file_io import write_json

_MAX_HELD_OUT_IMAGES = 1250
_HELD_OUT_SEEDS = range(3)
_BIASED_RATE = 0.4


def _detect(work_dir: Path, table: AnnotationTable) -> Detections:
    rows = np.arange(table.num_images)
    return detect_objects(Detector(work_dir), table, rows, Report(), work_dir / DETECTIONS_DIRECTORY)


def _score_rankings(
    table: AnnotationTable, keep_mask: np.ndarray, given: AnnotationTable, detections: Detections
) -> Case:
    features = extract_features(given, detections)
    rankings = {
        "mmpu": score_ranking(table, keep_mask, find_missing_labels(given, detections).candidates),
        "detector's score": score_ranking(table, keep_mask, features.detections[~features.is_labelled]),
    }
    if find_spec("cleanlab"):
        sweep = [score_ranking(table, keep_mask, ranked) for ranked in iter_cleanlab_rankings(given, detections)]
        rankings["cleanlab default"] = sweep[-1]
        rankings["cleanlab best"] = {name: max(scores[name] for scores in sweep) for name in ("AP", "found")}
    return rankings


def _iter_cases(work_dir: Path, other_model: Path | None) -> Iterator[Case]:
    name = work_dir.parent.name
    _, recipe, method, labels_name = name.split("_")
    labels = json.loads((work_dir / "labels.json").read_bytes())
    dropping = Dropping(labels["rho"], labels["protocol"], labels["seed"], labels["keep_empty"])
    cfg = load_config(f"{name}.py")
    training = DATASETS.build(cfg.train_dataloader.dataset.dataset).table
    if compute_fingerprint(dropping.select(training).apply(training)) != labels["fingerprint"]:
        raise SystemExit(f"{work_dir} was trained on other labels than those of {name}.py.")
    dropping = replace(dropping, keep_empty=True)
    test = DATASETS.build(cfg.test_dataloader.dataset).table
    test = test.select_images(np.arange(0, test.num_images, test.num_images // _MAX_HELD_OUT_IMAGES + 1))

    for images, table in ((TRAINING, training), (HELD_OUT, test)):
        detections, selection = _detect(work_dir, table), dropping.select(table)
        keep_mask, given = selection.box_mask, selection.apply(table)
        keep_masks = {"as in training": [keep_mask]}
        if images == HELD_OUT:
            keep_masks = {
                description: [Dropping(0.5, protocol, seed).select(table).box_mask for seed in _HELD_OUT_SEEDS]
                for description, protocol in (("at random", "boxes"), ("by size", "small"))
            }
            if other_model:
                keep_masks["by confidence"] = [
                    withhold_lowest_scoring(table, _detect(other_model, table), _BIASED_RATE)
                ]
        case = {
            "recipe": recipe,
            "model": method,
            "data": labels_name.partition("-")[0],
            "protocol": dropping.protocol,
            "rho": round(100 * dropping.rho),
            "seed": dropping.seed,
            "images": images,
            "audit_commit": get_source_commit(),
            "num_images": table.num_images,
            "withheld": int((~keep_mask).sum()),
            "precision": score_precision(table, keep_mask, find_missing_labels(given, detections).candidates),
        }
        if dropping.protocol != "merged":  # there the rate is 0 where a class is labelled, and 1 elsewhere
            case["bounds"] = {
                description: score_bounds(table, masks, detections, images == HELD_OUT)
                for description, masks in keep_masks.items()
            }
        if case["withheld"]:
            case["rankings"] = _score_rankings(table, keep_mask, given, detections)
            case["detected"] = compute_detected_percentages(table, keep_mask, detections)
        yield case


def main() -> None:
    """Measure the given runs, and update the result file and the page."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work_dirs", type=Path, nargs="+", help="finished runs of `mmpu zoo run`")
    parser.add_argument("--other-model", type=Path, help="a run on the same data, whose confidence withholds labels")
    args = parser.parse_args()
    init_default_scope("mmdet")
    for work_dir in args.work_dirs:
        for case in _iter_cases(work_dir, args.other_model):
            cases = {get_case_key(item): item for item in [*json.loads(RESULTS.read_bytes())["cases"], case]}
            write_json(RESULTS, {"format_version": 1, "cases": [cases[key] for key in sorted(cases)]})
    PAGE.write_text(render_page(), encoding="utf-8")
    print(f"Wrote {RESULTS} and {PAGE}")


if __name__ == "__main__":
    main()
