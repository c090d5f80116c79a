import json
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/scale.md").read_text()


def test_the_tables_are_the_benchmarks():
    results = json.loads((ROOT / "benchmarks/results/scale.json").read_text())
    tables = runpy.run_path(str(ROOT / "benchmarks/scale_tables.py"))["format_tables"](results)
    assert [table in PAGE for table in tables] == [True] * 3


def test_the_tests_that_the_page_names_exist():
    named = re.findall(r"`([\w/]+/test_\w+\.py)`", PAGE)
    assert named and all((ROOT / "tests" / name).exists() for name in named)


def test_the_table_of_the_data_commands_is_the_benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    results = json.loads((ROOT / "benchmarks/results/scale_commands.json").read_text())
    table = runpy.run_path(str(ROOT / "benchmarks/scale_commands.py"))["format_results"](results)
    assert table in (ROOT / "docs/formats.md").read_text()
