"""Importing this module registers all of mmpu's classes with MMDetection. Configs list it in `custom_imports`."""

from mmpu import datasets, engine, evaluation, models

__all__ = ["datasets", "engine", "evaluation", "models"]
