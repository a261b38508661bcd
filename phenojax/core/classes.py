"""Organ classes and their ids."""

import re
import unicodedata
from difflib import get_close_matches

from phenojax.core.errors import InputError

LEAF, STEM, MAIN_STEM, BUD, BOLL, FLOWER, POD, BACKGROUND = range(8)
CLASS_NAMES = ("leaf", "stem", "main_stem", "bud", "boll", "flower", "pod", "background")
COUNTED_CLASSES = ("leaf", "bud", "boll", "flower", "pod")

# What each id in a file means. Several names say "one of these", as `stem|main_stem` does.
ClassTable = dict[int, tuple[str, ...]]

STANDARD_CLASSES: ClassTable = {id_: (name,) for id_, name in enumerate(CLASS_NAMES)}
_OTHER_SPELLINGS = {"mainstem": "main_stem", "leaves": "leaf"} | {f"{n}s": n for n in CLASS_NAMES}


def class_label(names: tuple[str, ...]) -> str:
    """The spelling in `classes.csv` and in scores."""
    return "|".join(names)


def parse_class_names(text: str) -> tuple[str, ...]:
    """`Stem | Main stem` becomes `("stem", "main_stem")`."""
    names = []
    for part in unicodedata.normalize("NFC", text).split("|"):
        name = re.sub(r"[\s-]+", "_", part.strip().lower())
        name = _OTHER_SPELLINGS.get(name, name)
        if not re.fullmatch(r"[^\W\d]\w*", name):
            raise InputError(
                f"{text!r} is not a class name. Use letters, digits and _, and join names with |"
            )
        # As a class of its own, a misspelt organ would silently get no traits.
        close = get_close_matches(name, CLASS_NAMES, 1, cutoff=0.85)
        if close and close[0] not in name:
            raise InputError(f"{part.strip()!r} looks like a misspelling. Write {close[0]!r}")
        names.append(name)
    return tuple(dict.fromkeys(names))
