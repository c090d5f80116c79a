import pytest

from mmpu.errors import InputError
from mmpu.utils import environment
from mmpu.utils.config_hash import hash_settings
from mmpu.utils.file_io import write_atomically
from mmpu.utils.paths import find_config, get_configs_directory


def test_mims_copy_of_a_config_does_not_hide_the_source(tmp_path):
    copy, user_config = tmp_path / "mmpu/.mim/configs/quickstart/quickstart_pu.py", tmp_path / "quickstart_pu.py"
    copy.parent.mkdir(parents=True)
    copy.touch()
    user_config.touch()
    assert find_config(copy) == get_configs_directory() / "quickstart/quickstart_pu.py"
    assert find_config(user_config) == user_config


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "result").write_text("old")
    with pytest.raises(OSError, match="full"), write_atomically(tmp_path / "result") as partial:
        partial.write_text("half")
        raise OSError("the disk is full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "name", ["/no/such/dir/quickstart_pu.py", "experiments/quickstart_pu.py", "./quickstart_pu.py"]
)
def test_a_missing_path_does_not_fall_back_to_the_zoo(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="There is no config"):
        find_config(name)
    assert find_config("quickstart_pu") == find_config("quickstart_pu.py")


def test_a_clone_without_git_has_no_commit(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.setattr(environment, "find_source_checkout", lambda: tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert environment.get_source_commit() is None


def test_the_settings_hash_depends_on_values_but_not_on_key_order():
    assert hash_settings([{"a": 1, "b": 2}]) == hash_settings([{"b": 2, "a": 1}]) != hash_settings([{"a": 2, "b": 1}])
