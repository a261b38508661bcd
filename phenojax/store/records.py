"""What a results folder remembers of each scan. The tables are made anew from these.

The fields of these classes are the stored format. Give a new one a default.
"""

from __future__ import annotations

import datetime
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from phenojax import io
from phenojax.core.cloud import Box, Vector
from phenojax.core.errors import InputError
from phenojax.io.formats.layouts import Layout
from phenojax.io.stamps import Stamp

FORMAT_VERSION = 2
Row = dict[str, Any]


class Damaged(Exception):
    """A file in `records/` is missing or is not as it was written."""


class Notice(NamedTuple):
    """Why something that the user typed or saved is not used, or not as they may expect."""

    flag: str  # empty if no trait is in doubt
    text: str


class Settings(Struct, frozen=True, omit_defaults=True):
    """What the sheet and the options say of one plant, as far as its result depends on it."""

    crop_box: Box | None = None
    up: Vector | None = None
    mm_per_unit: float | None = None
    scale_source: str = ""
    pot_diameter_mm: float | None = None
    period: int | None = None
    base_offset_mm: float | None = None
    layout: Layout = Layout()
    classes: io.ClassTable | None = None

    @classmethod
    def of(cls, scan: io.Scan) -> Settings:
        return cls(**{name: getattr(scan, name) for name in cls.__struct_fields__})

    def scan(self, path: Path, file: str) -> io.Scan:
        return io.Scan(path, file, **msgspec.structs.asdict(self))


class Result(Struct, frozen=True, omit_defaults=True):
    """One plant as it was measured."""

    id: str  # it names the picture in the report, and the graph
    settings: Settings
    made_by: Row  # the command, version, model and methods
    class_table: io.ClassTable
    up: Vector  # as given or as found, like the scale
    mm_per_unit: float | None
    scale_source: str
    flags: list[str]
    traits: Row
    internodes_mm: list[float]
    correction: str = ""  # the `Correction.version` that was measured
    outdated: bool = False  # from a release that measured differently
    has_graph: bool = False


class Correction(Struct, frozen=True, omit_defaults=True):
    """What a person decided about one plant, with whichever program."""

    cloud: str  # deleting this file in `clouds/` withdraws it
    made_by: Row  # of the labels that the person started from, like the next two
    class_table: io.ClassTable
    period: int | None = None
    labels: str = ""  # the array of the scan's points that are decided, and their labels
    edited: bool = False  # whether any of those labels is the person's own
    reviewed: str = ""  # their mark, if they say that the labels are right

    @classmethod
    def of(cls, result: Result, cloud: str) -> Correction:
        """One that has decided nothing yet."""
        predicted = None if result.settings.period else result.traits.get("growth_period")
        return cls(cloud, result.made_by, result.class_table, predicted)

    @property
    def flag(self) -> str:
        return "corrected" if self.edited else "reviewed"

    @property
    def version(self) -> str:
        return f"{self.flag} {self.labels}"


class Plant(Struct, omit_defaults=True):
    """One row. It is known by its scan and its crop box; its names are only attributes."""

    file: str
    settings: Settings
    cells: dict[str, str] = {}
    name: str | None = None
    date: datetime.date | None = None
    cloud: str = ""  # the file in `clouds/` that shows it
    labels: str = ""  # the array of the labels that were measured
    result: Result | None = None
    failure: str = ""  # why there is no result, or only an earlier one
    correction: Correction | None = None
    notes: dict[str, str] = {}  # cells that were typed into `clouds/samples.csv`

    @property
    def box(self) -> Box | None:
        return self.settings.crop_box

    @property
    def measured_box(self) -> Box | None:
        return (self.result or self).settings.crop_box


class CloudFile(Struct, frozen=True, omit_defaults=True):
    """A file in `clouds/`, as it was last seen."""

    stamp: Stamp | None  # None for one that has yet to be looked at
    written: str = ""  # the array of the labels that a run wrote into it
    labels: str = ""  # and of those that it has now
    class_fields: tuple[str, ...] = ()  # arrays of its `ClassFields`, once the user has saved it
    shows_edits: bool = False  # whether `written` had a person's labels already
    saved: bool = False  # by the user, so it is never overwritten or moved
    whole: bool = True  # whether it has all the scan's points, in place, and labels in `class`
    problem: str = ""  # why it could not be used at all
    remark: Notice | None = None  # about how it was used

    @property
    def arrays(self) -> tuple[str, ...]:
        return self.written, self.labels, *self.class_fields


class ScanRecord(Struct, omit_defaults=True):
    """One scan, known by `stamp.digest`."""

    place: str  # where its file was last seen
    stamp: Stamp | None  # of the file that `points` came from
    repeat: int = 0  # which listing of that file it is
    listed_at: str = ""  # where a sheet that has moved looks for the file, which is gone
    other_stamp: Stamp | None = None  # of other bytes that lie at `place` now
    points: str = ""  # the array of its points, which outlives the file
    plants: list[Plant] = []
    clouds: dict[str, CloudFile] = {}
    spare: list[Correction] = []  # about points that no plant's crop box holds now
    moving_to: str = ""  # its one cloud's next name, while that is being renamed

    @property
    def corrections(self) -> list[Correction]:
        return [plant.correction for plant in self.plants if plant.correction] + self.spare

    @property
    def is_personal(self) -> bool:
        """Whether it holds something that no run could make again."""
        saved = any(file.saved for file in self.clouds.values())
        return bool(saved or self.corrections or any(plant.notes for plant in self.plants))

    def with_cloud_renamed(self, old: str, new: str) -> ScanRecord:
        def moved(owner: Any) -> Any:
            return replace(owner, cloud=new) if owner and owner.cloud == old else owner

        return replace(
            self,
            plants=[replace(moved(p), correction=moved(p.correction)) for p in self.plants],
            clouds={new if name == old else name: file for name, file in self.clouds.items()},
            spare=list(map(moved, self.spare)),
            moving_to="",
        )

    def is_users(self, cloud: str) -> bool:
        """Whether the file must stay as it is."""
        return self.clouds[cloud].saved or any(each.cloud == cloud for each in self.corrections)

    def arrays(self) -> set[str]:
        named = [self.points, *(each.labels for each in self.plants)]
        named += [each.labels for each in self.corrections]
        named += [array for file in self.clouds.values() for array in file.arrays]
        return set(named) - {""}

    def numbers(self) -> list[int]:
        """Each plant's `plant_in_scan`. They go by place, so the sheet's order changes nothing."""
        boxes = sorted(plant.box or () for plant in self.plants)
        number = {box: at for at, box in enumerate(boxes, start=1)}
        return [number[plant.box or ()] for plant in self.plants]


class _Header(Struct):
    format_version: int
    checksum: int = 0


def encode_record(record: ScanRecord, organs: Sequence[Sequence[Row]]) -> bytes:
    """Lines of JSON: a header, the record, and each plant's organs."""
    body = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode_lines(
        [record, *organs]
    )
    return msgspec.json.encode(_Header(FORMAT_VERSION, zlib.crc32(body))) + b"\n" + body


def read_record(path: Path) -> ScanRecord | None:
    """None if it is of format 1."""
    head, _, body = path.read_bytes().partition(b"\n")
    try:
        header = msgspec.json.decode(head, type=_Header)
        refuse_newer(path, header.format_version)
        if header.format_version < FORMAT_VERSION:
            return None
        if zlib.crc32(body) != header.checksum:
            raise Damaged
        record = msgspec.json.decode(body.partition(b"\n")[0], type=ScanRecord)
    except (msgspec.DecodeError, UnicodeDecodeError, Damaged) as error:
        # Format 1 was written by a JSON encoder that allows NaN.
        if head.endswith(b'"format_version": 1}'):
            return None
        raise Damaged(path) from error
    if any(Path(name).name != name for name in (*record.clouds, record.moving_to)):
        raise Damaged(path)
    return record


def read_organs(path: Path, plant: int | None = None) -> list[list[Row]]:
    """Those of each plant of the record, or of one."""
    lines = path.read_bytes().split(b"\n")[2:-1]
    return [msgspec.json.decode(line) for line in (lines if plant is None else [lines[plant]])]


def refuse_newer(path: Path, format_version: int) -> None:
    if format_version > FORMAT_VERSION:
        raise InputError(f"{path}: it was written by a newer phenojax")
