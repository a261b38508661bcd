"""`clouds/classes.csv`: one table for clouds that different models and people labelled."""

from collections.abc import Iterable

from phenojax import io
from phenojax.core.classes import CLASS_NAMES, class_label
from phenojax.core.errors import InputError
from phenojax.store.paths import CLOUD_CLASSES
from phenojax.store.records import Notice, Plant


def class_list(plants: Iterable[Plant], listed: io.ClassTable) -> io.ClassTable:
    """The plants' classes, and those of the user's own that the file has `listed`."""
    plants = list(plants)
    tables = (plant.result.class_table for plant in plants if plant.result)
    added = {id_: names for table in tables for id_, names in table.items()}
    added |= {id_: names for id_, names in listed.items() if id_ >= len(CLASS_NAMES)}
    return added | merged_classes(given_classes(plants))


def given_classes(plants: Iterable[Plant]) -> list[io.ClassTable]:
    """Those of the model or the files that labelled each plant."""
    return [made.class_table for plant in plants if (made := plant.correction or plant.result)]


def merged_classes(tables: Iterable[io.ClassTable]) -> io.ClassTable:
    merged: io.ClassTable = {}
    for table in tables:
        for id_, names in table.items():
            if (earlier := merged.get(id_, names))[0] != names[0]:
                raise InputError(
                    f"class {id_} is {class_label(names)} in this run, but {class_label(earlier)} "
                    "in the folder's other clouds. Give another --out"
                )
            merged[id_] = tuple(dict.fromkeys(earlier + names))
    return merged


def renamed_classes(plants: Iterable[Plant], listed: io.ClassTable) -> list[Notice]:
    """A class that a model gave keeps its name, whatever is typed over it."""
    given = merged_classes(given_classes(plants))
    return [
        Notice(
            "",
            f"{CLOUD_CLASSES}: class {id_} stays {class_label(given[id_])}. For "
            f"{class_label(names)}, add a row with an id of {len(CLASS_NAMES)} or more",
        )
        for id_, names in listed.items()
        if id_ in given and names[0] != given[id_][0]
    ]
