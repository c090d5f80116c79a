"""The output directory of an audit: the summary, the candidate list and the review page."""

import hashlib
import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmpu.annotations import AnnotationTable
from mmpu.annotations.output_marker import write_output_marker
from mmpu.annotations.sources import DataSource
from mmpu.audit.page_data import export_page_data, round_scores, round_to_bboxes
from mmpu.audit.ranking import Audit
from mmpu.audit.rates import format_rate_table, serialize_rate
from mmpu.errors import InputError
from mmpu.structures.detections import Detections
from mmpu.utils.file_io import write_json, write_text
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version

SUMMARY, CANDIDATES, PAGE, ASSETS, FOLDS = "audit.json", "missing.json", "index.html", "review", "folds"
_PAGE_SOURCE_DIRECTORY = Path(__file__).with_name("page")


@dataclass(frozen=True)
class AuditOutput:
    """An output directory that belongs to one data set.

    Attributes:
        path: The directory.
        identity: The keys of `audit.json` that identify the data. The browser stores decisions under its `id`.
    """

    path: Path
    identity: dict[str, Any]

    @classmethod
    def prepare_output(cls, path: Path, table: AnnotationTable, data: Path) -> AuditOutput:
        """Create the directory `path`, or reuse it with the same `id` if it holds an audit of the same data.

        Args:
            path: The output directory.
            table: The annotations of the data.
            data: The path of the data.

        Raises:
            InputError: If `path` is inside `data` or cannot be written, or the audit would overwrite files that are
                not from an audit of the same path or images.
        """
        data = data.resolve()
        if path.resolve().is_relative_to(data):
            raise InputError(f"--out {path} is inside DATA {data}; expected a directory outside it.")
        image_list = json.dumps(sorted(zip(table.files.tolist(), table.sizes.tolist(), strict=True)))
        identity = {
            "format_version": FORMAT_VERSION,
            "id": uuid.uuid4().hex,
            "data": str(data),
            "images": hashlib.sha256(image_list.encode()).hexdigest(),
        }
        try:
            summary = json.loads((path / SUMMARY).read_bytes())
            stored_identity = {key: summary[key] for key in identity}
        except OSError, ValueError, KeyError, TypeError:
            for target in (path / name for name in (SUMMARY, CANDIDATES, PAGE, ASSETS, FOLDS)):
                if target.exists():
                    raise InputError(f"{target} exists and is not from an audit. Choose another --out.") from None
            try:
                if not any(path.glob("*")):  # the marker would hide the user's own files from data discovery
                    write_output_marker(path, "audit")
                write_json(path / SUMMARY, identity)
            except OSError as error:
                raise InputError(f"--out {path} cannot be written as a directory: {error.strerror}.") from error
            return cls(path, identity)
        check_format_version(stored_identity["format_version"], path / SUMMARY)
        if not any(stored_identity[key] == identity[key] for key in ("data", "images")):
            raise InputError(
                f"--out {path} holds an audit of other images, those of {stored_identity['data']}; "
                f"expected an audit of {data} or a new directory."
            )
        return cls(path, identity | {"id": stored_identity["id"]})

    def write(self, source: DataSource, audit: Audit, model: str, detections: Detections) -> None:
        """Write the summary, the candidate list and the review page.

        Args:
            source: The audited data.
            audit: The candidates to review, best first, and the missing rates.
            model: The name of the checkpoint, config or results file, for the summary.
            detections: All of the model's detections, from which the page takes alternative classes.
        """
        table, candidates = source.table, audit.candidates
        rate_rows, rates_caption = format_rate_table(audit.rates)
        page_data = export_page_data(self.path, source, candidates, detections) | {
            "id": self.identity["id"],
            "title": Path(self.identity["data"]).name,
            "rates": rate_rows,
            "rates_caption": rates_caption,
        }
        for asset in _PAGE_SOURCE_DIRECTORY.iterdir():
            target = self.path / PAGE if asset.name == PAGE else self.path / ASSETS / asset.name
            write_text(target, asset.read_text(encoding="utf-8"))
        # A page at a file:// URL can load a script, but cannot fetch a JSON file.
        write_text(self.path / ASSETS / "data.js", f"const AUDIT = {json.dumps(page_data, separators=(',', ':'))};\n")

        columns = (
            table.files[candidates.images].tolist(),
            round_to_bboxes(candidates.boxes),
            candidates.labels.tolist(),
            round_scores(candidates.scores),
        )
        lines = [
            json.dumps({"file_name": file_name, "bbox": bbox, "category": table.classes[label], "score": score})
            for file_name, bbox, label, score in zip(*columns, strict=True)
        ]
        write_text(self.path / CANDIDATES, "[\n" + ",\n".join(lines) + "\n]\n")
        details = {"model": model, "candidates": len(candidates), "rates": [*map(serialize_rate, audit.rates)]}
        write_json(self.path / SUMMARY, self.identity | details)
