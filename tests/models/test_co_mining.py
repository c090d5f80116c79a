import pytest
import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.logging import MessageHub
from mmengine.structures import InstanceData

from mmpu.utils.paths import find_config


@pytest.mark.parametrize("step", [24, 25])
def test_each_view_is_trained_on_the_others_new_detections_after_the_warm_up(step, make_batch, monkeypatch):
    MessageHub.get_instance(f"co-mining at {step}").update_info_dict({"iter": step, "max_iters": 100})
    model = MODELS.build({**Config.fromfile(find_config("quickstart_pn.py")).model, "type": "CoMiningFasterRCNN"})
    batch = make_batch((1,))
    gt_instances = batch["data_samples"][0].gt_instances
    label, other = gt_instances.labels.item(), (gt_instances.labels.item() + 1) % 3
    detections = InstanceData(bboxes=gt_instances.bboxes.repeat(2, 1), labels=torch.tensor([label, other]))
    monkeypatch.setattr(model.roi_head, "predict_bbox", lambda *_: [detections, detections[:0]])
    received = []
    monkeypatch.setattr(model.roi_head, "loss", lambda _x, _proposals, samples: received.extend(samples) or {})
    model(**model.data_preprocessor(batch, True), mode="loss")
    assert [sample.gt_instances.labels.tolist() for sample in received] == [
        [label],
        [label, other] if step == 25 else [label],
    ]
