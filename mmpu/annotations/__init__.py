"""One columnar table of boxes, its readers, and the steps that withhold labels. Needs no torch."""

from mmpu.annotations.formats.coco.reader import read_coco
from mmpu.annotations.formats.deeplesion import read_deeplesion
from mmpu.annotations.formats.open_images.reader import read_open_images
from mmpu.annotations.formats.visual_genome import read_visual_genome
from mmpu.annotations.formats.voc.reader import find_voc_root, read_voc, read_voc_directories
from mmpu.annotations.manifest import build_manifest, compute_fingerprint
from mmpu.annotations.report import Report
from mmpu.annotations.sampling.dropping import Dropping, Selection
from mmpu.annotations.sampling.subset import CommonClassSubset
from mmpu.annotations.table import CROWD, DIFFICULT, AnnotationTable

__all__ = [
    "CROWD",
    "DIFFICULT",
    "AnnotationTable",
    "CommonClassSubset",
    "Dropping",
    "Report",
    "Selection",
    "build_manifest",
    "compute_fingerprint",
    "find_voc_root",
    "read_coco",
    "read_deeplesion",
    "read_open_images",
    "read_visual_genome",
    "read_voc",
    "read_voc_directories",
]
