"""Files to one `Cloud` and back; sample sheets and other tables."""

from phenojax.io.atomic import atomic_write
from phenojax.io.class_tables import read_class_table, write_class_table
from phenojax.io.classes import ClassTable
from phenojax.io.cloud import NO_INSTANCE, UNLABELLED, Cloud
from phenojax.io.file_names import valid_text
from phenojax.io.frame_options import MM_PER_UNIT, parse_box, parse_up
from phenojax.io.layouts import LAYOUT_COLUMNS
from phenojax.io.numbers import is_missing
from phenojax.io.ply import write_ply
from phenojax.io.reading import read
from phenojax.io.records import MAX_POINTS
from phenojax.io.scans import SHEET_NAME, find_scans, read_scan
from phenojax.io.sheets import LABEL_COLUMNS, SCALE_COLUMNS, SHEET_COLUMNS, Scan
from phenojax.io.splats import is_splat, transparent_splats
from phenojax.io.tables import Table, read_table, write_table
from phenojax.io.text import write_text

__all__ = [
    "LABEL_COLUMNS",
    "LAYOUT_COLUMNS",
    "MAX_POINTS",
    "MM_PER_UNIT",
    "NO_INSTANCE",
    "SCALE_COLUMNS",
    "SHEET_COLUMNS",
    "SHEET_NAME",
    "UNLABELLED",
    "ClassTable",
    "Cloud",
    "Scan",
    "Table",
    "atomic_write",
    "find_scans",
    "is_missing",
    "is_splat",
    "parse_box",
    "parse_up",
    "read",
    "read_class_table",
    "read_scan",
    "read_table",
    "transparent_splats",
    "valid_text",
    "write_class_table",
    "write_ply",
    "write_table",
    "write_text",
]
