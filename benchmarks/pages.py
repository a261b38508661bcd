"""Writes the accuracy and speed pages, and the README's headlines, from the saved results.

python benchmarks/pages.py [--check]
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

from saved import RESULTS, markdown, shown

Saved = dict[str, dict[str, Any]]

BENCHMARKS = Path(__file__).parent
REPOSITORY = BENCHMARKS.parent
START = "<!-- Generated: python benchmarks/pages.py -->\n"
END = "<!-- End of the generated part. -->\n"
LEAD_IN = r"(?:.+\n)*.+:\n\n"  # a paragraph that ends in a colon


def table(record: dict[str, Any]) -> str:
    return f"{markdown(record['rows'])}\n\n`{record['command']}`"


def page(kind: str, saved: Saved) -> str:
    """A table that is not saved is left out, with its lead-in, and its heading if that is empty."""
    text = (BENCHMARKS / "templates" / f"{kind}.md").read_text("utf-8") + "\n"
    names = Template(text).get_identifiers()
    for name in set(names) - set(saved):
        text = re.sub(rf"^(?:{LEAD_IN})?\${name}\n\n", "", text, flags=re.M)
    records = {name: saved[name] for name in names if name in saved}
    text = Template(_without_empty_headings(text)).substitute(
        {name: table(record) for name, record in records.items()}
    )
    return f"{START}{text}## Measured on\n\n{_setups(list(records.values()))}\n"


def _without_empty_headings(text: str) -> str:
    for level in (3, 2):
        text = re.sub(rf"^{'#' * level} .*\n\n(?=#{{1,{level}}} |\Z)", "", text, flags=re.M)
    return text


def _setups(records: list[dict[str, Any]]) -> str:
    setups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for record in records:
        setups.setdefault((record["hardware"], record["versions"]["Python"]), []).append(record)
    lines = []
    for (hardware, _), own in setups.items():
        named = (f"{name} {version}" for each in own for name, version in each["versions"].items())
        scripts = dict.fromkeys(f"`{Path(each['command'].split()[1]).name}`" for each in own)
        whose = f"{', '.join(scripts)}: " if len(setups) > 1 else ""
        lines.append(f"{whose}{hardware}; {', '.join(dict.fromkeys(named))}.")
    if all(record["device"] == "cpu" for record in records):
        lines.append("No figure comes from a GPU.")
    return "\n\n".join(lines)


def headlines(saved: Saved) -> str:
    def rows(name: str) -> list[dict[str, Any]]:
        return saved.get(name, {}).get("rows", [])

    accuracy = [{"Plants": plants, "Result": result} for plants, result in _accuracy(rows)]
    speed = []
    for row in {row["Crop"]: row for row in rows("commands_batch")}.values():  # the most workers
        ratio = row["Open3D's time over ours"]
        speed.append(
            f"In a batch on {row['Workers']} cores, a {row['Crop']} scan of {shown(row['Points'])} "
            f"points takes {row['Seconds a scan']:.1f} s. Open3D's clean-up alone takes "
            f"{ratio:.1f} times that."
        )
    if ratios := [row["Times faster"] for row in rows("networks")]:
        speed.append(
            f"On a CPU, the networks run at {min(ratios):.1f} to {max(ratios):.1f} times the speed "
            "of plain PyTorch."
        )
    links = "See [accuracy](docs/accuracy.md), [speed](docs/speed.md) and the "
    links += "[glossary](docs/glossary.md#scores)."
    lead = "`analyze` on real test plants that have no pot, from their points and the up direction:"
    return "\n".join([lead, "", markdown(accuracy), "", *speed, links, ""])


def _accuracy(rows: Any) -> Iterator[tuple[str, str]]:
    plants = {
        "cotton": "Leafy cotton: leaf, stem and boll",
        "soybean": "Soybean: leaf against everything else",
        "seedling": "Seedlings: leaf and stem",
    }
    for row in rows("models_real"):
        error = row["Leaf count RMSE"]
        counts = f"; leaf count RMSE {error:.1f}" if error is not None else ""
        yield plants[row["Model"]], f"mIoU {shown(row['mIoU'])}{counts}"
    for row in rows("models_branches"):
        if row["Labels"] == "model":
            result = f"F {shown(row['F'])}; angle r {shown(row['Angle r'])}; "
            result += f"exact count on {row['Exact count, %']:.0f}% of plants"
            yield "Branches of bare soybean stems", result


def pages() -> dict[Path, str]:
    saved = {path.stem: json.loads(path.read_text("utf-8")) for path in RESULTS.glob("*.json")}
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    before, after = readme[: readme.index(START)], readme[readme.index(END) :]
    texts = {
        REPOSITORY / "docs" / f"{kind}.md": page(kind, saved) for kind in ("accuracy", "speed")
    }
    return texts | {REPOSITORY / "README.md": f"{before}{START}{headlines(saved)}\n{after}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one differs")
    check = parser.parse_args().check
    for path, text in pages().items():
        if not check:
            path.write_text(text, "utf-8")
        elif path.read_text("utf-8") != text:
            raise SystemExit(f"{path.name} is not what is saved. Run: python benchmarks/pages.py")


if __name__ == "__main__":
    main()
