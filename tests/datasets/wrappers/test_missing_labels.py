import pytest
from mmengine.dataset import DefaultSampler
from mmengine.registry import DefaultScope

from mmpu.datasets import GeneratedScenesDataset, LoadImage, MissingLabelDataset
from mmpu.errors import InputError

from ...annotations.samples import CLASSES, build_coco_content, write_coco

SCENES = {"type": "GeneratedScenesDataset", "num_images": 40}


@pytest.fixture(autouse=True)
def mmdet_scope():
    with DefaultScope.overwrite_default_scope("mmdet"):
        yield


def get_boxes(instances):
    return sorted(instance["bbox"] for instance in instances)


def get_remaining_boxes(dataset):
    return [get_boxes(dataset.get_data_info(index)["instances"]) for index in range(len(dataset))]


def build_coco_config(directory, dataset_type):
    content = build_coco_content()
    for annotation in content["annotations"]:
        annotation["segmentation"] = [[annotation["id"], 0, 9, 0, 9, 9]]
    write_coco(directory, content)
    return {
        "type": dataset_type,
        "data_root": str(directory),
        "ann_file": "labels.json",
        "data_prefix": {"img": ""},
        "metainfo": {"classes": CLASSES},
        "filter_cfg": {"filter_empty_gt": True},
    }


@pytest.mark.parametrize("inner", [SCENES, {"type": "MissingLabelDataset", "dataset": SCENES, "rho": 0.3, "seed": 1}])
def test_each_box_is_either_in_the_data_info_or_withheld(inner):
    dataset = MissingLabelDataset(inner, rho=0.5)
    remaining = get_remaining_boxes(dataset)
    withheld = [get_boxes(dataset.withheld_instances(index)) for index in range(40)]
    assert any(remaining) and any(withheld)
    assert [sorted(a + b) for a, b in zip(remaining, withheld, strict=True)] == get_remaining_boxes(
        GeneratedScenesDataset(40)
    )
    assert [len(ordinals) for ordinals in dataset.manifest()["kept"]["ordinals"]] == list(map(len, remaining))
    assert dataset.manifest()["fingerprint"] == dataset.fingerprint


def test_image_protocol_keeps_all_boxes_of_an_image():
    full = get_remaining_boxes(GeneratedScenesDataset(40))
    dataset = MissingLabelDataset(SCENES, rho=0.5, protocol="images")
    assert 10 < len(dataset) < 30
    assert get_remaining_boxes(dataset) == [full[row] for row in dataset.table.image_ids]
    assert dataset.get_data_info(5)["sample_idx"] == 5


@pytest.mark.parametrize("dataset_type", ["CocoTableDataset", "CocoDataset"])
def test_filtering_comes_first_and_crowds_remain(tmp_path, dataset_type):
    assert get_remaining_boxes(MissingLabelDataset(build_coco_config(tmp_path, dataset_type), 0.999999)) == [
        [[30, 10, 50, 40]],
        [],
    ]


def test_control_leaves_out_the_emptied_images():
    with_empty = get_remaining_boxes(MissingLabelDataset(SCENES, 0.8))
    assert [] in with_empty
    assert get_remaining_boxes(MissingLabelDataset(SCENES, 0.8, keep_empty=False)) == list(filter(None, with_empty))


@pytest.mark.parametrize("seed", range(4))
def test_an_mmdet_dataset_loses_the_same_boxes_and_keeps_its_masks(tmp_path, seed):
    actual, expected = (
        MissingLabelDataset(build_coco_config(tmp_path, dataset_type), 0.5, seed=seed)
        for dataset_type in ("CocoTableDataset", "CocoDataset")
    )
    assert get_remaining_boxes(expected) == get_remaining_boxes(actual)
    assert expected.get_data_info(0)["instances"][-1]["mask"] == [[3, 0, 9, 0, 9, 9]]


def test_wraps_a_concatenation_given_a_pipeline():
    both = {"type": "ConcatDataset", "datasets": [SCENES, SCENES | {"seed": 1}]}
    assert MissingLabelDataset(both, 0.5, pipeline=[LoadImage()])[79]["img_shape"] == (128, 128)
    with pytest.raises(InputError, match="needs its own pipeline"):
        MissingLabelDataset(both, 0.5)


def test_pipeline_defaults_to_the_inner_one_and_gets_no_withheld_box():
    pipeline = [{"type": name} for name in ("LoadImage", "LoadAnnotations", "PackDetInputs")]
    inner = SCENES | {"pipeline": pipeline}
    dataset = MissingLabelDataset(inner, 0.5)
    packed = [sorted(dataset[index]["data_samples"].gt_instances.bboxes.tensor.tolist()) for index in range(40)]
    assert packed == get_remaining_boxes(dataset)
    assert "instances" in MissingLabelDataset(inner, 0.5, pipeline=[LoadImage()])[0]


def test_feeds_the_aspect_ratio_sampler():
    from mmdet.datasets import AspectRatioBatchSampler  # importable only after mmpu

    sampler = DefaultSampler(MissingLabelDataset(SCENES, 0.5, indices=4), shuffle=False)
    assert list(AspectRatioBatchSampler(sampler, 2)) == [[0, 1], [2, 3]]


def test_lazy_wrapper_reads_nothing_yet_checks_rho(tmp_path):
    inner = {"type": "VOCTableDataset", "data_root": tmp_path / "none", "metainfo": {"classes": CLASSES}}
    assert MissingLabelDataset(inner, 0.5, lazy_init=True).metainfo["classes"] == CLASSES
    with pytest.raises(InputError, match=r"rho.*\[0, 1\)"):
        MissingLabelDataset(inner, 1.0)
