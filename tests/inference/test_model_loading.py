import os

import torch
from mmengine.config import Config

from mmpu.engine import PURunner
from mmpu.inference import Detector
from mmpu.utils.paths import find_config


class MalloptRecorder(list):
    def mallopt(self, *arguments):
        self.append(arguments)


def test_only_the_runner_configures_the_process(trained, monkeypatch, tmp_path):
    calls = MalloptRecorder()
    monkeypatch.setattr("ctypes.CDLL", lambda *_args, **_kwargs: calls)
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "2.36"))
    for name in [*os.environ]:
        if name.startswith("MALLOC_") or name.endswith("_CACHE_CAPACITY"):
            monkeypatch.delenv(name)
    expected = torch.load, dict(os.environ)
    Detector(trained, device="cpu")
    assert (torch.load, dict(os.environ)) == expected
    assert not calls

    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    cfg.update(work_dir=str(tmp_path), device="cpu")
    PURunner.from_cfg(cfg)
    assert calls


def test_pu_plus_in_the_config_of_an_mmdet_detector_is_ignored_for_inference(trained):
    cfg = Config.fromfile(find_config("quickstart_pn.py"))
    del cfg.model.tuned, cfg.model.precision
    cfg.model.update(type="TwoStageDetector", pu_plus=True)
    assert type(Detector(trained, cfg, device="cpu").model).__name__ == "TwoStageDetector"
