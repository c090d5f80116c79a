from itertools import islice
from types import SimpleNamespace

import pytest

from mmpu.engine import StepBatchSampler


class AlternatingShapeDataset:
    """Even images are wide, and odd ones tall."""

    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def get_data_info(self, index):
        return {"width": 4, "height": 3 + 2 * (index % 2)}


def sample_batches(count, steps, first_step=0, rank=0, world_size=1, seed=0):
    source = SimpleNamespace(dataset=AlternatingShapeDataset(count), seed=seed, rank=rank, world_size=world_size)
    sampler = StepBatchSampler(source, batch_size=4)
    sampler.first_step = first_step
    return list(islice(sampler, steps))


def test_the_ranks_partition_each_epoch():
    seen = [index for rank in (0, 1) for batch in sample_batches(400, 50, rank=rank, world_size=2) for index in batch]
    assert sorted(seen) == list(range(400))


@pytest.mark.parametrize("first_step", [1, 31, 32, 33, 74, 75, 160])
def test_starting_later_skips_exactly_the_earlier_batches(first_step):
    assert sample_batches(303, 90, first_step) == sample_batches(303, first_step + 90)[first_step:]


def test_batches_seldom_mix_shapes_and_change_with_the_epoch_and_the_seed():
    first, second = sample_batches(128, 32), sample_batches(128, 32, first_step=32)
    assert all(len({index % 2 for index in batch}) == 1 for batch in first)
    assert first != second
    assert first != sample_batches(128, 32, seed=1)


def test_fewer_images_than_a_batch_are_repeated():
    assert all(len(batch) == 4 and set(batch) == {0, 1, 2} for batch in sample_batches(3, 5))
