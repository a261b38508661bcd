"""`cotton` fine-tuned on ten real tomato scans, against the same training from scratch.

python benchmarks/finetune.py [--data=DIR] [--save]
"""

import shutil
import tempfile
from pathlib import Path

from saved import new_parser, publish

import phenojax
from phenojax import io

SCANS = 10


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments, table = parser.parse_args(), []
    seedlings = arguments.data / "seedlings"
    rows = [
        row for row in io.read_table(seedlings / "samples.csv").rows if row["species"] == "tomato"
    ]
    train, test = ([row for row in rows if row["split"] == split] for split in ("train", "test"))
    rows = [train[number * len(train) // SCANS] for number in range(SCANS)] + test
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "tomato")
        io.write_table(folder / "samples.csv", list(rows[0]), rows)
        for file in ("classes.csv", *(row["file"] for row in rows)):
            shutil.copy(seedlings / file, folder)
        starts = {
            "fine-tuned": {"init": "cotton"},
            "from scratch": {"inherit": False, "sampling.points": 2048},
        }
        for kind, start in starts.items():
            scores = phenojax.train(
                "finetune", Path(name, kind), start | {"data.path": folder}
            ).card.scores
            for key in sorted(scores.keys() & {"before", "test"}):
                (summary,) = scores[key]
                row = {"Model": kind if key == "test" else "`cotton`", "mIoU": summary["miou"]}
                table.append(row | {"Leaf mCov": summary["classes"]["leaf"]["mcov"]})
    publish("finetune", table, arguments.save)


if __name__ == "__main__":
    main()
