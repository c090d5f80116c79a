"""The pu-plus objective, and its effect in MMDetection's own detectors and in the optimised heads."""

import copy
import functools

import numpy as np
import pytest
import torch
from mmdet.registry import MODELS
from mmdet.structures.mask import BitmapMasks
from mmengine.optim import OptimWrapper
from mmengine.structures import InstanceData
from torchvision.ops import sigmoid_focal_loss

from mmpu.errors import InputError
from mmpu.models.pu_plus.adapters import add_pu_plus
from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.ops.pu_risk import compute_observed_logits, discount_background
from mmpu.structures.meta_keys import MISSING_PROBABILITIES_KEY

from .mmdet_detectors import DETECTORS, load_mmdet_config
from .model_pairs import ARCHITECTURES, assert_equal_steps, build_pair, compute_losses_and_gradients, load_model_config

CPU = torch.device("cpu")
UNBOUNDED_REGION = torch.tensor([[-1e5, -1e5, 1e5, 1e5]])
NEEDS_COMPILED_MMCV_ON_CUDA = ("Deformable DETR", "DINO")
CLASS_LAYERS = ("fc_cls", "retina_cls", "atss_cls", "conv_cls", "gfl_cls", "rtm_cls", "cls_branches")


def test_observed_logits_move_the_missing_fraction_of_each_class_to_background():
    logits = torch.tensor([0.2, 0.3, 0.1, 0.4]).log()
    assert compute_observed_logits(logits, torch.tensor([0.5, 0, 0.1])).softmax(0) == pytest.approx(
        [0.1, 0.3, 0.09, 0.51]
    )
    assert compute_observed_logits(logits, torch.tensor([1, 0, 0.0])).softmax(0) == pytest.approx(
        [0, 3 / 8, 1 / 8, 4 / 8]
    )


def compute_focal_gradient(logits, target, alpha, gamma, adjust=lambda logits: logits):
    logits = logits.clone().requires_grad_()
    sigmoid_focal_loss(adjust(logits), torch.full_like(logits, target), alpha, gamma, "sum").backward()
    return logits.grad


def test_the_sigmoid_form_has_the_gradient_of_the_softmax_form_of_one_class():
    logits, missing = 3 * torch.randn(200, 1), torch.rand(200, 1).round(decimals=1)
    unlabelled_mask = torch.rand(200, 1) < 0.8
    actual = compute_focal_gradient(
        logits, 0, 0.5, 0, lambda z: discount_background(z, missing, unlabelled_mask, 0.5, 0)
    )
    both = torch.cat([logits, 0 * logits], 1).requires_grad_()
    (-0.5 * compute_observed_logits(both, missing * unlabelled_mask).log_softmax(1)[:, 1].sum()).backward()
    torch.testing.assert_close(actual, both.grad[:, :1])


@pytest.mark.parametrize(("alpha", "gamma"), [(0.25, 2), (0.75, 1)])
def test_a_focal_loss_is_discounted_by_the_odds_that_minimise_it(alpha, gamma):
    logits, missing = torch.linspace(-4, 4, 81).double(), torch.tensor(0.6).double()
    ordinary = compute_focal_gradient(logits, 0, alpha, gamma)
    optimal_odds = -ordinary / compute_focal_gradient(logits, 1, alpha, gamma)
    actual = compute_focal_gradient(
        logits, 0, alpha, gamma, lambda z: discount_background(z, missing, z.isfinite(), alpha, gamma)
    )
    odds = ((1 - missing) * ordinary / actual - 1) / missing
    assert (odds / optimal_odds).log().abs().max() < np.log(gamma + 1)
    assert odds[40] == pytest.approx(optimal_odds[40])


def test_a_neighbour_of_a_box_is_discounted_only_for_unlabelled_classes():
    logits = torch.zeros(2, 2, requires_grad=True)
    candidates = Candidates(torch.zeros(2).long(), torch.ones(2).bool(), torch.tensor([0.3, 0.1]))
    BackgroundModel(np.array([[0.5, 1]]), CPU).adjust_sigmoid_logits(logits, candidates, 0.5, 0).sum().backward()
    torch.testing.assert_close(logits.grad, torch.tensor([[1, 0], [1 / 3, 0]]))


def test_the_rpn_spares_confident_background_only_in_a_partly_labelled_image():
    logits = torch.tensor([8.0, 1 / 8, 8, 8, 8]).log().requires_grad_()
    is_background = torch.tensor([True, True, False, True, True])
    candidates = Candidates(torch.tensor([0, 0, 0, 0, 1]), is_background, torch.tensor([0, 0, 0.9, 0.25, 0]))
    BackgroundModel(np.array([[0.3, 1], [0.3, 0.3]]), CPU).adjust_rpn_logits(logits, candidates).sum().backward()
    assert logits.grad.tolist() == pytest.approx([1 / 5, 16 / 17, 1, 1, 1])


@functools.cache
def _build_mmdet_detector(name):
    torch.manual_seed(0)
    model = MODELS.build(load_mmdet_config(name))
    if hasattr(model, "level_embed"):  # uninitialised memory until `init_weights`
        torch.nn.init.normal_(model.level_embed)
    return model


def build_mmdet_detector(name, with_pu_plus=True):
    model = copy.deepcopy(_build_mmdet_detector(name))
    if with_pu_plus:
        add_pu_plus(model)
    return model


@pytest.fixture
def create_batch(make_batch, name):
    """Create a batch for the detector `name`, with missing probabilities for each image, and ignore regions."""

    def create(box_counts, probabilities=None, regions=UNBOUNDED_REGION[:0]):
        batch = make_batch(box_counts)
        for index, sample in enumerate(batch["data_samples"]):
            if name == "Mask R-CNN":
                masks = np.ones((box_counts[index], *sample.img_shape), "u1")
                sample.gt_instances.masks = BitmapMasks(masks, *sample.img_shape)
            if regions is not None:
                sample.ignored_instances = InstanceData(bboxes=regions, labels=torch.zeros(len(regions)).long())
            if probabilities is not None:
                sample.set_metainfo({MISSING_PROBABILITIES_KEY: np.array(probabilities[index], float)})
        return batch

    return create


def sum_class_gradients(gradients):
    """Return, for each of the three classes, the summed gradient of the biases of all classification layers."""
    biases = [
        gradient
        for name, gradient in gradients.items()
        if name.endswith("bias") and gradient is not None and any(layer in name for layer in CLASS_LAYERS)
    ]
    return sum(bias[:3] if len(bias) == 4 else bias.view(-1, 3).sum(0) for bias in biases)


@pytest.mark.parametrize("name", DETECTORS)
def test_rate_zero_gives_mmdetections_step_and_a_higher_rate_changes_it(name, create_batch):
    expected = compute_losses_and_gradients(build_mmdet_detector(name, with_pu_plus=False), create_batch((3, 0)))
    model = build_mmdet_detector(name)
    actual = compute_losses_and_gradients(model, create_batch((3, 0), [[0] * 3] * 2))
    torch.testing.assert_close(actual, expected)

    torch.manual_seed(2)
    before = copy.deepcopy(dict(model.named_parameters()))
    model.zero_grad()
    model.train_step(create_batch((3, 0), [[0.5] * 3] * 2), OptimWrapper(torch.optim.SGD(model.parameters(), lr=1)))
    steps = {key: before[key] - value for key, value in model.named_parameters() if expected[1].get(key) is not None}
    assert all(step.isfinite().all() for step in steps.values())
    if name == "YOLOX":
        key = "bbox_head.multi_level_conv_obj.0.bias"
        assert steps[key] < expected[1][key] - 1e-4
    else:
        assert sum_class_gradients(steps).sum() < sum_class_gradients(expected[1]).sum() - 1e-4


@pytest.mark.parametrize("name", DETECTORS)
def test_background_gives_no_gradient_to_an_unlabelled_class(name, create_batch):
    _, gradients = compute_losses_and_gradients(build_mmdet_detector(name), create_batch((0, 0), [[0, 1, 0.5]] * 2))
    by_class = sum_class_gradients(gradients)
    assert by_class[1] == 0
    assert name == "YOLOX" or by_class[[0, 2]].all()  # YOLOX trains its classes on positives only


@pytest.mark.parametrize("name", DETECTORS)
def test_ignore_regions_and_unlabelled_images_give_no_gradient(name, create_batch):
    batch = create_batch((0, 0), [[0, 0, 0], [1, 1, 1]])
    batch["data_samples"][0].ignored_instances = InstanceData(bboxes=UNBOUNDED_REGION, labels=torch.zeros(1).long())
    _, gradients = compute_losses_and_gradients(build_mmdet_detector(name), batch)
    assert [key for key, gradient in gradients.items() if gradient is not None and gradient.any()] == []


@pytest.mark.parametrize("name", ["RetinaNet", "FCOS", "RTMDet", "YOLOX", "DETR"])
def test_each_image_of_a_batch_gets_its_own_missing_probabilities(name, create_batch):
    model = build_mmdet_detector(name).train()
    for module in model.modules():
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            module.eval()  # batch statistics would couple the images
    batch = model.data_preprocessor(create_batch((0, 0, 0), [[0.2] * 3, [1] * 3, [0] * 3]), True)
    inputs = torch.randn_like(batch["inputs"], requires_grad=True)
    model.parse_losses(model(inputs, batch["data_samples"], "loss"))[0].backward()
    assert inputs.grad.flatten(1).any(1).tolist() == [True, False, True]


@pytest.mark.parametrize("name", ["fpn", "fpn with an unoptimised RPN", "fpn with a PU RPN", "retinanet", "atss"])
def test_the_optimised_heads_equal_the_adapters(name, create_batch):
    original, tuned = build_pair(name)
    steps = []
    for model in (tuned, original):
        add_pu_plus(model)
        batch = create_batch((5, 1, 2), [[0.5, 1, 0], [1, 1, 1], [0.3, 0.6, 0.9]], regions=None)
        steps.append(compute_losses_and_gradients(model, batch))
    assert_equal_steps(*steps)


@pytest.mark.parametrize("name", ["Faster R-CNN", "RetinaNet"])
def test_a_box_of_an_unlabelled_class_is_still_trained_on(name, create_batch):
    batch = create_batch((5,), [[0, 1, 0]])
    batch["data_samples"][0].gt_instances.labels[:] = 1
    assert sum_class_gradients(compute_losses_and_gradients(build_mmdet_detector(name), batch)[1])[1] < 0


@pytest.mark.cuda
@pytest.mark.parametrize("name", [name for name in DETECTORS if name not in NEEDS_COMPILED_MMCV_ON_CUDA])
def test_the_adapters_train_on_cuda_under_autocast(name, create_batch):
    model = build_mmdet_detector(name).cuda().train()
    batch = model.data_preprocessor(create_batch((3, 1), [[0.5, 1, 0], [1, 1, 1]], regions=None), True)
    with torch.autocast("cuda", torch.float16):
        total, _ = model.parse_losses(model(**batch, mode="loss"))
    total.backward()
    assert total.isfinite()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("RetinaNet", {"bbox_head.type": "FSAFHead"}, "model.bbox_head.type='FSAFHead'"),
        ("RetinaNet", {"bbox_head.loss_cls": dict(_delete_=True, type="GHMC")}, "model.bbox_head.loss_cls.type='GHMC'"),
        ("GFL", {"bbox_head.loss_cls.activated": True}, "model.bbox_head.loss_cls.activated=True"),
        ("Faster R-CNN", {"roi_head.type": "PISARoIHead"}, "model.roi_head.type='PISARoIHead'"),
        (
            "Faster R-CNN",
            {"roi_head.type": "QualityFusionHead", "roi_head.bbox_head.reg_class_agnostic": True},
            "model.roi_head.type='QualityFusionHead'",
        ),
        (
            "Cascade R-CNN",
            {"roi_head.bbox_head.1.loss_cls.use_sigmoid": True},
            "model.roi_head.bbox_head.1.loss_cls.use_sigmoid=True",
        ),
    ],
)
def test_a_refusal_names_the_key_and_its_value(name, changes, message):
    model = MODELS.build(load_mmdet_config(name, changes))
    with pytest.raises(InputError, match=message):
        add_pu_plus(model)


def test_training_with_model_pu_plus_but_without_the_hook_is_refused(make_batch):
    model = MODELS.build({**load_model_config(*ARCHITECTURES["quickstart"]), "pu_plus": True})
    with pytest.raises(InputError, match="PUPlusHook"):
        compute_losses_and_gradients(model, make_batch())


@pytest.mark.parametrize("setting", [{"probe": 1.5}, {"probe": "half"}, {"rho": 0.5}, "yes"])
def test_invalid_settings_are_named(setting):
    with pytest.raises(InputError, match=r"model\.pu_plus="):
        MODELS.build({**load_model_config(*ARCHITECTURES["quickstart"]), "pu_plus": setting})
