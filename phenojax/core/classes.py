"""Organ classes and their ids."""

LEAF, STEM, MAIN_STEM, BUD, BOLL, FLOWER, POD, BACKGROUND = range(8)
CLASS_NAMES = ("leaf", "stem", "main_stem", "bud", "boll", "flower", "pod", "background")
COUNTED_CLASSES = ("leaf", "bud", "boll", "flower", "pod")

# What each id in a file means. Several names say "one of these", as `stem|main_stem` does.
ClassTable = dict[int, tuple[str, ...]]

STANDARD_CLASSES: ClassTable = {id_: (name,) for id_, name in enumerate(CLASS_NAMES)}


def class_label(names: tuple[str, ...]) -> str:
    """The spelling in `classes.csv` and in scores."""
    return "|".join(names)
