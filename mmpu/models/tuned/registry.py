"""The table of MMDetection classes and their optimised subclasses."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import nn


class _Entry(NamedTuple):
    optimized_class: type
    is_supported: Callable[[Any], bool]


_ENTRIES: dict[type, _Entry] = {}


def register_optimized_module[T: type](original_class: type, is_supported: Callable[[Any], bool]) -> Callable[[T], T]:
    """Return a class decorator that registers an optimised replacement.

    Args:
        original_class: The exact class to replace. Its subclasses may override any method, so they are not replaced.
        is_supported: Returns whether the replacement implements the settings of a built module.
    """

    def register_class(optimized_class: T) -> T:
        _ENTRIES[original_class] = _Entry(optimized_class, is_supported)
        return optimized_class

    return register_class


def optimize_modules(model: nn.Module) -> None:
    """Change the class of every supported module of `model` to its optimised subclass."""
    # Parents are visited first, while their children still have the original classes that `is_supported` tests for.
    for module in model.modules():
        entry = _ENTRIES.get(type(module))
        if entry and entry.is_supported(module):
            module.__class__ = entry.optimized_class


def is_optimized(module: nn.Module) -> bool:
    """Return whether `module` is an instance of an optimised class."""
    return isinstance(module, tuple(entry.optimized_class for entry in _ENTRIES.values()))
