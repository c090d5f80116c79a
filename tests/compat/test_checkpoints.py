import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import safetensors.torch
import torch
from mmdet.models import ResNet
from mmengine.logging import HistoryBuffer
from mmengine.model import PretrainedInit
from mmengine.registry import DefaultScope
from mmengine.runner import CheckpointLoader

from mmpu.errors import InputError


class Calls:
    def __init__(self, function, *args):
        self.call = (function, args)

    def __reduce__(self):
        return self.call


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A folder, and its address on a server of this test's own."""
    directory = tmp_path_factory.mktemp("served")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield directory, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["file", "url", "torchvision", "open-mmlab", "open-mmlab file", "mmcls"])
def publish(request, served, tmp_path, monkeypatch):
    """Saves a checkpoint and gives its name, by each of MMEngine's routes."""
    directory, address = served
    path, url = str(directory / "shared.pth"), f"{address}/shared.pth"
    for variable, value in {"TORCH_HOME": tmp_path, "MMENGINE_HOME": directory, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(variable, str(value))
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    for index in ("torchvision", "external", "mmcls"):
        monkeypatch.setattr(f"mmengine.runner.checkpoint.get_{index}_models", lambda: {"shared": url, "file": path})
    names = {"file": path, "url": url, "open-mmlab file": "open-mmlab://file"}

    def save(content, **options):
        torch.save(content, path, **options)
        return names.get(request.param, f"{request.param}://shared")

    return save


def test_an_mmengine_checkpoint_opens(publish):
    content = {"history": HistoryBuffer([1.0, 3.0], [1, 1]), "best": np.float64(0.5), "weight": torch.ones(2)}
    name = publish({"state_dict": {f"backbone.{key}": value for key, value in content.items()}})
    history, best, weight = CheckpointLoader.load_checkpoint(name)["state_dict"].values()
    history.update(5.0)
    assert (history.mean(), best, weight.sum()) == (3, 0.5, 2)


@pytest.mark.parametrize(
    "load",
    [
        CheckpointLoader.load_checkpoint,
        lambda name: PretrainedInit(name, prefix="backbone")(torch.nn.Identity()),
        lambda name: ResNet(18, base_channels=1, init_cfg={"type": "Pretrained", "checkpoint": name}).init_weights(),
    ],
    ids=["load_from", "prefix", "init_cfg"],
)
def test_a_checkpoint_runs_no_code(publish, tmp_path, load):
    with pytest.raises(InputError, match="more than weights"):
        load(publish({"meta": Calls(os.mkdir, str(tmp_path / "made"))}))
    assert not (tmp_path / "made").exists()
    assert "TORCH_FORCE_WEIGHTS_ONLY_LOAD" not in os.environ


def test_importing_mmpu_is_enough_to_keep_the_inferencer_from_running_a_stored_config(tmp_path):
    torch.save({"meta": {"cfg": "open('ran', 'w')"}}, tmp_path / "shared.pth")
    program = "import mmpu; from mmdet.apis import DetInferencer; DetInferencer(weights='shared.pth')"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "cannot be used safely: it has no model" in ended.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("value", [Calls(getattr, HistoryBuffer, "__init__"), np.array([None])])
def test_mmengine_checkpoint_types_are_allowed_no_further_than_they_need(tmp_path, value):
    torch.save({"meta": value}, tmp_path / "bad.pth")
    with pytest.raises(InputError, match=r"bad\.pth is damaged, or holds more"):
        CheckpointLoader.load_checkpoint(str(tmp_path / "bad.pth"))


def test_the_file_format_of_older_releases_of_torch_opens(publish):
    name = publish(
        {"state_dict": {"backbone.weight": torch.nn.Parameter(torch.ones(2))}}, _use_new_zipfile_serialization=False
    )
    assert [weight.sum() for weight in CheckpointLoader.load_checkpoint(name)["state_dict"].values()] == [2]


def test_an_old_file_keeps_its_types_views_and_shared_weights(tmp_path):
    original = torch.randn(300, 4)
    content = {f"layer{index}": torch.randn(index) for index in range(200)}  # the memo outgrows one byte
    content |= {str(dtype): original.to(dtype) for dtype in (torch.float16, torch.float64, torch.int64, torch.bool)}
    content |= {"whole": original, "view": original.T[1:, ::2], "scalar": torch.tensor(7)}
    torch.save(content, path := tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    loaded = CheckpointLoader.load_checkpoint(str(path))
    torch.testing.assert_close(loaded, content, rtol=0, atol=0)
    assert loaded["view"].untyped_storage().data_ptr() == loaded["whole"].untyped_storage().data_ptr()


def test_an_old_file_runs_no_code(publish, tmp_path):
    name = publish({"meta": Calls(os.mkdir, str(tmp_path / "made"))}, _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="more than weights"):
        CheckpointLoader.load_checkpoint(name)
    assert not (tmp_path / "made").exists()


def test_an_old_file_is_refused_wherever_it_is_cut(tmp_path):
    torch.save({"weight": torch.ones(5)}, path := tmp_path / "cut.pth", _use_new_zipfile_serialization=False)
    original = path.read_bytes()
    for length in range(len(original)):
        path.write_bytes(original[:length])
        with pytest.raises(InputError, match=r"cut\.pth is damaged"):
            CheckpointLoader.load_checkpoint(str(path))


def test_arrays_survive_being_loaded_and_saved_again(tmp_path):
    content = expected = {"relations": np.eye(3, dtype=np.float32)[:2], "none": np.empty(0)}
    for _ in range(2):
        torch.save(content, tmp_path / "stock.pth")
        content = CheckpointLoader.load_checkpoint(str(tmp_path / "stock.pth"))
        np.testing.assert_equal(content, expected)


def test_an_address_with_no_checkpoint_is_named(served, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(InputError, match=r"Cannot download .*/absent\.pth.* 404"):
        CheckpointLoader.load_checkpoint(f"{served[1]}/absent.pth")


def test_a_safetensors_file_opens_unless_it_is_cut(tmp_path):
    safetensors.torch.save_file({"weight": torch.ones(3)}, path := tmp_path / "model.safetensors")
    assert CheckpointLoader.load_checkpoint(str(path))["state_dict"]["weight"].sum() == 3
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="is damaged"):
        CheckpointLoader.load_checkpoint(str(path))


@pytest.mark.parametrize("length", [0, 10, 600])
def test_a_cut_checkpoint_is_named(tmp_path, length):
    path = tmp_path / "cut.pth"
    torch.save({"weight": torch.ones(1000)}, path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"cut\.pth is damaged"):
        CheckpointLoader.load_checkpoint(str(path))


@pytest.mark.parametrize(("suffix", "revision"), [("", None), ("@v2", "v2")])
def test_hub_weights_are_downloaded_at_the_requested_revision(tmp_path, monkeypatch, suffix, revision):
    safetensors.torch.save_file({"conv1.weight": torch.ones(3)}, tmp_path / "weights")
    files = {("a/b", "model.safetensors", revision): tmp_path / "weights"}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name, revision: files[*name, revision])
    assert CheckpointLoader.load_checkpoint(f"hf://a/b{suffix}")["state_dict"]["conv1.weight"].sum() == 3


def test_cached_hub_weights_are_selected_by_revision_without_a_download(tmp_path, monkeypatch):
    repository, commits = tmp_path / "models--a--b", {"1" * 40: 1.0, "2" * 40: 2.0}
    for commit, value in commits.items():
        (snapshot := repository / "snapshots" / commit).mkdir(parents=True)
        safetensors.torch.save_file({"weight": torch.tensor(value)}, snapshot / "model.safetensors")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("2" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert CheckpointLoader.load_checkpoint(f"hf://a/b@{'1' * 40}")["state_dict"]["weight"] == 1
    assert CheckpointLoader.load_checkpoint("hf://a/b")["state_dict"]["weight"] == 2


def test_concurrent_loads_leave_torch_and_the_environment_unchanged(tmp_path):
    torch.save({"arrays": [np.arange(3) for _ in range(300)]}, path := tmp_path / "arrays.pth")

    def get_state():
        return torch.load, dict(os.environ), set(torch.serialization.get_safe_globals())

    with torch.serialization.safe_globals([HistoryBuffer]), ThreadPoolExecutor(4) as pool:  # as a host program might
        expected = get_state()
        for checkpoint in pool.map(CheckpointLoader.load_checkpoint, [str(path)] * 24):
            assert checkpoint["arrays"][-1].tolist() == [0, 1, 2]
            assert torch.load is expected[0]
        assert get_state() == expected


def test_another_librarys_scope_keeps_the_original_loader(tmp_path, monkeypatch):
    torch.save({"meta": Fraction(1, 3)}, path := tmp_path / "other.pth")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    with DefaultScope.overwrite_default_scope("another_library"), pytest.warns(UserWarning, match="weights_only"):
        assert CheckpointLoader.load_checkpoint(str(path)) == {"meta": Fraction(1, 3)}
    with pytest.raises(InputError, match="more than weights"):
        CheckpointLoader.load_checkpoint(str(path))
