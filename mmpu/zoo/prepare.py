"""Building the data sets of the zoo's measured rows from their public downloads."""

import hashlib
import shutil
import tarfile
import urllib.request
import xml.etree.ElementTree as ET
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from PIL import Image
lazy from tqdm import tqdm

from mmpu.errors import InputError
from mmpu.utils.file_io import write_atomically
from mmpu.utils.progress import show_progress

_VOC_LONGER_SIDE, _VOC_JPEG_QUALITY = 320, 75
_VOC_URL = "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007"
_DOWNLOAD_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class DatasetRecipe:
    """How to build one data set.

    Attributes:
        downloads: The MD5 of each archive by URL, or None where the host generates the archive on request.
        marker: A relative path by which the data set's directory is found inside the sources.
        directory: Where the result goes, relative to the data root.
        data_root: The value of `MMPU_DATA` for its configs, relative to the data root.
        reference_config: A measured config that trains on all labels. Its result holds the expected fingerprints.
        convert: Writes the data set, given its source directory and an output directory that does not exist yet.
    """

    downloads: dict[str, str | None]
    marker: str
    directory: str
    data_root: str
    reference_config: str
    convert: Callable[[Path, Path], object]


def scale_voc_annotation(annotation: ET.Element, old_size: tuple[int, int], new_size: tuple[int, int]) -> None:
    """Rescale the 1-based inclusive boxes of a VOC annotation in place, and remove the photographer's details."""
    for tag in ("owner", "source"):
        annotation[:] = [child for child in annotation if child.tag != tag]
    for axis, size_tag, old_length, new_length in zip("xy", ("width", "height"), old_size, new_size, strict=True):
        scale = new_length / old_length
        for element in annotation.iterfind(f"size/{size_tag}"):
            element.text = str(new_length)
        for element in annotation.iter(f"{axis}min"):
            element.text = str(round((float(element.text or "") - 1) * scale) + 1)
        for element in annotation.iter(f"{axis}max"):
            element.text = str(round(float(element.text or "") * scale))


def _write_scaled_voc_image(source: Path, output: Path, image_id: str) -> bool:
    """Write one image and its annotation. Return whether the image was larger than the target size."""
    image_file, annotation_file = f"JPEGImages/{image_id}.jpg", f"Annotations/{image_id}.xml"
    try:
        annotation = ET.parse(source / annotation_file)
        with Image.open(source / image_file) as image:
            scale = min(_VOC_LONGER_SIDE / max(image.size), 1)
            size = (round(image.width * scale), round(image.height * scale))
            scale_voc_annotation(annotation.getroot(), image.size, size)
            if scale < 1:
                image.resize(size, Image.Resampling.LANCZOS).save(output / image_file, quality=_VOC_JPEG_QUALITY)
            else:
                shutil.copyfile(source / image_file, output / image_file)
    except (ET.ParseError, ValueError, OSError) as error:
        raise InputError(f"Cannot convert {annotation_file} and {image_file}: {error}") from error
    annotation.write(output / annotation_file, encoding="utf-8")
    return scale < 1


def _convert_voc(source: Path, output: Path) -> None:
    """Scale every image to a longer side of at most 320 px, and keep every second test image."""
    for name in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (output / name).mkdir(parents=True)
    list_files = {split: f"ImageSets/Main/{split}.txt" for split in ("train", "val", "trainval", "test")}
    if missing_files := [file for file in list_files.values() if not (source / file).is_file()]:
        raise InputError(f"The source has no {missing_files[0]}; expected VOC2007's trainval and test archives.")
    image_ids = {split: (source / file).read_text(encoding="utf-8-sig").split() for split, file in list_files.items()}

    def write_images(split: str) -> list[bool]:
        return [_write_scaled_voc_image(source, output, name) for name in show_progress(image_ids[split], split)]

    # A source without larger images is a copy of this function's output, whose test split is halved already.
    if any(write_images("trainval")):
        image_ids["test"] = image_ids["test"][::2]
    write_images("test")
    for split, file in list_files.items():
        (output / file).write_text("".join(f"{name}\n" for name in image_ids[split]), encoding="utf-8")


def _copy_directories(*names: str) -> Callable[[Path, Path], None]:
    def copy(source: Path, output: Path) -> None:
        for name in names:
            for path in filter(Path.is_file, (source / name).rglob("*")):
                (target := output / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)

    return copy


RECIPES = {
    "voc2007-320px": DatasetRecipe(
        {
            f"{_VOC_URL}/VOCtrainval_06-Nov-2007.tar": "c52e279531787c972589f7e41ab4ae64",
            f"{_VOC_URL}/VOCtest_06-Nov-2007.tar": "b6e924de25625d8de591ea690078ad9f",
        },
        marker="VOC2007/ImageSets/Main/trainval.txt",
        # Not `VOCdevkit` under the data root, where the paper-scale configs expect the full-size images.
        directory="voc2007_320/VOCdevkit/VOC2007",
        data_root="voc2007_320",
        reference_config="faster-rcnn_lite_pn_voc-rho00",
        convert=_convert_voc,
    ),
    "bccd": DatasetRecipe(
        {"https://github.com/Shenggan/BCCD_Dataset/archive/refs/heads/master.zip": None},
        marker="BCCD/ImageSets/Main/trainval.txt",
        directory="bccd/BCCD",
        data_root="",
        reference_config="faster-rcnn_lite_pn-nonempty_bccd-rho00",
        convert=_copy_directories("Annotations", "ImageSets", "JPEGImages"),
    ),
    "floorplans": DatasetRecipe(
        {"https://github.com/Charliechen0829/CVHW01/archive/a6a77b400bb1b655ee121c8a9622ddd9bed56c4e.zip": None},
        marker="*/train/_annotations.coco.json",
        directory="floorplans_coco",
        data_root="",
        reference_config="faster-rcnn_lite_pn-nonempty_floorplans-rho00",
        convert=_copy_directories("train", "valid", "test"),
    ),
}


def download_archive(url: str, md5: str | None, path: Path) -> Path:
    """Download `url` to `path`, unless that file exists.

    Raises:
        InputError: The download failed, or its MD5 is not `md5`. No file is left at `path`.
    """
    if path.exists():
        return path
    try:
        with write_atomically(path) as partial, urllib.request.urlopen(url, timeout=_DOWNLOAD_TIMEOUT_SECONDS) as reply:
            size = int(reply.headers.get("Content-Length", 0)) or None
            with tqdm.wrapattr(reply, "read", size, desc=path.name, delay=1) as stream, partial.open("wb") as file:
                shutil.copyfileobj(stream, file)
            with partial.open("rb") as file:
                actual_md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
            if md5 not in (None, actual_md5):
                raise InputError(f"{url} has MD5 {actual_md5}; expected {md5}. Run the command again.")
    except OSError as error:
        raise InputError(f"Cannot download {url}: {error}. Download it yourself, and pass it as --source.") from error
    return path


def _unpack_archive(path: Path, output_directory: Path) -> None:
    try:
        if tarfile.is_tarfile(path):
            shutil.unpack_archive(path, output_directory, "tar", filter="data")
        else:
            shutil.unpack_archive(path, output_directory, "zip")
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot unpack source={path}: {error}") from error


def _find_source_directory(root: Path, marker: str) -> Path:
    """Return the only directory, `root` or below it, that is the first component of a path that matches `marker`."""
    depth = marker.count("/")
    if (root / marker.partition("/")[2]).is_file():
        return root
    matches = sorted(path.parents[depth - 1] for path in root.rglob(marker))
    if len(matches) != 1:
        raise InputError(f"The source has {len(matches)} files that match {marker}; expected 1.")
    return matches[0]


def build_dataset(recipe: DatasetRecipe, sources: Sequence[Path], output_directory: Path) -> None:
    """Write the data set to `output_directory`, which appears only when it is complete.

    Args:
        recipe: The data set's recipe.
        sources: One directory that holds the published files, or the published archives.
        output_directory: Must not exist.
    """
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=output_directory.parent) as temporary:
        unpacked, output = Path(temporary, "source"), Path(temporary, "output")
        if len(sources) == 1 and sources[0].is_dir():
            unpacked = sources[0]
        else:
            for archive in sources:
                _unpack_archive(archive, unpacked)
        recipe.convert(_find_source_directory(unpacked, recipe.marker), output)
        output.rename(output_directory)
