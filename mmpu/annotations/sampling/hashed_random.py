"""Random numbers that are a function of an image or a box, not of a process.

Each is a hash of the seed, the image id and the box's ordinal, in integer arithmetic only. So every rank, epoch,
platform and subset gets the same number, and a box that is dropped at one rate is dropped at any higher rate.
Changing this file changes which labels every stored result was trained on.
"""

import numpy as np

from mmpu.annotations.table import AnnotationTable


def hash_ids(ids: np.ndarray, seed: int) -> np.ndarray:
    """Return a uint64 hash of the text of each of `ids`, so that 7 and "7" are equal."""
    ids = ids.astype(str)
    code_points = ids.view(np.uint32).reshape(len(ids), ids.itemsize // 4)
    keys = _mix_bits(np.full(len(ids), seed % 2**64, np.uint64))
    for column in code_points.T:
        # Zeros are padding up to the longest id, which must not affect the shorter ones.
        keys = np.where(column != 0, _mix_bits(keys ^ column), keys)
    return keys


def hash_ids_to_uniform(ids: np.ndarray, seed: int) -> np.ndarray:
    """Return one number in [0, 1) for each of `ids`."""
    return _convert_to_uniform(hash_ids(ids, seed))


def hash_images_to_uniform(table: AnnotationTable, seed: int) -> np.ndarray:
    """Return one number in [0, 1) for each image."""
    return hash_ids_to_uniform(table.image_ids, seed)


def hash_boxes_to_uniform(table: AnnotationTable, seed: int) -> np.ndarray:
    """Return one number in [0, 1) for each box."""
    image_keys = table.repeat_per_box(hash_ids(table.image_ids, seed))
    return _convert_to_uniform(_mix_bits(image_keys ^ table.ordinals.astype(np.uint64)))


def _mix_bits(state: np.ndarray) -> np.ndarray:
    """Apply one step of SplitMix64."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def _convert_to_uniform(keys: np.ndarray) -> np.ndarray:
    return (keys >> np.uint64(11)) * 2.0**-53
