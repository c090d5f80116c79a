from mmpu.annotations import Report
from mmpu.estimation.table_utils import remap_labels
from mmpu.scoring import Detections


def test_a_models_classes_match_the_datas_by_the_readers_rule():
    detections = Detections([0, 0, 0], [[0, 0, 1, 1]] * 3, [0, 1, 2], [0.9, 0.8, 0.7])
    remapped = remap_labels(detections, ["traffic_light", "tram", "Car"], ["car", "traffic light"], Report())
    assert (remapped.labels.tolist(), remapped.scores.tolist()) == ([1, 0], [0.9, 0.7])
