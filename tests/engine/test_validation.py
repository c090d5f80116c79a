from types import SimpleNamespace

import pytest

from mmpu.engine.validation import check_metainfo_matches
from mmpu.errors import InputError

TRAINED = {"classes": ("bolt", "nut"), "value_range": (0, 4095)}


@pytest.mark.parametrize(
    ("change", "named"), [({"classes": ("nut", "bolt")}, "Class 0 is 'bolt'"), ({"value_range": (0, 1023)}, "4095")]
)
def test_data_read_otherwise_than_in_training_is_not_scored(change, named):
    check_metainfo_matches(TRAINED, SimpleNamespace(metainfo=TRAINED), "training")
    with pytest.raises(InputError, match=named):
        check_metainfo_matches(TRAINED, SimpleNamespace(metainfo=TRAINED | change), "training")
