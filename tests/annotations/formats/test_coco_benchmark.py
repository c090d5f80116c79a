import json
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_the_documented_reading_speeds_are_the_stored_results():
    results = json.loads((ROOT / "benchmarks/results/read_coco.json").read_text())
    table = runpy.run_path(str(ROOT / "benchmarks/read_coco.py"))["format_markdown_table"](results)
    assert table in (ROOT / "docs/datasets.md").read_text()
