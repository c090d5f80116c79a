import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmpu.annotations import DIFFICULT, Dropping, build_manifest, compute_fingerprint
from mmpu.annotations.sampling.hashed_random import hash_boxes_to_uniform, hash_images_to_uniform
from mmpu.errors import InputError

from ..samples import create_counted_table

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
rates = st.floats(0, 1, exclude_max=True)
box_counts = st.lists(st.integers(0, 6), min_size=1, max_size=12)
protocols = st.sampled_from(["boxes", "images"])


def drop(table, *args, **kwargs):
    return Dropping(*args, **kwargs).select(table).apply(table)


def get_box_names(table):
    return set(table.boxes[:, 0].tolist())


def apply_splitmix(state):
    state = (state + 0x9E3779B97F4A7C15) % 2**64
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        state = (state ^ state >> shift) * factor % 2**64
    return state ^ state >> 31


def test_random_values_match_the_documented_hash_in_python_integers():
    assert apply_splitmix(0) == 0xE220A8397B1DCDAF  # SplitMix64's first output from state 0
    table = create_counted_table([2, 1], ["é7", "a longer id"])
    key = apply_splitmix(apply_splitmix(apply_splitmix(5) ^ ord("é")) ^ ord("7"))
    assert hash_images_to_uniform(table, 5)[0] == (key >> 11) / 2**53
    assert hash_boxes_to_uniform(table, 5)[1] == (apply_splitmix(key ^ 1) >> 11) / 2**53


def test_an_integer_and_its_text_are_one_id():
    assert (
        hash_boxes_to_uniform(create_counted_table([3], [7]), 0).tolist()
        == hash_boxes_to_uniform(create_counted_table([3], ["7"]), 0).tolist()
    )


def test_random_values_are_uniform_and_independent():
    table = create_counted_table([2] * 20_000)
    first, second = hash_boxes_to_uniform(table, 0).reshape(-1, 2).T
    assert np.histogram(first, 10, (0, 1))[0] == pytest.approx([2000] * 10, abs=170)
    for other in second, np.roll(first, 1), hash_boxes_to_uniform(table, 1)[::2], hash_images_to_uniform(table, 0):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.03


@pytest.mark.parametrize("protocol", ["boxes", "images"])
def test_rho_is_the_fraction_withheld(protocol):
    table = create_counted_table([3] * 10_000)
    remaining = drop(table, 0.3, protocol)
    assert remaining.num_boxes / table.num_boxes == pytest.approx(0.7, abs=0.015)
    assert remaining.num_images == (10_000 if protocol == "boxes" else remaining.num_boxes / 3)
    assert compute_fingerprint(drop(table, 0, protocol)) == compute_fingerprint(table)


@seeded
@given(box_counts, rates, rates, protocols, st.integers())
def test_rates_nest_and_dropping_twice_is_dropping_at_the_higher(counts, one, other, protocol, seed):
    table = create_counted_table(counts)
    mild, harsh = (drop(table, rho, protocol, seed) for rho in sorted([one, other]))
    assert get_box_names(harsh) <= get_box_names(mild)
    twice = drop(drop(table, one, protocol, seed), other, protocol, seed)
    assert compute_fingerprint(twice) == compute_fingerprint(harsh)


@seeded
@given(box_counts, rates, protocols, st.data())
def test_an_image_fares_alike_in_any_subset_and_order(counts, rho, protocol, data):
    table = create_counted_table(counts)
    rows = data.draw(st.lists(st.sampled_from(range(len(counts))), unique=True))
    subset = table.select_images(np.array(rows, int))
    assert get_box_names(drop(subset, rho, protocol)) == get_box_names(drop(table, rho, protocol)) & get_box_names(
        subset
    )


def test_ignore_boxes_remain_and_only_emptied_images_are_removed():
    table = create_counted_table([2, 0, 1, 1], flags=[0, DIFFICULT, DIFFICULT, 0])
    remaining = drop(table, 0.999999)
    assert (remaining.image_ids.tolist(), get_box_names(remaining)) == ([0, 1, 2, 3], {1, 2})
    assert drop(table, 0.999999, keep_empty=False).image_ids.tolist() == [1, 2]


@pytest.mark.parametrize(
    "options",
    [{"rho": 1}, {"rho": -0.1}, {"rho": np.nan}, {"rho": "0.5"}, {"protocol": "box"}, {"seed": 0.5}],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Dropping(**{"rho": 0.5} | options)


def test_fingerprint_follows_labels_and_not_paths():
    table = create_counted_table([2, 1])
    moved = replace(table, image_root=Path("elsewhere"), files=np.array(["x", "y"]))
    assert compute_fingerprint(moved) == compute_fingerprint(table)
    changes = [{name: getattr(table, name) + 1} for name in ("boxes", "labels", "flags", "image_ids")]
    changes += [{"classes": ("nut", "bolt")}, {"offsets": np.array([0, 1, 3])}]
    assert compute_fingerprint(table) not in {compute_fingerprint(replace(table, **change)) for change in changes}


def test_manifest_lists_the_remaining_boxes():
    table = create_counted_table([3, 1], ["a", "b"], flags=[0, DIFFICULT, 0, 0])
    remaining = table.select_boxes(np.array([False, True, True, False]))
    manifest = json.loads(json.dumps(build_manifest(Dropping(0.5, seed=3), table, remaining)))
    assert (manifest["format_version"], manifest["rho"], manifest["seed"]) == (1, 0.5, 3)
    assert manifest["fingerprint"] == compute_fingerprint(remaining) != manifest["source_fingerprint"]
    assert manifest["kept"] == {"image_ids": ["a", "b"], "ordinals": [[1, 2], []]}
    assert manifest["counts"]["kept"] == {
        "images": 2,
        "empty_images": 1,
        "boxes": 1,
        "ignore_boxes": 1,
        "boxes_per_class": [1, 0],
    }
