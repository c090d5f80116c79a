"""The backbone of DeepLesion's baseline detector."""

from mmdet.registry import MODELS
from mmdet.utils import OptConfigType
from mmengine.model import BaseModule
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

_POOL4, _POOL5 = 23, 30


@MODELS.register_module()
class VGG16Stride8(BaseModule):
    """VGG-16 up to conv5_3, without its last two poolings, since lesions are small. Loads torchvision's weights."""

    def __init__(self, init_cfg: OptConfigType = None) -> None:
        super().__init__(init_cfg)
        self.features = make_layers(cfgs["D"])
        self.features[_POOL4] = self.features[_POOL5] = nn.Identity()

    def forward(self, x: Tensor) -> tuple[Tensor]:
        """Return the feature map of stride 8."""
        return (self.features(x),)
