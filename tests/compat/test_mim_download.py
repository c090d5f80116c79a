import click
import mim.cli  # noqa: F401
from mim.commands.download import cli as download_command
from mmengine.config import Config
from modelindex import load as load_model_index

from mmpu.compat import mim_download
from mmpu.utils.paths import get_configs_directory


def test_mim_writes_the_config_without_downloading_weights(tmp_path, monkeypatch):
    root = get_configs_directory().parent
    metadata = load_model_index(str(root / "configs/quickstart/metafile.yml"))
    download_globals = download_command.callback.__globals__
    monkeypatch.setitem(download_globals["get_model_info"].__globals__, "load_metadata", lambda *_, **__: metadata)
    monkeypatch.setitem(download_globals, "get_installed_path", lambda _: str(root))
    download_command(["mmpu", "--config", "quickstart_pu", "--dest", str(tmp_path)], standalone_mode=False)
    assert [path.name for path in tmp_path.iterdir()] == ["quickstart_pu.py"]
    assert Config.fromfile(tmp_path / "quickstart_pu.py").model.rpn_head.type == "PURPNHead"


def test_the_notice_is_printed_only_by_mim_download(capsys):
    mim_download.install()
    assert not capsys.readouterr().out
    with click.Context(download_command, info_name="download") as context:
        context.params["package"] = "mmpu"
        mim_download.install()
    assert "no trained weights" in capsys.readouterr().out
