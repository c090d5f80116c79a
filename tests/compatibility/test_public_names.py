"""The documented names of release 0.1.0, which must keep working."""

import importlib
import inspect
import re

import pytest
from mmdet import registry

import mmpu.apis
from mmpu.annotations import AnnotationTable, CommonClassSubset, Dropping
from mmpu.cli import main
from mmpu.datasets import GeneratedScenesDataset, MissingLabelDataset
from mmpu.scoring import Detections, GroundTruth, coco_ap, froc_sensitivity, proposal_recall, voc_ap

IMPORTS = {
    "mmpu": "__version__",
    "mmpu.errors": "InputError",
    "mmpu.datasets": "GeneratedScenesDataset MissingLabelDataset",
    "mmpu.inference": "Detector",
    "mmpu.annotations": "AnnotationTable Dropping CommonClassSubset read_coco read_voc read_open_images "
    "read_visual_genome read_deeplesion",
    "mmpu.annotations.sources": "open_data",
    "mmpu.scoring": "Detections GroundTruth ClassAP coco_ap voc_ap proposal_recall froc_sensitivity",
    "mmpu.scoring.similarity": "cross_class_ap class_similarity",
    "mmpu.scoring.open_world": "without_seen_matches",
}
DETECTOR_KEYS = "tuned precision pu_plus"
FILE_DATASET_KEYS = "data_root skip_unlisted check_images filter_cfg metainfo"
REGISTERED_KEYS = {
    "MODELS": {
        "TunedFasterRCNN": DETECTOR_KEYS,
        "TunedRetinaNet": DETECTOR_KEYS,
        "TunedATSS": DETECTOR_KEYS,
        "CoMiningFasterRCNN": "score_thr warm_up",
        "WeakFastRCNN": "",
        "PULoss": "prior",
        "PURPNHead": "",
        "ProposalFusionHead": "source fusion",
        "RetinaProposalHead": "source fusion",
        "QualityFusionHead": "near_iou far_weight class_power passes",
        "VGG16Stride8": "",
        "BatchRescale": "",
    },
    "TASK_UTILS": {"IgnoringMaxIoUAssigner": ""},
    "DATASETS": {
        "AnyFormatDataset": "split split_seed data_root skip_unlisted",
        "VOCTableDataset": f"year {FILE_DATASET_KEYS}",
        "CocoTableDataset": FILE_DATASET_KEYS,
        "VisualGenomeTableDataset": f"aliases {FILE_DATASET_KEYS}",
        "DeepLesionTableDataset": f"keep_noisy {FILE_DATASET_KEYS}",
        "OpenImagesTableDataset": f"box_file class_file image_folder label_file subset {FILE_DATASET_KEYS}",
        "GeneratedScenesDataset": "num_images seed size",
        "MissingLabelDataset": "rho protocol seed keep_empty",
        "ClassSplitDataset": "target target_seed part source_images class_agnostic",
        "HierarchyDataset": "hierarchy level drop all_groups class_agnostic",
        "LeafClassDataset": "more_than counted_on class_agnostic",
        "PrototypeSubsetDataset": "classes selector num_classes similarity images boxes seed class_agnostic",
        "ProposalDataset": "proposal_file",
        "ImageLabelDataset": "proposal_file",
    },
    "TRANSFORMS": {"LoadImage": "to_float32 value_range", "LoadCTSlices": "window context_mm slice_interval"},
    "METRICS": {
        "VOCAPMetric": "iou_thrs mode weighted classwise",
        "CocoAPMetric": "iou_thrs max_dets classwise",
        "CoveredAPMetric": "max_dets",
        "ProposalRecallMetric": "budgets iou_thrs source classwise",
        "UnseenRecallMetric": "unseen protocol",
        "ClassSimilarityMetric": "out_file iou_thr",
        "PrototypeMetric": "similarity budgets unseen",
        "FROCMetric": "allowances iou_thrs",
        "SaveProposals": "out_file budget",
    },
    "RUNNERS": {"PURunner": ""},
    "LOOPS": {"StepTrainLoop": "max_iters"},
    "DATA_SAMPLERS": {"StepBatchSampler": ""},
    "HOOKS": {
        "PriorEMAHook": "form max_ratio",
        "ForgettingHook": "",
        "LabelPictureHook": "",
        "FiniteLossHook": "",
        "ImageCheckHook": "decode",
        "TrainedClassesHook": "",
    },
}
RUN_FLAGS = "--work-dir --cfg-options --device --gpus --launcher"
DATA_FLAGS = "--classes --skip-unlisted"
FLAGS = {
    "train": f"{RUN_FLAGS} --resume",
    "test": RUN_FLAGS,
    "compare": f"{RUN_FLAGS} --seeds --checked",
    "init": f"{DATA_FLAGS} --out",
    "apply": f"{DATA_FLAGS} --out --images",
    "convert": f"{DATA_FLAGS} --to --images",
    "merge": "--out --to --images",
    "predict": "--out --proposals --score-thr --draw-thr --no-pictures --config --device",
    "audit": f"{DATA_FLAGS} --checkpoint --results --folds --config --held-out --top --out --device",
    "prototypes": f"{DATA_FLAGS} -p --counts --hierarchy --checkpoint --similarity --out --config --device",
    "zoo list": "--json --results",
    "zoo run": "--seeds --work-dir --results",
    "zoo table": "--format --results",
    "zoo build": "--check",
    "doctor": "",
}


@pytest.mark.parametrize("module", IMPORTS)
def test_documented_names_can_be_imported(module):
    assert [name for name in IMPORTS[module].split() if not hasattr(importlib.import_module(module), name)] == []


@pytest.mark.parametrize(
    ("registry_name", "name"), [(key, name) for key, names in REGISTERED_KEYS.items() for name in names]
)
def test_registered_classes_accept_their_documented_keys(registry_name, name):
    bases = getattr(registry, registry_name).module_dict[name].__mro__
    parameters = {parameter for base in bases for parameter in inspect.signature(base.__init__).parameters}
    assert set(REGISTERED_KEYS[registry_name][name].split()) <= parameters


@pytest.mark.parametrize("command", FLAGS)
def test_commands_accept_their_documented_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_scoring_has_its_documented_arguments_and_members():
    ground_truth = GroundTruth([0], [[0, 0, 9, 9]], [2], ignored=[False], crowd=[False], areas=[81])
    detections = Detections(images=[0], boxes=[[0, 0, 9, 9]], labels=[2], scores=[0.5])
    result = voc_ap(ground_truth, detections, iou_thrs=(0.5,), mode="area")
    assert (result.labels.tolist(), result.ap.tolist(), result.mean().tolist()) == ([2], [[1]], [1])
    assert coco_ap(ground_truth, detections, iou_thrs=(0.5,))["all"].mean() == pytest.approx([1])
    assert proposal_recall(ground_truth, detections, budgets=(1,), iou_thrs=(0.5,)).tolist() == [[1]]
    assert froc_sensitivity(ground_truth, detections, num_images=1, allowances=(1,)).tolist() == [[1]]


def test_datasets_have_their_documented_members_and_drop_the_same_labels():
    source = GeneratedScenesDataset(num_images=20, seed=0)
    dataset = MissingLabelDataset(source, rho=0.5, seed=0)
    table = Dropping(rho=0.5, seed=0).select(source.table).apply(source.table)
    assert isinstance(table, AnnotationTable) and table.report.places == {}
    assert table.boxes[table.box_slice(3)].tolist() == [item["bbox"] for item in dataset.get_data_info(3)["instances"]]
    assert len(table.boxes) + sum(len(dataset.withheld_instances(row)) for row in range(20)) == len(source.table.boxes)
    assert (
        dataset.fingerprint
        == dataset.manifest()["fingerprint"]
        == "ff29f90ae905118d86571650b24ebb2f45c3832c9eec03adbe19c1fd6d7ef220"
    )
    assert callable(CommonClassSubset.apply)


@pytest.mark.parametrize("name", mmpu.apis.__all__)
def test_each_lazy_export_of_the_apis_is_documented_and_callable(name):
    assert callable(getattr(mmpu.apis, name)) and getattr(mmpu.apis, name).__doc__
