import re
import shutil

import pytest

from mmpu.errors import InputError
from mmpu.utils.paths import get_configs_directory
from mmpu.zoo.catalogue import read_catalogue


def test_a_table_needs_no_title(study):
    assert read_catalogue(study).get_table("sweep").title == "sweep"


def test_a_new_study_directory_is_discovered(study, tmp_path):
    configs = tmp_path / "configs"
    shutil.copytree(study, configs / "added")
    shutil.copy(get_configs_directory() / "zoo.toml", configs)
    catalogue = read_catalogue(configs_directory=configs)
    assert catalogue.get_relative_path(catalogue.experiments["tiny_pu_rho30"]) == "configs/added/tiny_pu_rho30.py"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "sweep"\n', "", "missing required field `name` - at `$.table[0]`"),
        ("metrics =", "metric =", "unknown field `metric`"),
        ('"00", "30"', '"00", 30', "Expected `str`, got `int`"),
        ('"30"', '"35"', "[axis.rho.35], which is not defined"),
        ("rho{rho}", "rho{rate}", "invalid placeholder"),
        ("_rho{rho}", "", "with another base or other settings"),
        ("tiny_{method}_rho{rho}", "../tiny_{rho}", "expected only letters"),
        ('from = "tiny_{method}_rho50"', 'from = "other"', "requires 'other', which no table defines"),
        ('rho{rho}"\n', 'rho{rho}"\ncheckpoint_from = "tiny_pu_rescored"\n', "depends on it"),
        ('title = "Study"', 'paper = "mine"', "paper='mine' is unknown"),
        ('title = "Study"', "title = Study", "line 2"),
    ],
)
def test_an_invalid_manifest_is_reported_with_its_path(study, old, new, message):
    path = study / "zoo.toml"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=f"(?s){re.escape(str(path))}.*{re.escape(message)}"):
        read_catalogue(study)


def test_a_manifest_saved_on_windows_is_read(study):
    expected = read_catalogue(study)
    path = study / "zoo.toml"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_catalogue(study) == expected
