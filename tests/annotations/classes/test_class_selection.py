"""Class splits, hierarchies and prototypes."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from mmpu.annotations import CROWD, AnnotationTable
from mmpu.annotations.classes.counts import read_class_counts
from mmpu.annotations.classes.hierarchy import Hierarchy
from mmpu.annotations.classes.hierarchy_reader import read_hierarchy
from mmpu.annotations.classes.prototypes import SELECTORS, choose_prototypes, select_prototype_subset
from mmpu.annotations.classes.similarity_file import read_similarity, write_similarity
from mmpu.annotations.classes.split import ClassSplit, find_common_leaves, keep_leaves
from mmpu.annotations.proposal_file import read_proposals, write_proposals
from mmpu.errors import InputError

COUNTS = {"car": 50, "taxi": 4, "bus": 10, "boat": 20, "cat": 30, "dog": 40, "gnu": 0}
PATHS = "vehicle > land > car\nvehicle > land > taxi\nland > bus\nvehicle > boat\nanimal > cat\nanimal > dog\n"
OPEN_IMAGES = Path(os.environ.get("MMPU_DATA", "data"), "OpenImages/bbox_labels_600_hierarchy.json")


def build_table(*images, classes=tuple(COUNTS)):
    """An image is its classes' names. A name in capitals is a crowd."""
    rows, names = zip(*((row, name) for row, image in enumerate(images) for name in image.split()), strict=True)
    return AnnotationTable.from_rows(
        classes=classes,
        image_ids=range(len(images)),
        files=[f"{row}.jpg" for row in range(len(images))],
        sizes=[(99, 99)] * len(images),
        box_images=rows,
        boxes=[(0, 0, 9, 9)] * len(rows),
        labels=[classes.index(name.lower()) for name in names],
        flags=[CROWD * name.isupper() for name in names],
    )


def get_class_names_by_image(table):
    return {
        image: " ".join(table.classes[label] for label in table.labels[table.box_slice(row)])
        for row, image in enumerate(table.image_ids.tolist())
    }


@pytest.fixture
def hierarchy(tmp_path):
    (tmp_path / "tree.txt").write_text(PATHS + "gnu\n", "utf-8-sig", newline="\r\n")
    return read_hierarchy(tmp_path / "tree.txt")


def test_no_source_image_contains_a_target_class_even_as_a_crowd():
    table = build_table("car cat", "car dog", "bus DOG", "", "boat")
    split = ClassSplit.from_classes(table.classes, ["boat", "dog"])
    assert get_class_names_by_image(split.select_source(table)) == {0: "car cat", 3: ""}
    assert get_class_names_by_image(split.select_target(table)) == {1: "dog", 2: "dog", 4: "boat"}
    assert split.select_source(table).classes == ("car", "taxi", "bus", "cat", "gnu")


def test_a_sampled_target_depends_on_the_seed_and_not_on_the_order():
    names = [f"class {index}" for index in range(80)]
    first, backwards, second = (
        ClassSplit.from_classes(names, 10),
        ClassSplit.from_classes(names[::-1], 10),
        ClassSplit.from_classes(names, 10, 1),
    )
    assert (len(first.source), len(first.target)) == (70, 10)
    assert set(first.target) == set(backwards.target) != set(second.target)


@pytest.mark.parametrize(
    ("target", "message"), [(["yak"], "no class 'yak'"), (0, "some"), (7, "not all"), (-1, "some")]
)
def test_an_impossible_target_is_refused(target, message):
    with pytest.raises(InputError, match=message):
        ClassSplit.from_classes(tuple(COUNTS), target)


def test_leaves_are_counted_by_image(hierarchy):
    table = build_table("car car car cat", "cat", "animal", "animal dog", classes=("car", "cat", "dog", "animal"))
    assert find_common_leaves(table, hierarchy, more_than=1) == ("cat",)
    assert find_common_leaves(table, hierarchy, count=2) == ("car", "cat")
    with pytest.raises(InputError, match="3 leaf classes have a box"):
        find_common_leaves(table, hierarchy, count=4)


def test_an_inner_nodes_box_is_dropped_and_its_image_stays_if_it_has_a_leaf():
    table = build_table("car cat", "cat animal", "animal", "animal dog", classes=("car", "cat", "dog", "animal"))
    assert get_class_names_by_image(keep_leaves(table, ["cat"])) == {0: "cat", 1: "cat"}


def test_a_no_break_space_in_a_hierarchy_is_a_space(tmp_path):
    (tmp_path / "tree.txt").write_text("road\xa0sign\xa0> stop\xa0sign\n", encoding="utf-8")
    assert read_hierarchy(tmp_path / "tree.txt").get_path("stop sign") == ("road sign", "stop sign")


@pytest.mark.parametrize(
    ("level", "expected"),
    [(0, "object " * 4), (1, "vehicle vehicle animal gnu"), (2, "land boat cat gnu"), (9, "taxi boat cat gnu")],
)
def test_relabelling_to_a_level(hierarchy, level, expected):
    assert get_class_names_by_image(hierarchy.relabel(build_table("taxi boat cat gnu"), level)) == {0: expected.strip()}


def test_open_images_paths_follow_the_deepest_parent_and_parts_are_not_subcategories(tmp_path):
    def node(name, *subcategories, parts=()):
        return {"LabelName": f"/m/{name}", "Subcategory": subcategories, "Part": parts}

    car = node("car", parts=[node("wheel")])
    tree = node("root", node("toy", node("car")), node("vehicle", node("land", car)))
    (tmp_path / "tree.json").write_text(json.dumps(tree))
    names = ("car", "wheel", "toy", "vehicle", "land")
    (tmp_path / "class-descriptions-boxable.csv").write_text("".join(f"/m/{name},{name}\n" for name in names))
    hierarchy = read_hierarchy(tmp_path / "tree.json")
    assert (hierarchy.get_path("car"), hierarchy.get_path("wheel")) == (("vehicle", "land", "car"), ("wheel",))
    assert hierarchy.get_subtree(["toy"]) == {"toy", "car"}
    assert set(hierarchy.leaves) == {"car", "wheel"}


def test_cocos_supercategories_and_vocs_taxonomy(tmp_path):
    pairs = [("person", "person"), ("cat", "animal"), ("thing", None)]
    (tmp_path / "coco.json").write_text(json.dumps({"categories": [{"name": n, "supercategory": s} for n, s in pairs]}))
    coco, voc = read_hierarchy(tmp_path / "coco.json"), read_hierarchy("voc")
    assert [coco.get_ancestor_at_level(name, 1) for name, _ in pairs] == ["person", "animal", "thing"]
    assert len(voc.leaves) == 20
    assert {voc.get_ancestor_at_level(name, 1) for name in voc.leaves} == {"person", "animal", "vehicle", "household"}


@pytest.mark.parametrize(("text", "message"), [("a > b\nb > a", "own ancestor"), ("a\nb >", "line 2"), ("", "no hier")])
def test_a_broken_hierarchy_is_named(tmp_path, text, message):
    (tmp_path / "tree.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_hierarchy(tmp_path / "tree.txt")


def format_clusters(selector, count, counts=COUNTS, **options):
    names = list(counts)
    clusters = choose_prototypes(selector, count, names, np.array([*counts.values()]), **options)
    return [" ".join(names[label] for label in cluster) for cluster in clusters]


@pytest.mark.parametrize(
    "expected",
    [
        ["car", "dog", "cat", "boat", "bus taxi"],  # 10 + 4
        ["car bus taxi", "dog", "cat", "boat"],  # 50 + 14 is less than 40 + 30, and the boat has no sibling leaf yet
        ["car bus taxi", "dog cat", "boat"],  # 70 is less than 64 + 20
        ["car boat bus taxi", "dog cat"],
        ["car dog cat boat bus taxi"],
    ],
)
def test_semantic_clustering_merges_the_rarest_siblings(hierarchy, expected):
    assert format_clusters("semantic", len(expected), hierarchy=hierarchy) == expected


@pytest.mark.parametrize("expected", [["a b", "c", "d"], ["a b", "c d"], ["a b c d"], ["a", "b", "c", "d"]])
def test_visual_clustering_is_by_average_linkage(expected):
    # After a and b, c is 0.8 from b but 0.4 from the two on average, so d at 0.5 is nearer.
    similarity = np.array([[1, 0.9, 0, 0], [0.9, 1, 0.8, 0], [0, 0.8, 1, 0.5], [0, 0, 0.5, 1]])
    assert format_clusters("visual", len(expected), dict(a=4, b=3, c=2, d=1), similarity=similarity) == expected


def test_frequent_and_random_choose_among_the_classes_with_objects():
    assert format_clusters("frequent", 3) == ["car", "dog", "cat"]
    samples = [tuple(format_clusters("random", 2, seed=seed)) for seed in (0, *range(30))]
    assert samples[0] == samples[1]
    assert {name for sample in samples for name in sample} == set(COUNTS) - {"gnu"}


@pytest.mark.parametrize(
    ("selector", "count", "message"),
    [("frequent", 7, "6 classes have"), ("semantic", 2, "without one"), ("x", 2, "'x'")],
)
def test_an_impossible_choice_is_refused(selector, count, message):
    with pytest.raises(InputError, match=message):
        format_clusters(selector, count)


@pytest.mark.skipif(not OPEN_IMAGES.exists(), reason="needs Open Images' hierarchy under MMPU_DATA")
def test_the_selectors_run_on_the_real_open_images_hierarchy():
    hierarchy, rng = read_hierarchy(OPEN_IMAGES), np.random.default_rng(0)
    leaves = hierarchy.leaves
    # The class counts of the zoo's configs.
    assert [len({hierarchy.get_ancestor_at_level(name, level) for name in leaves}) for level in range(4)] == [
        1,
        90,
        294,
        486,
    ]
    counts, similarity = rng.zipf(1.3, len(leaves)) % 10**6 + 100, rng.random((len(leaves),) * 2)
    for selector in SELECTORS:
        for count in (50, 100, 200, 300):
            clusters = choose_prototypes(selector, count, leaves, counts, hierarchy=hierarchy, similarity=similarity)
            members = [label for cluster in clusters for label in cluster]
            assert len(clusters) == count
            assert len(members) == len(set(members)) == (len(leaves) if selector in SELECTORS[:2] else count)
            assert all(counts[cluster[0]] == counts[cluster].max() for cluster in clusters)


def test_a_class_may_be_a_group_too():
    hierarchy = Hierarchy([("cat", "animal"), ("dog", "animal"), ("car", "car")])
    counts = {"animal": 9, "cat": 2, "dog": 3, "car": 1}
    assert format_clusters("semantic", 2, counts, hierarchy=hierarchy) == ["animal dog cat", "car"]


def test_a_subset_has_exactly_the_requested_size_or_the_maximum_is_reported():
    table = build_table(*["car car cat CAR"] * 10, *["cat"] * 5, "CAR")
    subset = select_prototype_subset(table, ["car"], images=6, boxes=9)
    assert (subset.classes, subset.num_images, (~subset.ignored).sum(), subset.ignored.sum()) == (("car",), 6, 9, 6)
    assert subset.image_ids.max() < 10
    assert get_class_names_by_image(subset) == get_class_names_by_image(select_prototype_subset(table, ["car"], 6, 9))
    assert get_class_names_by_image(subset) != get_class_names_by_image(
        select_prototype_subset(table, ["car"], 6, 9, seed=1)
    )
    with pytest.raises(InputError, match="at most 10 images"):
        select_prototype_subset(table, ["car"], images=11)
    with pytest.raises(InputError, match="at most 12 boxes"):
        select_prototype_subset(table, ["car"], images=6, boxes=13)
    for images, boxes, expected in [(11, 21, (10, 20)), (6, 13, (6, 12)), (11, 9, (10, 9))]:
        subset = select_prototype_subset(table, ["car"], images, boxes, allow_fewer=True)
        assert (subset.num_images, (~subset.ignored).sum()) == expected


@pytest.mark.parametrize(
    "text",
    [
        '"cat, wild",1200\nbus,0\n',
        "\ufeffClass;Count\r\ncat, wild;1200\r\n;\r\nbus; 0\r\n",
        "cat, wild\t1,200\n\nbus\t0",
    ],
)
def test_counts_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "counts.csv").write_bytes(text.encode())
    names, counts = read_class_counts(tmp_path / "counts.csv")
    assert (names, counts.tolist()) == (("cat, wild", "bus"), [1200, 0])


@pytest.mark.parametrize("line", ["bus", "bus,many", "bus,-1", "bus,1.5", "bus,1,2", "cat,2"])
def test_a_bad_count_is_named_by_its_line(tmp_path, line):
    (tmp_path / "counts.csv").write_text(f"cat,1\n{line}\n")
    with pytest.raises(InputError, match=r"counts\.csv, line 2"):
        read_class_counts(tmp_path / "counts.csv")


def test_stored_files_replace_only_files_of_the_same_format(tmp_path):
    path = tmp_path / "similarity.json"
    for _ in range(2):
        write_similarity(path, ["a", "b"], np.array([[1, 0.25], [0.5, 1]]))
    assert read_similarity(path, ["b"], ["a", "b"]).tolist() == [[0.5, 1]]
    with pytest.raises(InputError, match="saved proposals"):
        write_proposals(path, {})
    path.write_text('{"images": []}')
    with pytest.raises(InputError, match="class similarity"):
        write_similarity(path, ["a"], np.ones((1, 1)))
    assert path.read_text() == '{"images": []}'


def test_a_proposal_file_contains_only_arrays(tmp_path):
    (tmp_path / "other.pkl").write_bytes(pickle.dumps({"a.jpg": Path("a")}))
    with pytest.raises(InputError, match="only dicts of arrays"):
        read_proposals(tmp_path / "other.pkl")
