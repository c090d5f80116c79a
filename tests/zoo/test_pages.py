"""Tables, plots, inline values, and the files that `mmpu zoo build` writes."""

import json

import pytest

from mmpu.apis.zoo import build_zoo, run_experiments
from mmpu.cli import main
from mmpu.errors import InputError
from mmpu.zoo.catalogue import read_catalogue
from mmpu.zoo.figures import build_figures
from mmpu.zoo.inline_values import InlineValues
from mmpu.zoo.pages import format_study_page
from mmpu.zoo.tables import format_csv, format_latex, format_markdown


@pytest.fixture
def catalogue(study):
    return read_catalogue(study)


@pytest.fixture
def results(make_runs):
    return {"tiny_pu_rho00": make_runs(50.0), "tiny_pu_rho50": make_runs(30.0, 32.0, 34.0)}


def test_tables_give_the_mean_and_standard_deviation(catalogue, results):
    table = catalogue.get_table("sweep")
    assert format_csv(catalogue, table, results).splitlines()[1:] == [
        "PU,0.0,50.00,,1,tiny_pu_rho00.py",
        "PU,0.3,,,0,tiny_pu_rho30.py",
        "PU,0.5,32.00,2.00,3,tiny_pu_rho50.py",
    ]
    assert r"PU & 0.5 & 32.0 $\pm$ 2.0 & 3 \\" in format_latex(table, results)
    measured, unrun = format_study_page(catalogue, catalogue.studies[0], results).split("<details")
    assert "The loss is 18.0." in measured
    assert "| PU | 0.5 | 32.0 ± 2.0 | 3 | 3.0 (EPYC, bf16) |" in measured
    assert "tiny_pu_rho30.py" in unrun
    assert "tiny_pu_rho30.py" not in measured


def test_costs_are_averaged_only_on_the_same_hardware_and_precision(catalogue, make_runs):
    runs = [
        *make_runs(30.0, 30.0),
        *make_runs(30.0, precision="fp32", train_cpu_seconds=600),
        *make_runs(30.0, device="H200", device_type="cuda", ranks=2),
        *make_runs(30.0, device="NVIDIA T4"),
    ]
    header, _, row = format_markdown(catalogue.get_table("sweep"), {"tiny_pu_rho50": runs}, catalogue.root).splitlines()
    assert "| CPU core-minutes | GPU minutes |" in header
    assert "| 3.0 (EPYC, bf16); 10 (EPYC, fp32) | 3.0 (H200, bf16); 1.5 (NVIDIA T4, bf16) |" in row


def test_the_batch_size_is_shown_when_runs_differ_in_it(catalogue, make_runs):
    results = {"tiny_pu_rho00": make_runs(50.0, batch_size=1), "tiny_pu_rho50": make_runs(30.0, batch_size=8)}
    assert "| 30.0 | 1 | 8 |" in format_markdown(catalogue.get_table("sweep"), results, catalogue.root)


def test_results_on_different_data_are_not_mixed(catalogue, results, make_runs):
    with pytest.raises(InputError, match="different data"):
        format_latex(catalogue.get_table("sweep"), results | {"tiny_pu_rho30": make_runs(4.0, scored_fingerprint="x")})


def test_the_estimated_prior_is_plotted_beside_the_fixed_ones(make_runs):
    curves = {"prior": [[1, 0.3], [5, 0.01], [9, 0.03]], "labelled share": [[1, 0.007], [9, 0.008]]}
    results = {
        "faster-rcnn_lite_pu_voc-rho50": make_runs(50.0, steps=10, curves=curves),
        "faster-rcnn_lite_pu-prior05_voc-rho50": make_runs(50.0, steps=10),
    }
    (figure,) = build_figures(read_catalogue().get_table("prior-voc-lite"), results).values()
    assert "VOC2007" in figure.subtitle
    assert figure.lines == {
        "estimated, bounded, rho 0.5: prior": [(5, 0.01, 0), (9, 0.03, 0)],
        "estimated, bounded, rho 0.5: labelled share": [(1, 0.007, 0), (9, 0.008, 0)],
        "fixed at 0.05, rho 0.5": [(1, 0.05, 0), (10, 0.05, 0)],
    }


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('score("tiny_pu_rho50", "AP50")', "32.0"),
        ('score("tiny_pu_rho50", "AP50", 2) / 4 - 1', "7.5"),
        ('score("tiny_pu_rho30", "AP50") + 1', "not run"),
        ('round(1000 * max(read("speed.json", "rows", 1), 2), 0)', "2,500"),
    ],
)
def test_inline_values_are_refreshed_outside_code(catalogue, results, expression, expected):
    (catalogue.root / "speed.json").write_text(json.dumps({"rows": [0, 2.5]}))
    marker = "<!--{{ " + expression + " }}-->"
    code = f"`{marker}1<!--/-->`\n```\n{marker}1<!--/-->\n```"
    refreshed = InlineValues(catalogue, results).refresh_page(f"AP {marker}1<!--/-->. {code}", "page.md")
    assert refreshed == f"AP {marker}{expected}<!--/-->. {code}"


@pytest.mark.parametrize("expression", ['score("tiny", "AP50")', 'score("tiny_pu_rho50", "AP")', "print(1)", "1 +"])
def test_an_invalid_inline_value_names_its_page(catalogue, results, expression):
    with pytest.raises(InputError, match=r"page\.md: cannot evaluate"):
        InlineValues(catalogue, results).render_template("{{ " + expression + " }}", "page.md")


@pytest.mark.usefixtures("launched_commands")
def test_check_finds_each_kind_of_drift(study):
    def find_drift():
        return {path.name for path in build_zoo(study=study, check=True)}

    run_experiments("rho?0", study=study)
    build_zoo(study=study)
    assert not find_drift()
    run_experiments("tiny_pu_rho00", [1], study=study)
    assert find_drift() == {"README.md", "sweep.png"}
    build_zoo(study=study)
    leaf = study / "tiny_pu_rho00.py"
    (study / "obsolete.py").write_text(leaf.read_text())
    (study / "handwritten.py").write_text("resume = True\n")
    leaf.write_text(leaf.read_text() + "resume = True\n")
    assert find_drift() == {"obsolete.py", "tiny_pu_rho00.py"}


@pytest.mark.parametrize("name", ["README.md", "tiny_pu_rho30.py"])
def test_build_never_overwrites_a_users_file(study, name):
    (study / name).write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        build_zoo(study=study)
    assert (study / name).read_text() == "mine"


def test_list_as_json(capsys):
    assert main(["zoo", "list", "quickstart_p?", "--json"]) == 0
    entries = json.loads(capsys.readouterr().out)
    assert [entry["config"] for entry in entries] == [f"configs/quickstart/quickstart_{m}.py" for m in ("pn", "pu")]
    assert all("AP50" in entry["runs"][0]["metrics"] for entry in entries)
    assert main(["zoo", "list", "nothing-like-it"]) == 2
