"""The S3DIS layout: `PLANT/Annotations/CLASS_NUMBER.txt`, one file for each organ."""

import re
from pathlib import Path

import numpy as np

from phenojax.core.classes import CLASS_NAMES, COUNTED_CLASSES, ClassTable, parse_class_names
from phenojax.core.cloud import NO_INSTANCE
from phenojax.core.errors import InputError
from phenojax.io.files import explained
from phenojax.io.formats.fields import CLASS_FIELD, INSTANCE_FIELD, with_standard_names
from phenojax.io.formats.records import Records, check_count, joined
from phenojax.io.formats.text import read_text

_FOLDER = "Annotations"


def is_annotated_plant(path: Path) -> bool:
    return (path / _FOLDER).is_dir()


def read_annotations(plant: Path, columns: tuple[str, ...] | None, classes: ClassTable) -> Records:
    """All organs as one cloud, labelled with the ids that `classes` gives their names."""
    files = sorted((plant / _FOLDER).glob("[!.]*.txt"), key=lambda path: path.name)
    if not files:
        raise InputError(f"its {_FOLDER} folder holds no .txt files")
    parts, instances, count = [], 0, 0
    for file in files:
        with explained(f"{_FOLDER}/{file.name}"):
            name = parse_class_names(re.sub(r"[_\s-]*\d+$", "", file.stem))[0]
            # A class of that name alone wins over a merged one.
            ids = [id_ for id_, names in classes.items() if name in names]
            if not ids:
                raise InputError(f"{name!r} is not a known class. Add it to classes.csv")
            part = with_standard_names(read_text(file, columns).columns)
        size = len(next(iter(part.values())))
        check_count(count := count + size)
        counted = name in COUNTED_CLASSES or name not in CLASS_NAMES
        instances += counted
        part[CLASS_FIELD] = np.full(size, min(ids, key=lambda id_: len(classes[id_])))
        part[INSTANCE_FIELD] = np.full(size, instances if counted else NO_INSTANCE)
        parts.append(part)
    return Records(joined(parts))
