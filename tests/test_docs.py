import re
import runpy
from pathlib import Path

import pytest
from mmdet.registry import HOOKS, MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from mmpu.models.pu_plus.adapters import add_pu_plus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("configs/**/README.md")]


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_have_targets(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), anchor


def test_the_benchmark_tables_match_the_result_files():
    report = runpy.run_path(str(ROOT / "benchmarks/report.py"))
    for page in report["PAGES"]:
        assert "<!-- table: " in page.read_text()
        assert report["render_page"](page.read_text()) == page.read_text()


def load_first_example(page, directory):
    (directory / "example.py").write_text(re.search(r"```python\n(.+?)```", (ROOT / page).read_text(), re.S)[1])
    init_default_scope("mmdet")
    return Config.fromfile(directory / "example.py")


def test_the_config_that_adds_the_pu_loss_builds_a_tuned_detector(tmp_path):
    model = MODELS.build(load_first_example("docs/method.md", tmp_path).model)
    assert type(model.rpn_head).__name__ == "TunedPURPNHead"
    assert not model.stock_heads()


def test_the_config_that_adds_pu_plus_has_the_hook_and_a_supported_detector(tmp_path):
    cfg = load_first_example("docs/pu_plus.md", tmp_path)
    assert HOOKS.build(cfg.default_hooks.pu_plus).enabled
    add_pu_plus(model := MODELS.build(cfg.model))
    assert model.bbox_head.has_pu_plus_adapter
