"""Coverage: how exhaustively each class is labelled in each image.

I is the number of images, C of classes, P of patterns and E of exceptions. A pattern is a default state and the
exceptions to it. Images share patterns, so a merged data set takes O(I + C) memory instead of O(I * C). The states
are ordered from the most trusted to the least.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mmpu.annotations.ragged import compute_offsets, gather_segments

COMPLETE = 0
"""Verified: every object of the class has a box, even if that means none."""
ASSUMED = 1
"""Labelled without verification, so some objects may lack a box."""
UNLABELLED = 2
"""The class was not annotated, or its boxes are known not to be exhaustive."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """The coverage state of every pair of an image and a class. Build it with `from_rows` or `from_patterns`."""

    patterns: np.ndarray  # (I,) the pattern of each image; every pattern is in use
    pattern_defaults: np.ndarray  # (P,) uint8
    pattern_offsets: np.ndarray  # (P + 1,) into the exceptions
    pattern_labels: np.ndarray  # (E,) int32, ascending within a pattern
    pattern_states: np.ndarray  # (E,) uint8, never equal to the pattern's default

    @classmethod
    def from_rows(
        cls, defaults: ArrayLike, images: ArrayLike = (), labels: ArrayLike = (), states: ArrayLike = ()
    ) -> Coverage:
        """Build from the default state of each image and a list of exceptions.

        Args:
            defaults: The (I,) default states.
            images: The image index of each exception, in any order.
            labels: The class index of each exception. An exception with a negative index is skipped.
            states: The state of each exception. Of several for one image and class, the least trusted is used.
        """
        if not np.size(labels):  # the common case, which runs once for each of thousands of label directories
            pattern_defaults, patterns = np.unique(np.asarray(defaults, np.uint8), return_inverse=True)
            offsets = np.zeros(len(pattern_defaults) + 1, np.int64)
            return cls(patterns, pattern_defaults, offsets, np.empty(0, np.int32), np.empty(0, np.uint8))
        return cls.from_patterns(np.arange(np.size(defaults)), defaults, images, labels, states)

    @classmethod
    def from_patterns(
        cls, patterns: np.ndarray, defaults: ArrayLike, rows: ArrayLike, labels: ArrayLike, states: ArrayLike
    ) -> Coverage:
        """Build as `from_rows` does from P rows, where image i has the coverage of row `patterns[i]`."""
        defaults, labels = np.asarray(defaults, np.uint8), np.asarray(labels, np.int64)
        keys = (np.asarray(rows, np.int64) << 32 | labels) << 2 | np.asarray(states, np.int64)
        keys = np.sort(keys[labels >= 0])
        keys = keys[np.diff(keys >> 2, append=-1) != 0]
        keys = keys[keys & 3 != defaults[keys >> 34]]
        counts = np.bincount(keys >> 34, minlength=len(defaults))
        # All rows with one default and no exception become one pattern.
        representatives = np.arange(len(defaults))
        for state in (COMPLETE, ASSUMED, UNLABELLED):
            uniform_rows = np.flatnonzero((counts == 0) & (defaults == state))
            representatives[uniform_rows] = uniform_rows[:1]
        columns = compute_offsets(counts), (keys >> 2).astype(np.int32), (keys & 3).astype(np.uint8)
        return cls(representatives, defaults, *columns).select_images(patterns)

    @classmethod
    def concatenate(cls, coverages: Sequence[Coverage]) -> Coverage:
        """Return the coverage of the images of all `coverages`, which must share one class list."""
        starts = compute_offsets(np.array([len(item.pattern_defaults) for item in coverages]))
        return cls(
            np.concatenate([item.patterns + start for item, start in zip(coverages, starts, strict=False)]),
            np.concatenate([item.pattern_defaults for item in coverages]),
            compute_offsets(np.concatenate([np.diff(item.pattern_offsets) for item in coverages])),
            np.concatenate([item.pattern_labels for item in coverages]),
            np.concatenate([item.pattern_states for item in coverages]),
        )

    @cached_property
    def defaults(self) -> np.ndarray:
        """The (I,) default state of each image."""
        return self.pattern_defaults[self.patterns]

    @property
    def exception_counts(self) -> np.ndarray:
        """The (I,) number of exceptions of each image."""
        return np.diff(self.pattern_offsets)[self.patterns]

    @property
    def is_all_assumed(self) -> bool:
        """Whether every state is ASSUMED."""
        return bool((self.pattern_defaults == ASSUMED).all()) and not len(self.pattern_labels)

    @property
    def images(self) -> np.ndarray:
        """The image index of each exception of each image. Like `labels` and `states`, it can have I * C rows."""
        return np.repeat(np.arange(len(self.patterns)), self.exception_counts)

    @property
    def labels(self) -> np.ndarray:
        """The class index of each exception in `images`."""
        return self.pattern_labels[gather_segments(self.pattern_offsets, self.patterns)[0]]

    @property
    def states(self) -> np.ndarray:
        """The state of each exception in `images`."""
        return self.pattern_states[gather_segments(self.pattern_offsets, self.patterns)[0]]

    def get_image_states(self, image: int, num_classes: int) -> np.ndarray:
        """Return the (C,) states of one image."""
        pattern = self.patterns[image]
        states = np.full(num_classes, self.pattern_defaults[pattern])
        exceptions = slice(self.pattern_offsets[pattern], self.pattern_offsets[pattern + 1])
        states[self.pattern_labels[exceptions]] = self.pattern_states[exceptions]
        return states

    def get_states(self, images: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the state of each pair of an image index and a class index."""
        patterns = self.patterns[images]
        states, queries = self.pattern_defaults[patterns], patterns.astype(np.int64) << 32 | labels
        if len(self.pattern_labels):
            keys = self._get_exception_patterns() << 32 | self.pattern_labels
            rows = np.searchsorted(keys, queries).clip(max=len(keys) - 1)
            states = np.where(keys[rows] == queries, self.pattern_states[rows], states)
        return states

    def has_state(self, state: int) -> np.ndarray:
        """Return an (I,) mask of the images that have `state` as their default or as an exception."""
        pattern_mask = self.pattern_defaults == state
        pattern_mask[self._get_exception_patterns()[self.pattern_states == state]] = True
        return pattern_mask[self.patterns]

    def select_images(self, images: np.ndarray) -> Coverage:
        """Return the coverage of the images at the indices `images`."""
        used_patterns, patterns = np.unique(self.patterns[images], return_inverse=True)
        rows, offsets = gather_segments(self.pattern_offsets, used_patterns)
        defaults = self.pattern_defaults[used_patterns]
        return Coverage(patterns, defaults, offsets, self.pattern_labels[rows], self.pattern_states[rows])

    def replace_images(self, images: np.ndarray, replacement: Coverage) -> Coverage:
        """Return a copy in which image `images[n]` has the coverage of image n of `replacement`."""
        indices = np.arange(len(self.patterns))
        indices[images] = len(indices) + np.arange(len(images))
        return Coverage.concatenate([self, replacement]).select_images(indices)

    def replace_defaults(self, defaults: np.ndarray) -> Coverage:
        """Return a copy with the (I,) `defaults` and the same exceptions."""
        keys, patterns = np.unique(self.patterns << 2 | defaults, return_inverse=True)
        rows, offsets = gather_segments(self.pattern_offsets, keys >> 2)
        owners = np.repeat(np.arange(len(keys)), np.diff(offsets))
        return Coverage.from_patterns(patterns, keys & 3, owners, self.pattern_labels[rows], self.pattern_states[rows])

    def clear_verified(self) -> Coverage:
        """Return a copy with ASSUMED instead of COMPLETE."""
        defaults, states = np.maximum(self.pattern_defaults, ASSUMED), np.maximum(self.pattern_states, ASSUMED)
        owners = self._get_exception_patterns()
        return Coverage.from_patterns(self.patterns, defaults, owners, self.pattern_labels, states)

    def extend_labels(self, new_labels: np.ndarray) -> Coverage:
        """Renumber class c to `new_labels[c]`, one to one. An added class has each image's default state."""
        owners, labels = self._get_exception_patterns(), new_labels[self.pattern_labels]
        return Coverage.from_patterns(self.patterns, self.pattern_defaults, owners, labels, self.pattern_states)

    def remap_labels(self, new_labels: np.ndarray, num_classes: int) -> Coverage:
        """Map class c to `new_labels[c]` of `num_classes` classes, or drop it if that is negative.

        A new class has the least trusted state of its members, and is UNLABELLED if it has none.
        """
        defaults = self.pattern_defaults
        member_counts = np.bincount(new_labels[new_labels >= 0], minlength=num_classes)
        keep_mask = new_labels[self.pattern_labels] >= 0
        owners, labels = self._get_exception_patterns()[keep_mask], new_labels[self.pattern_labels[keep_mask]]
        keys, exception_counts = np.unique(owners * num_classes + labels, return_counts=True)
        # A member without an exception contributes the default state.
        keys = keys[exception_counts < member_counts[keys % num_classes]]
        labelled, added = np.flatnonzero(defaults != UNLABELLED), np.flatnonzero(member_counts == 0)
        exceptions = [
            (owners, labels, self.pattern_states[keep_mask]),
            (keys // num_classes, keys % num_classes, defaults[keys // num_classes]),
            (
                labelled.repeat(len(added)),
                np.tile(added, len(labelled)),
                np.full(labelled.size * added.size, UNLABELLED),
            ),
        ]
        return Coverage.from_patterns(self.patterns, defaults, *map(np.concatenate, zip(*exceptions, strict=True)))

    def _get_exception_patterns(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.pattern_defaults)), np.diff(self.pattern_offsets))
