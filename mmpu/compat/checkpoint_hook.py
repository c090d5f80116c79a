"""MMEngine's `CheckpointHook`, with safe replacement of checkpoints and a `save_best` that knows mmpu's metrics.

Can go when MMEngine writes a checkpoint before it removes the previous one, and asks a metric for its rule.
"""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import BEST_POINTER_FILE
from mmpu.utils.file_io import write_text

_GREATER_IS_BETTER = re.compile(r"(^|/)(AP|AR|recall|sensitivity|FROC|sufficiency|necessity)")


class AtomicCheckpointHook(CheckpointHook):
    """Removes an old checkpoint only after its successor is written, and names the best one in a pointer file."""

    file_backend: Any
    best_ckpt_path: str | None
    last_ckpt: str | None

    def before_train(self, runner: Runner) -> None:
        """Confine the paths from a resumed checkpoint to `out_dir`, because MMEngine deletes what they name."""
        super().before_train(runner)
        if getattr(self, "best_ckpt_path", None):
            self.best_ckpt_path = self._rebase_best_path(self.best_ckpt_path)
        for metric, path in getattr(self, "best_ckpt_path_dict", {}).items():
            self.best_ckpt_path_dict[metric] = self._rebase_best_path(path)
        self._update_best_pointer(runner)

    def _rebase_best_path(self, path: str | None) -> str | None:
        name = PurePath(path or "").name
        return self.file_backend.join_path(self.out_dir, name) if name.startswith("best_") else None

    def _get_best_paths(self) -> list[str | None]:
        """Return the best checkpoint of each key of `save_best`, in order."""
        paths_by_metric = getattr(self, "best_ckpt_path_dict", {})
        return [*paths_by_metric.values()] or [getattr(self, "best_ckpt_path", None)]

    def _update_best_pointer(self, runner: Runner) -> None:
        if runner.rank == 0:
            pointer = Path(runner.work_dir, BEST_POINTER_FILE)
            if best_path := self._get_best_paths()[0]:
                write_text(pointer, best_path)
            else:
                pointer.unlink(missing_ok=True)

    def _init_rule(self, rules: list[str | None], key_indicators: list[str]) -> None:
        rules = rules * len(key_indicators) if len(rules) == 1 else rules
        pairs = zip(rules, key_indicators, strict=True)
        rules = [rule or ("greater" if _GREATER_IS_BETTER.search(key) else None) for rule, key in pairs]
        super()._init_rule(rules, key_indicators)

    def _save_checkpoint_with_step(self, *args: Any, **kwargs: Any) -> None:
        with self._defer_removals():
            super()._save_checkpoint_with_step(*args, **kwargs)

    def _save_best_checkpoint(self, runner: Runner, metrics: dict[str, Any]) -> None:
        if not self.save_best or not hasattr(self, "file_backend"):  # without `before_train`, this run only validates
            return
        if unknown_keys := [key for key in self.key_indicators if key != "auto" and key not in metrics]:
            raise InputError(
                f"default_hooks.checkpoint.save_best={unknown_keys[0]!r} is not a validation metric; "
                f"expected 'auto' or one of {', '.join(metrics)}."
            )
        # MMEngine stores a new best score in a resumable checkpoint only if this process has saved one before.
        if self.last_ckpt is None:
            self.last_ckpt = runner.message_hub.get_info("last_ckpt") and self._get_step_path(runner)
        with self._defer_removals():
            super()._save_best_checkpoint(runner, metrics)
            self._update_best_pointer(runner)

    def _get_step_path(self, runner: Runner) -> str:
        step = runner.epoch if self.by_epoch else runner.iter
        return self.file_backend.join_path(self.out_dir, self.filename_tmpl.format(step))

    @contextmanager
    def _defer_removals(self) -> Iterator[None]:
        backend, outdated_paths = self.file_backend, list[str]()
        self.file_backend = copy.copy(backend)
        self.file_backend.remove = outdated_paths.append
        try:
            yield
        finally:
            self.file_backend = backend
        for path in set(outdated_paths) - set(self._get_best_paths()):
            backend.remove(path)
