"""One way in for every format."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from phenojax.core.classes import STANDARD_CLASSES, ClassTable
from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.files import explained
from phenojax.io.formats.annotations import is_annotated_plant, read_annotations
from phenojax.io.formats.e57 import read_e57
from phenojax.io.formats.las import read_las
from phenojax.io.formats.layouts import Layout, apply_layout, parse_class_map, parse_columns
from phenojax.io.formats.obj import read_obj
from phenojax.io.formats.pcd import read_pcd
from phenojax.io.formats.ply import read_ply
from phenojax.io.formats.records import Records, named_columns
from phenojax.io.formats.splats import read_splat, with_splat_colours
from phenojax.io.formats.text import read_text

_READERS: dict[str, Callable[[Path], Records]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".las": read_las,
    ".laz": read_las,
    ".e57": read_e57,
    ".obj": read_obj,
    ".splat": read_splat,
}
_TEXT_SUFFIXES = (".xyz", ".txt", ".csv", ".tsv", ".asc", ".pts")
SCAN_SUFFIXES = (*_READERS, *_TEXT_SUFFIXES)


def read(
    path: str | Path,
    *,
    columns: str | Sequence[str] | None = None,
    class_field: str | None = None,
    instance_field: str | None = None,
    class_names: str | Mapping[int, str] | None = None,
    first_instance: int | None = None,
) -> Cloud:
    """Every record of a scan, non-finite ones included, or an `InputError` that says why not.

    Args:
        path: A file, or a folder with S3DIS-style `Annotations`.
        columns: The file's columns in order, such as `"x y z r g b class instance"`.
        class_field: The field that holds classes, if not `scalar_class`.
        instance_field: The field that holds instances, if not `scalar_instance`.
        class_names: What the file's class ids mean, such as `"0=stem 1=leaf"`. The cloud gets
            the standard ids.
        first_instance: 0 if instance 0 is an organ, 1 if it means none.
    """
    layout = Layout(
        parse_columns(columns) if columns else None,
        class_field,
        instance_field,
        parse_class_map(class_names) if class_names else None,
        first_instance,
    )
    return read_with_layout(Path(path), layout)


def read_with_layout(path: Path, layout: Layout, classes: ClassTable | None = None) -> Cloud:
    """`classes` names the file's ids, and numbers the organs of an `Annotations` folder."""
    with explained(path):
        if is_annotated_plant(path):
            classes = layout.class_names or classes or STANDARD_CLASSES
            return apply_layout(read_annotations(path, layout.columns, classes), layout)
        return with_splat_colours(apply_layout(_read_file(path, layout.columns), layout, classes))


def _read_file(path: Path, columns: tuple[str, ...] | None) -> Records:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError("it is a folder, not a scan")
    if not path.stat().st_size:
        raise InputError("the file is empty")
    if suffix in _TEXT_SUFFIXES:
        return read_text(path, columns)
    if suffix not in _READERS:
        raise InputError(f"its format is not known. Export one of {', '.join(SCAN_SUFFIXES)}")
    records = _READERS[suffix](path)
    if columns is None:
        return records
    if len(columns) != len(records.columns):
        raise InputError(
            f"{len(columns)} columns are named, but it has {', '.join(records.columns)}"
        )
    return Records(named_columns(columns, records.columns.values()), records.faces)
