import pytest
from mmengine.config import Config


def test_a_users_config_inherits_from_the_zoo(tmp_path):
    (tmp_path / "user.py").write_text("_base_ = 'mmpu::quickstart/quickstart_pu.py'\nmodel = dict(tuned=False)")
    model = Config.fromfile(tmp_path / "user.py").model
    assert (model.rpn_head.type, model.tuned) == ("PURPNHead", False)


@pytest.mark.parametrize("value", ["/data", r"D:\data\VOCdevkit", "C:\\new\\1\\", r"\\server\share", 'it\'s "é"'])
def test_an_environment_variable_is_inserted_as_text(tmp_path, monkeypatch, value):
    source = """root = "{{$MMPU_DATA:data}}/voc"\nother = '{{$MMPU_DATA:data}}'\ncount = {{'$MMPU_UNSET:3'}}\n"""
    (tmp_path / "user.py").write_text(source)
    monkeypatch.setenv("MMPU_DATA", value)
    cfg = Config.fromfile(tmp_path / "user.py")
    assert cfg.to_dict() == {"root": f"{value}/voc", "other": value, "count": 3}
    assert cfg.env_variables == {"MMPU_DATA": value}
