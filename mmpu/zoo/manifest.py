"""The schema of the `zoo.toml` files. `configs/README.md` documents every key."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from mmpu.errors import InputError

MANIFEST_NAME = "zoo.toml"

Settings = dict[str, Any]
_FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
_Keys = Annotated[list[str], msgspec.Meta(min_length=1)]


class _Entry(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """Base class that turns a misspelt key into an error."""


class AxisValue(_Entry):
    """One value of an axis: its label in tables, and the settings that it overrides."""

    label: str | int | float | None = None
    settings: Settings = msgspec.field(name="set", default_factory=dict)


Axes = dict[str, dict[str, AxisValue]]


class SeriesEntry(_Entry):
    """What a plot takes from each row. The keys of a `SeriesEntry` override those of its `FigureEntry`."""

    label: str | None = None
    y: str | None = None
    points: dict[str, str | int | float] | None = None
    curves: list[str] | None = None
    start: int | None = None
    level: str | None = None
    where: dict[str, Any] | None = None


class FigureEntry(SeriesEntry, kw_only=True):
    """A `[[table.figure]]`."""

    name: _FileName
    title: str
    x: str
    y: str
    log_x: bool = False
    lines: list[SeriesEntry] = []


class TableEntry(_Entry, kw_only=True):
    """A `[[table]]`."""

    name: str
    config: str
    base: str
    axes: Annotated[dict[str, _Keys], msgspec.Meta(min_length=1)]
    metrics: _Keys
    title: str = ""
    dataset: str = ""
    covers: list[str] = []
    checkpoint_from: str | None = None
    settings: Settings = msgspec.field(name="set", default_factory=dict)
    figure: list[FigureEntry] = []


class Claim(_Entry, kw_only=True):
    """A `[[claim]]`: a statement of the study's paper, and its outcome in the zoo's runs."""

    text: str
    outcome: Literal["held", "did not hold", "inconclusive", "not tested"]


class StudyManifest(_Entry, kw_only=True):
    """The `zoo.toml` of one study."""

    table: Annotated[list[TableEntry], msgspec.Meta(min_length=1)]
    title: str = ""
    paper: str | None = None
    question: str = ""
    reported: str = ""
    verdict: str = ""
    claim: list[Claim] = []
    axis: Axes = {}


class Paper(_Entry, kw_only=True):
    """A `[paper.KEY]`. `citation` is the short form that pages use, such as "Yang et al. (2020)"."""

    title: str
    citation: str
    bibtex: str


class Leaderboard(_Entry, kw_only=True):
    """A `[[leaderboard]]`: the front page shows the best of the configs that match `configs`, beside `baseline`."""

    task: str
    metric: str
    configs: _Keys
    baseline: str


class ZooManifest(_Entry, kw_only=True):
    """`configs/zoo.toml`: what the studies share."""

    studies: list[str]
    introduction: str
    guide: str
    paper: dict[str, Paper]
    axis: Axes
    leaderboard: list[Leaderboard] = []


def read_manifest[Manifest](directory: Path, schema: type[Manifest]) -> Manifest:
    """Read and validate the `zoo.toml` in `directory`.

    Raises:
        InputError: The file is unreadable, is not TOML, or has a missing, unknown or mistyped key.
    """
    path = directory / MANIFEST_NAME
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=schema)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
