"""The names of records and clouds. They follow the scans' own, and mean nothing more."""

import re
from collections.abc import Iterable
from pathlib import Path

from phenojax import io
from phenojax.io.files import folded

_MOST_BYTES = 220  # of the 255 that file systems allow, leaving room for a number and suffixes


def stem_of(path: Path) -> str:
    stem = " ".join(io.valid_text(path.stem).splitlines()).strip().lstrip(".")
    return stem.encode()[:_MOST_BYTES].decode(errors="ignore").rstrip() or "scan"


def fits(name: str, stem: str) -> bool:
    name, stem = folded(name), folded(stem)
    return stem in (name, re.sub(r"_\d+$", "", name))


class Names:
    """Hands out free names, numbered only where two collide."""

    def __init__(self, taken: Iterable[str], wanted: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))
        self._wanted = set(map(folded, wanted))  # a numbered name must not take one of these
        self._last_number: dict[str, int] = {}

    def is_free(self, name: str) -> bool:
        return folded(name) not in self._taken

    def take(self, stem: str) -> str:
        name, key = stem, folded(stem)
        while not self.is_free(name) or (name != stem and folded(name) in self._wanted):
            self._last_number[key] = self._last_number.get(key, 1) + 1
            name = f"{stem}_{self._last_number[key]}"
        self._taken.add(folded(name))
        return name

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(map(folded, names))

    def release(self, name: str) -> None:
        self._taken.discard(folded(name))
