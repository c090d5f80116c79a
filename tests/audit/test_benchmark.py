import runpy
from pathlib import Path


def test_the_audit_page_has_the_benchmarks_tables():
    tables = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/audit_tables.py"))
    assert tables["render_page"]() == tables["PAGE"].read_text(encoding="utf-8")
