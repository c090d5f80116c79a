"""Gives `pkgutil.find_loader`, which Python has removed, back to the two modules that call it.

Can go when MMEngine and mmcv use `importlib.util.find_spec`.
"""

from importlib.util import find_spec
from types import SimpleNamespace

from mmcv.utils import ext_loader
from mmengine.utils.dl_utils import misc


def install() -> None:
    """Apply the patch."""
    for module in (misc, ext_loader):
        vars(module)["pkgutil"] = SimpleNamespace(find_loader=lambda name: getattr(find_spec(name), "loader", None))
