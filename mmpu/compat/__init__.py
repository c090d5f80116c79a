"""Workarounds for dependencies, one file each. Importing this package applies those that are needed early."""

from mmpu.compat import (
    config_bases,
    config_variables,
    find_loader,
    hub_checkpoints,
    mim_download,
    mmcv_ops,
    mmengine_checkpoints,
)

find_loader.install()
mmcv_ops.install()
mmengine_checkpoints.install()
hub_checkpoints.install()
config_bases.install()
config_variables.install()
mim_download.install()
