"""The trait dictionary as Markdown; `python -m phenojax.traits.dictionary PAGE` renews it."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from phenojax.core.crops import ontology_ids
from phenojax.core.flags import ORGAN_FLAGS, PLANT_FLAG_FORMS, PLANT_FLAGS, SERIES_FLAGS, Flag
from phenojax.traits.table import ORGAN_TRAITS, PLANT_TRAITS, SERIES_TRAITS

_START = "<!-- Generated: python -m phenojax.traits.dictionary docs/traits.md -->\n"
_END = "<!-- End of the generated part. -->\n"


def renewed(page: str) -> str:
    """The page with the current dictionary between its two markers."""
    sections = []
    for file, traits, flags in (
        ("plants.csv", PLANT_TRAITS, PLANT_FLAG_FORMS | PLANT_FLAGS),
        ("organs.csv", ORGAN_TRAITS, ORGAN_FLAGS),
        ("series.csv", SERIES_TRAITS, SERIES_FLAGS),
    ):
        rows = [
            (
                f"`{each.name}`",
                each.unit,
                each.method,
                each.checked_on,
                ", ".join(ontology_ids(each.name)),
            )
            for each in traits
        ]
        sections += [
            f"## `{file}`\n",
            _table(("Column", "Unit", "Method", "Checked on", "Crop Ontology"), rows),
            f"### Flags in `{file}`\n",
            _flag_table(flags.values(), with_verdicts=traits is PLANT_TRAITS),
        ]
    before, after = page[: page.index(_START)], page[page.index(_END) :]
    return before + "\n".join([_START, *sections, after])


def _flag_table(flags: Iterable[Flag], with_verdicts: bool) -> str:
    """Only a row of `plants.csv` has a verdict."""
    rows = [
        (f"`{flag.name}`", flag.severity if with_verdicts else "none", _meaning(flag), flag.remedy)
        for flag in flags
    ]
    return _table(("Flag", "Verdict", "Meaning", "What to do"), rows)


def _meaning(flag: Flag) -> str:
    columns = ", ".join(f"`{column}`" for column in flag.doubts if column not in flag.name)
    return f"{flag.meaning} In doubt: {columns}." if columns else flag.meaning


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(renewed(path.read_text(encoding="utf-8")), encoding="utf-8")
