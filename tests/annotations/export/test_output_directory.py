import signal

import pytest

from mmpu.annotations.export.output_directory import create_output_directory
from mmpu.annotations.sources import open_data
from mmpu.apis import convert_dataset
from mmpu.cli.convert import OUTPUT_FORMATS

from ..exports import build_coco
from ..output_helpers import read_files, run_command
from ..samples import write_files


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path, capsys):
    content = build_coco("t.jpg") | {"categories": [{"id": 2, "name": "bell\a"}]}
    write_files(tmp_path, {"in/a.json": content, "in/t.jpg": None, "full/mine.txt": "mine"})
    before = read_files(tmp_path)
    for out, message in [("full", "already exists"), ("in/voc", "lies inside"), ("out", "control character")]:
        assert run_command("convert", tmp_path / "in", tmp_path / out, "--to", "voc") == 2
        assert message in capsys.readouterr().err
    assert read_files(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["full", "in"]


def test_a_terminated_command_leaves_nothing(tmp_path):
    with pytest.raises(SystemExit) as exit_info, create_output_directory(tmp_path / "out", "convert") as directory:
        (directory / "a.txt").touch()
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL  # or else the next line would end pytest
        signal.raise_signal(signal.SIGTERM)
    assert (exit_info.value.code, list(tmp_path.iterdir())) == (143, [])
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_next_run_removes_an_abandoned_directory_but_not_an_active_one(tmp_path):
    write_files(tmp_path, {".out.x1.partial/lock": "", ".out.x1.partial/output/a.txt": ""})
    with create_output_directory(tmp_path / "out", "convert") as active:
        with pytest.raises(KeyboardInterrupt), create_output_directory(tmp_path / "out", "convert"):
            raise KeyboardInterrupt
        assert list(tmp_path.iterdir()) == [active.parent]
    assert list(read_files(tmp_path)) == ["out/mmpu_output.json"]


@pytest.mark.parametrize("output_format", OUTPUT_FORMATS)
def test_an_output_beside_the_annotation_file_is_not_read_as_data(tmp_path, output_format):
    write_files(tmp_path, {"a.json": build_coco("t.jpg"), "t.jpg": None})
    convert_dataset(tmp_path / "a.json", tmp_path / "clean", to=output_format)
    assert open_data(tmp_path).table.files.tolist() == ["t.jpg"]
