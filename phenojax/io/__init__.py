"""Files to one `Cloud` and back; sample sheets and other tables."""

from phenojax.core.classes import ClassTable
from phenojax.core.cloud import NO_INSTANCE, UNLABELLED, Cloud
from phenojax.io.files import atomic_write, valid_text
from phenojax.io.formats.layouts import LAYOUT_COLUMNS
from phenojax.io.formats.ply import write_ply
from phenojax.io.formats.reading import read
from phenojax.io.formats.records import MAX_POINTS
from phenojax.io.formats.splats import is_splat, transparent_splats
from phenojax.io.formats.text import write_text
from phenojax.io.scans import SHEET_NAME, find_scans, read_scan
from phenojax.io.sheets.cells import is_missing
from phenojax.io.sheets.class_tables import read_class_table, write_class_table
from phenojax.io.sheets.frame_options import MM_PER_UNIT, parse_box, parse_up
from phenojax.io.sheets.sample_sheet import LABEL_COLUMNS, SCALE_COLUMNS, SHEET_COLUMNS, Scan
from phenojax.io.sheets.tables import Table, read_table, write_table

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
