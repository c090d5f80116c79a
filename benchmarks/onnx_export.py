"""The exported model under onnxruntime, against `Detector` in fp32, on real images at two sizes.

`python benchmarks/onnx_export.py NAME CHECKPOINT IMAGE_DIRECTORY --python INTERPRETER` runs the program of
docs/deployment.md in INTERPRETER, which needs only onnxruntime and OpenCV. Each image is used whole, and cropped to
two thirds of its height.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmpu.apis.export import export_onnx
from mmpu.inference import Detector
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.matching import find_closest_ground_truth
from mmpu.utils.environment import get_processor_name, get_source_commit
from mmpu.utils.file_io import write_json

PAGE = Path(__file__).parents[1] / "docs/deployment.md"
_MATCH_IOU = 0.99
_DRIVER = """
import platform, sys
results = [[column.tolist() for column in detect_objects(path)] for path in sys.argv[1:]]
print(json.dumps({"python": platform.python_version(), "onnxruntime": onnxruntime.__version__, "results": results}))
"""


def run_onnxruntime(interpreter: str, directory: Path, paths: list[Path]) -> tuple[Detections, dict[str, str]]:
    """Return the detections of `directory/model.onnx` in `paths`, and the versions that computed them."""
    blocks = re.findall(r"```python\n(.+?)```", PAGE.read_text(encoding="utf-8"), re.S)
    command = [interpreter, "-I", "-c", blocks[-1] + _DRIVER, *map(str, paths)]
    output = json.loads(subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, check=True).stdout)
    per_image = [
        Detections([0] * len(scores), boxes, labels, scores) for boxes, scores, labels in output.pop("results")
    ]
    return Detections.from_images(per_image), output


def compare_detections(actual: Detections, expected: Detections) -> dict[str, Any]:
    """Return the number of `expected` rows that a row of `actual` matches, and the largest errors among those."""
    rows, ious = find_closest_ground_truth(GroundTruth(expected.images, expected.boxes, expected.labels), actual)
    is_match = ious >= _MATCH_IOU
    matches, counterparts = actual[is_match], expected[rows[is_match]]
    unmatched_scores = [*actual.scores[~is_match], *np.delete(expected.scores, rows[is_match])]
    return {
        "detector_boxes": len(expected),
        "onnx_boxes": len(actual),
        "matched_boxes": len(np.unique(rows[is_match])),
        "max_box_error": float(abs(matches.boxes - counterparts.boxes).max()),
        "max_score_error": float(abs(matches.scores - counterparts.scores).max()),
        "max_score": float(expected.scores.max()),
        "max_unmatched_score": float(max(unmatched_scores)) if unmatched_scores else None,
    }


def format_table(results: dict[str, Any]) -> str:
    """Return the Markdown table of docs/deployment.md."""
    rows = [["Model", "Image", "`Detector`'s boxes", "Matched", "Largest box error, px", "Largest score error"]]
    rows.append(["---"] * len(rows[0]))
    for name, model in results["models"].items():
        for row in model["sizes"]:
            counts = [f"{row[key]:,}" for key in ("detector_boxes", "matched_boxes")]
            rows.append([name, row["size"], *counts, f"{row['max_box_error']:.4f}", f"{row['max_score_error']:.6f}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    """Export one checkpoint, compare it, and add the outcome to the result file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the row's name in the result file")
    parser.add_argument("checkpoint")
    parser.add_argument("image_directory", type=Path, help="its first JPEG files are used")
    parser.add_argument("--python", required=True, help="an interpreter with onnxruntime and OpenCV")
    parser.add_argument("--images", type=int, default=50)
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results/onnx_export.json")
    args = parser.parse_args()

    detector = Detector(args.checkpoint, device="cpu", precision="fp32")
    images: list[Any] = [cv2.imread(str(path)) for path in sorted(args.image_directory.glob("*.jpg"))[: args.images]]
    sizes = []
    with tempfile.TemporaryDirectory() as directory:
        model_bytes = export_onnx(args.checkpoint, Path(directory, "model.onnx")).path.stat().st_size
        paths = [Path(directory, f"{index}.png") for index in range(len(images))]
        for variants in (images, [image[: 2 * len(image) // 3] for image in images]):
            for path, image in zip(paths, variants, strict=True):
                cv2.imwrite(str(path), image)
            actual, versions = run_onnxruntime(args.python, Path(directory), paths)
            size = ", ".join(sorted({f"{image.shape[1]}x{image.shape[0]}" for image in variants}))
            sizes.append({"size": size, **compare_detections(actual, detector(paths))})
    results: dict[str, Any] = {"format_version": 1, "models": {}}
    if args.results.exists():
        results = json.loads(args.results.read_bytes())
    results["models"][args.name] = {
        "checkpoint": Path(args.checkpoint).name,
        "images": len(images),
        "model_mb": round(model_bytes / 1e6),
        **versions,
        "device": get_processor_name(),
        "commit": get_source_commit(),
        "sizes": sizes,
    }
    write_json(args.results, results, indent=1)
    print(format_table(results))


if __name__ == "__main__":
    main()
