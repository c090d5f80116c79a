"""The suggested score threshold that `mmpu test` stores for a checkpoint."""

import hashlib
import json
from pathlib import Path

from mmpu.errors import InputError
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.format_version import check_format_version

REPORT_FILE = "test_report/report.json"


def hash_checkpoint(checkpoint: str | Path) -> str | None:
    """Return the SHA-256 of a local checkpoint file, or None for a URL."""
    if not (path := Path(checkpoint).expanduser()).is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_score_threshold(checkpoint: str | Path) -> float | None:
    """Return the suggested threshold of a checkpoint or work dir, from the test report in the checkpoint's directory.

    Returns:
        The threshold, or None if there is no report, or the report is of another checkpoint.

    Raises:
        InputError: If the report is damaged or has another format version.
    """
    checkpoint = Path(resolve_checkpoint(str(checkpoint))).expanduser()
    if not (path := checkpoint.parent / REPORT_FILE).is_file():
        return None
    try:
        report = json.loads(path.read_bytes())
        version, digest = report["format_version"], report["checkpoint_sha256"]
        threshold = report["suggested_score_threshold"] and float(report["suggested_score_threshold"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a readable test report: {error!r}. Delete it, and run `mmpu test`.") from error
    check_format_version(version, path)
    return threshold if digest == hash_checkpoint(checkpoint) else None
