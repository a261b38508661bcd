"""The bundled models on real and simulated scans, through the whole of `analyze`.

    python benchmarks/models.py [--data=../shared/data] [--only=real,stems,pods,seasons,flags]

`--model=cotton=DIR` puts an export in a bundled model's place. `--split=val` is for choosing
settings: it also takes other simulated plants.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import phenojax
from phenojax import io
from phenojax.allocator import keep_freed_memory
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.labels import Labels
from phenojax.export.tables import Results
from phenojax.inference.card import BUNDLED, read_card
from phenojax.metrics.labels import LabelScores, format_scores

REAL = {"cotton": "cotton-bolls", "soybean": "soybean-season", "seedling": "seedlings"}
CLEAN_SCANNER = {"scanner": "ideal", "scanner_settings": {"noise_mm": 0.15}}
ABOUT_30 = range(20, 41)


def rmse(errors: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def labels_of(cloud: io.Cloud) -> Labels:
    return Labels(cloud.classes, 0 * cloud.classes if cloud.instances is None else cloud.instances)


def compared(results: Results, scans: Path) -> Iterator[tuple[dict, dict, Labels, Labels]]:
    """Each scan's row, its organs by instance, and its true and predicted labels."""
    organs = defaultdict(dict)
    for organ in results.organs:
        organs[organ["file"]][organ["instance"]] = organ
    for row in results.plants:
        assert row["status"] == "ok", row["message"]
        found = labels_of(io.read(results.folder / row["cloud"]))
        scores = np.zeros(found.instances.max() + 1)
        for instance, organ in organs[row["file"]].items():
            if "confidence" in organ:
                scores[instance] = organ["confidence"]
        truth = labels_of(io.read(scans / row["file"]))
        yield row, organs[row["file"]], truth, found._replace(scores=scores)


class Bench:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        self.data, self.split, self.work = arguments.data, arguments.split, work
        self.count, self.points = arguments.count, arguments.points
        self.models = {name: name for name in BUNDLED} | dict(m.split("=") for m in arguments.model)
        self.chosen = arguments.crops.split(",")
        self.seed = 500 + (self.split == "test")

    def analyzed(self, model: str, folder: str, split: str | None = None) -> Results:
        """A real set's split. Repeated calls find it done."""
        rows = io.read_table(self.data / folder / "samples.csv").rows
        kept = [row for row in rows if row["split"] == (split or self.split)]
        kept = [row | {"file": str((self.data / folder / row["file"]).resolve())} for row in kept]
        io.write_table(self.work / "sheet.csv", list(kept[0]), kept)
        out = self.work / f"{model}_{folder}"
        return phenojax.analyze(self.work / "sheet.csv", self.models[model], out, workers=1)

    def scores(self, model: str, folder: str) -> LabelScores:
        predicted = read_card(self.models[model])[0].class_table
        return LabelScores(io.read_class_table(self.data / folder / "classes.csv"), predicted)

    def real(self) -> None:
        for model in self.chosen:
            scores, errors = self.scores(model, REAL[model]), []
            for row, _, truth, found in compared(self.analyzed(model, REAL[model]), self.data):
                scores.add(truth, found)
                if "20180711_HN51" not in row["file"]:  # its labels each cover several leaflets
                    true = len(set(truth.instances[truth.classes == 0]) - {0})
                    errors.append((row["leaf_count"] - true, true))
            error, true = np.transpose(errors)
            print(f"{model} on {REAL[model]}\n{format_scores(scores.summary())}")
            if true.any():
                print(f"leaf count R2 {1 - np.mean(error**2) / true.var():.3f}")

    def stems(self) -> None:
        results = self.analyzed(
            "soybean", "soybean-stems", "test" if self.split == "test" else "train"
        )
        classes = np.concatenate([found.classes for *_, found in compared(results, self.data)])
        pods = np.mean([row.get("pod_count", 0) for row in results.plants])
        print(f"bare stems: {np.isin(classes, (1, 2)).mean():.2%} stem, {pods:.2f} pods a plant")

    def simulated(
        self, crop: str, count: int, name: str, **settings: object
    ) -> tuple[Path, Results]:
        scans = self.work / f"{crop}_{name}_{self.seed}_{count}_{self.points}"
        if not scans.exists():
            raw = {"points": self.points, "pot": True, "pose": "random"}
            phenojax.simulate(crop, count, self.seed, scans, **raw | settings)
            rows = [row | {"up": "", "period": ""} for row in rows_of(scans / "samples.csv")]
            io.write_table(scans / "samples.csv", list(rows[0]), rows)
        return scans, phenojax.analyze(
            scans, self.models[crop], self.work / f"{scans.name}_results"
        )

    def pods(self) -> None:
        """With the simulator's own scanners, and with a clean one of 0.15 mm noise."""
        for name, scanner in (("default", {}), ("clean", CLEAN_SCANNER)):
            scans, results = self.simulated("soybean", self.count, name, stage="mature", **scanner)
            self.score_pods(f"{name} scanners", scans, results)
            true = phenojax.measure(scans, self.work / f"{scans.name}_true")
            self.score_pods(f"{name} scanners, given true labels", scans, true)

    def score_pods(self, title: str, scans: Path, results: Results) -> None:
        true_organs = {(r["file"], r["instance"]): r for r in rows_of(scans / "truth_organs.csv")}
        scores, errors = LabelScores(STANDARD_CLASSES, STANDARD_CLASSES), defaultdict(list)
        plants = zip(rows_of(scans / "truth_plants.csv"), compared(results, scans), strict=True)
        for plant, (row, organs, truth, found) in plants:
            scores.add(truth, found)
            count = int(plant["pod_count"])
            errors[f"pod count, {'20 to 40' if count in ABOUT_30 else 'other'} pods"].append(
                row["pod_count"] - count
            )
            for trait in ("plant_height_mm", "main_stem_length_mm", "stem_diameter_mm"):
                errors[trait] += [row[trait] - float(plant[trait])] if trait in row else []
            sizes = np.bincount(truth.instances)
            for instance, organ in organs.items():
                if organ["organ"] == "pod" and "length_mm" in organ:
                    shared = np.bincount(truth.instances[found.instances == instance])
                    match = shared.argmax()
                    if match and 3 * shared[match] > shared.sum() + sizes[match]:  # IoU over 0.5
                        for trait in ("length_mm", "width_mm"):
                            true = float(true_organs[row["file"], str(match)][trait])
                            errors[f"pod {trait}"].append(organ[trait] - true)
        print(f"simulated mature soybean, {title}\n{format_scores(scores.summary())}")
        for name, each in sorted(errors.items()):
            spread = f"RMSE {rmse(each):.2f}, median error {np.median(np.abs(each)):.2f}"
            print(f"{name}: n {len(each)}, {spread}, bias {np.mean(each):+.2f}")

    def seasons(self) -> None:
        scans, results = self.simulated("cotton", max(1, self.count // 5), "seasons", dates=10)
        scores, periods = (
            LabelScores(STANDARD_CLASSES, STANDARD_CLASSES),
            rows_of(scans / "truth_plants.csv"),
        )
        for plant, (row, _, truth, found) in zip(periods, compared(results, scans), strict=True):
            told = found._replace(period=row.get("growth_period"))
            scores.add(truth._replace(period=int(plant["growth_period"])), told)
        print(f"simulated cotton seasons\n{format_scores(scores.summary())}")
        for true, row in zip(rows_of(scans / "truth_series.csv"), results.series, strict=True):
            keys = ("shedding_rate_percent", "peak_fruit_count", "last_fruit_count")
            print(
                "true", [true[k] for k in keys], "found", [row.get(k) for k in keys], row["flags"]
            )

    def flags(self) -> None:
        """Each model on each real set, its own and the others."""
        for model in self.chosen:
            rows = []
            for folder in REAL.values():
                for row, _, truth, found in compared(self.analyzed(model, folder), self.data):
                    (scores := self.scores(model, folder)).add(truth, found)
                    unfamiliar = "unfamiliar_scan" in row["flags"]
                    rows.append(
                        (
                            folder == REAL[model],
                            unfamiliar,
                            row["confidence"],
                            scores.summary()["miou"],
                        )
                    )
            own, unfamiliar, confidence, miou = np.transpose(rows)
            flagged, rank = unfamiliar == 1, spearmanr(confidence, miou).statistic
            print(
                f"{model}: unfamiliar on {flagged[own == 1].mean():.0%} of its own set and "
                f"{flagged[own == 0].mean():.0%} of the others; a scan's mIoU is "
                f"{miou[flagged].mean():.1f} if flagged and {miou[~flagged].mean():.1f} if not; "
                f"its rank correlation with confidence is {rank:.2f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default="real,stems,pods,seasons,flags")
    parser.add_argument("--crops", default=",".join(BUNDLED), help="for `real` and `flags`")
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=30, help="simulated plants; a season counts 5")
    parser.add_argument("--points", type=int, default=300_000, help="in a simulated scan")
    parser.add_argument("--work", type=Path, help="a folder that keeps the scans and results")
    arguments = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, arguments.work or Path(scratch))
        for part in arguments.only.split(","):
            getattr(bench, part)()


if __name__ == "__main__":
    main()
