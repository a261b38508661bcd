"""The bundled models on real and simulated scans, through the whole of `analyze`.

    python benchmarks/models.py [--data=DIR] [--only=real,branches,...] [--save]

`--model=cotton=DIR` puts an export in a bundled model's place. `--split=val` is for choosing
settings: it also takes other simulated plants.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from saved import Row, new_parser, publish
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

import phenojax
from phenojax import io
from phenojax.allocator import keep_freed_memory
from phenojax.core.classes import BACKGROUND, LEAF, MAIN_STEM, STANDARD_CLASSES, STEM
from phenojax.core.labels import Labels
from phenojax.export.tables import Results
from phenojax.inference.card import read_card
from phenojax.metrics.agreement import agreement
from phenojax.metrics.labels import LabelScores
from phenojax.pipeline.labelling import predicted_classes

PARTS = ("real", "branches", "leaf_area", "potted", "pods", "seasons", "flags")
REAL = {"cotton": "cotton-bolls", "soybean": "soybean-season", "seedling": "seedlings"}
SCANNERS = {"rough": {}, "clean": {"scanner": "ideal", "scanner_settings": {"noise_mm": 0.15}}}
LABELS = {"analyze": "model", "measure": "true"}
MISLABELLED = "20180711_HN51"  # single labels cover several leaflets
MATCH_MM = 20.0
COUNT, POINTS = 15, 300_000
FLAG_SCANS = 13  # from each set


def rmse(errors: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(io.read_table(path).rows)


def labels_of(cloud: io.Cloud) -> Labels:
    return Labels(cloud.classes, 0 * cloud.classes if cloud.instances is None else cloud.instances)


def compared(results: Results, scans: Path) -> Iterator[tuple[dict, dict, Labels, Labels]]:
    """Each scan's row, its organs by instance, and its true and predicted labels."""
    organs = defaultdict(dict)
    for organ in results.organs:
        if organ["organ"] != "branch":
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


def matched_organs(
    organs: dict, kind: str, truth: Labels, found: Labels
) -> Iterator[tuple[dict, str]]:
    """Each organ of a kind, with the true instance that it overlaps with an IoU over 0.5."""
    sizes = np.bincount(truth.instances)
    for instance, organ in organs.items():
        if organ["organ"] == kind:
            shared = np.bincount(truth.instances[found.instances == instance])
            match = shared.argmax()
            if match and 3 * shared[match] > shared.sum() + sizes[match]:
                yield organ, str(match)


def matched_angles(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """True and measured angles of the junctions that pair up. A row is x, y, z in mm, and angle."""
    distance = np.linalg.norm(true[:, None, :3] - found[:, :3], axis=2)
    rows, columns = linear_sum_assignment(np.where(distance <= MATCH_MM, distance, 1e9))
    close = distance[rows, columns] <= MATCH_MM
    return np.column_stack([true[rows[close], 3], found[columns[close], 3]])


class Bench:
    def __init__(
        self,
        data: Path,
        work: Path,
        split: str = "test",
        count: int = COUNT,
        points: int = POINTS,
        exports: Sequence[str] = (),
    ) -> None:
        self.data, self.split, self.work = data.resolve(), split, work
        self.count, self.points = count, points
        self.models = {name: name for name in REAL} | dict(each.split("=") for each in exports)
        self.seed = 500 + (self.split == "test")

    def run(self, command: str, model: str, scans: Path, name: str) -> Results:
        """Repeated calls find it done."""
        out = self.work / f"{command}_{model}_{name}"
        if command == "measure":
            return phenojax.measure(scans, out, workers=1)
        return phenojax.analyze(scans, self.models[model], out, workers=1)

    def on_real(
        self, model: str, folder: str, command: str = "analyze", most: int = 0, **cells: str
    ) -> Results:
        """A real set's split, or `most` scans spread over it. `cells` replace the sheet's."""
        rows = rows_of(self.data / folder / "samples.csv")
        rows = [row for row in rows if row["split"] == self.split] or rows
        rows = rows[:: max(1, len(rows) // most)][:most] if most else rows
        rows = [row | cells | {"file": str(self.data / folder / row["file"])} for row in rows]
        name = "_".join([folder, str(len(rows)), *cells])
        sheet = self.work / name / "samples.csv"
        io.write_table(sheet, list(rows[0]), rows)
        sheet.with_name("classes.csv").write_bytes(
            (self.data / folder / "classes.csv").read_bytes()
        )
        return self.run(command, model, sheet, name)

    def simulated(self, crop: str, count: int, name: str, **settings: Any) -> Path:
        """In pots, lying any way up. The sheet gives the unit and nothing else."""
        scans = self.work / f"{crop}_{name}_{self.seed}_{count}_{self.points}"
        if not scans.exists():
            raw = {"points": self.points, "pot": True, "pose": "random"}
            phenojax.simulate(crop, count, self.seed, scans, **raw | settings)
            rows = [row | {"up": "", "period": ""} for row in rows_of(scans / "samples.csv")]
            io.write_table(scans / "samples.csv", list(rows[0]), rows)
        return scans

    def classes(self, model: str, folder: str) -> tuple[Any, Any]:
        """The set's classes, and the model's."""
        predicted = predicted_classes(read_card(self.models[model])[0])
        return io.read_class_table(self.data / folder / "classes.csv"), predicted

    def real(self) -> Iterator[Row]:
        for model, folder in REAL.items():
            scores, counts = LabelScores(*self.classes(model, folder)), []
            for row, _, truth, found in compared(self.on_real(model, folder), self.data):
                scores.add(truth, found)
                true = len(set(truth.instances[truth.classes == LEAF]) - {0})
                if true and MISLABELLED not in row["file"]:
                    counts.append((row["leaf_count"], true))
            summary = scores.summary()
            by_class = {name.split("|")[0]: each for name, each in summary["classes"].items()}
            leaves = agreement(*np.reshape(counts, (-1, 2)).T)
            yield {
                "Model": model,
                "Set": folder,
                "Scans": summary["scans"],
                "mIoU": summary["miou"],
                **{
                    f"{name.title()} IoU": by_class.get(name, {}).get("iou")
                    for name in ("leaf", "stem", "boll")
                },
                "Leaf mCov": by_class["leaf"].get("mcov"),
                "Leaf count RMSE": leaves.rmse,
                "Leaf count R²": leaves.r2,
            }

    def branches(
        self, commands: Iterable[str] = LABELS, folder: str = "soybean-stems"
    ) -> Iterator[Row]:
        manual = rows_of(self.data / folder / "branch_angles.csv")

        def junctions(rows: list[dict], file: str) -> np.ndarray:
            """A junction whose place was not recorded cannot be matched, and counts as missed."""
            own = [row for row in rows if Path(row["file"]).name == Path(file).name]
            cells = [[row.get(key) or "nan" for key in (*"xyz", "angle_deg")] for row in own]
            return np.array(cells, float).reshape(-1, 4) * [1000, 1000, 1000, 1]  # from metres

        for command in commands:
            results = self.on_real("soybean", folder, command)
            branches = rows_of(results.folder / "organs.csv")
            branches = [row for row in branches if row["organ"] == "branch"]
            plants = [
                (junctions(manual, row["file"]), junctions(branches, row["file"]))
                for row in results.plants
            ]
            true, found = np.concatenate([matched_angles(*plant) for plant in plants]).T
            counts = np.array([[len(each) for each in plant] for plant in plants])
            classes = np.concatenate([each.classes for *_, each in compared(results, self.data)])
            yield {
                "Labels": LABELS[command],
                "Plants": len(plants),
                "True junctions": counts[:, 0].sum(),
                "Found": counts[:, 1].sum(),
                "F": 2 * len(found) / counts.sum(),
                "Exact count, %": 100 * np.mean(counts[:, 0] == counts[:, 1]),
                "Angle r": np.corrcoef(true, found)[0, 1],
                "Angle MAE, °": np.abs(found - true).mean(),
                "Points called stem, %": 100 * np.isin(classes, (STEM, MAIN_STEM)).mean(),
            }

    def leaf_area(self, commands: Iterable[str] = LABELS) -> Iterator[Row]:
        manual = rows_of(self.data / "maize-leaves" / "leaf_areas.csv")
        areas = {(row["file"], row["instance"]): float(row["area_mm2"]) for row in manual}
        for command in commands:
            results = self.on_real("seedling", "maize-leaves", command)
            files = {Path(row["file"]).name for row in results.plants}
            pairs = [
                (organ["area_mm2"], areas[key])
                for row, organs, truth, found in compared(results, self.data)
                for organ, match in matched_organs(organs, "leaf", truth, found)
                if (key := (Path(row["file"]).name, match)) in areas and "area_mm2" in organ
            ]
            scores = agreement(*np.reshape(pairs, (-1, 2)).T)
            yield {
                "Labels": LABELS[command],
                "Measured leaves": sum(file in files for file, _ in areas),
                "Found": scores.n,
                "R²": scores.r2,
                "Bias, mm²": scores.bias,
                "RMSE, mm²": scores.rmse,
                "MAPE, %": scores.mape_percent,
            }

    def potted(self) -> Iterator[Row]:
        results = self.on_real("seedling", "potted", up="")
        masks = [
            np.array([truth.classes, found.classes]) == BACKGROUND
            for *_, truth, found in compared(results, self.data)
        ]
        true, called = np.hstack(masks)
        yield {
            "Scans": len(masks),
            "Background IoU": 100 * (true & called).sum() / (true | called).sum(),
            "On the worst scan": min(
                100 * m.all(axis=0).sum() / m.any(axis=0).sum() for m in masks
            ),
            "Plant points kept, %": 100 * (1 - called[~true].mean()),
        }

    def pods(self) -> Iterator[Row]:
        for name, scanner in SCANNERS.items():
            scans = self.simulated("soybean", self.count, name, stage="mature", **scanner)
            for command, labels in LABELS.items():
                results = self.run(command, "soybean", scans, scans.name)
                yield {"Scanner": name, "Labels": labels} | self.pod_scores(scans, results)

    def pod_scores(self, scans: Path, results: Results) -> dict[str, float]:
        true_organs = {(r["file"], r["instance"]): r for r in rows_of(scans / "truth_organs.csv")}
        scores, errors = LabelScores(STANDARD_CLASSES, STANDARD_CLASSES), defaultdict(list)
        traits = {"pod_count": "Pod count", "plant_height_mm": "Height, mm"}
        traits |= {"main_stem_length_mm": "Main stem, mm", "stem_diameter_mm": "Stem diameter, mm"}
        plants = zip(rows_of(scans / "truth_plants.csv"), compared(results, scans), strict=True)
        for plant, (row, organs, truth, found) in plants:
            scores.add(truth, found)
            for trait, heading in traits.items():
                errors[heading] += [row[trait] - float(plant[trait])] if trait in row else []
            for organ, match in matched_organs(organs, "pod", truth, found):
                for size in ("length", "width") if "length_mm" in organ else ():
                    true = float(true_organs[row["file"], match][f"{size}_mm"])
                    errors[f"Pod {size}, mm"].append(organ[f"{size}_mm"] - true)
        found = {
            "Plants": len(results.plants),
            "Pod AP50": scores.summary()["classes"]["pod"]["ap50"],
        }
        return found | {heading: rmse(each) for heading, each in errors.items()}

    def seasons(self) -> Iterator[Row]:
        scans = self.simulated("cotton", max(1, self.count // 5), "seasons", dates=10)
        results = self.run("analyze", "cotton", scans, scans.name)
        scores = LabelScores(STANDARD_CLASSES, STANDARD_CLASSES)
        plants = zip(rows_of(scans / "truth_plants.csv"), compared(results, scans), strict=True)
        for plant, (row, _, truth, found) in plants:
            predicted = found._replace(period=row.get("growth_period"))
            scores.add(truth._replace(period=int(plant["growth_period"])), predicted)
        summary = scores.summary()
        yield {"Of": "scans", "Measure": "number", "Value": summary["scans"]}
        for name in ("bud", "flower", "boll", "leaf", "main_stem"):
            for key, measure in (("iou", "IoU"), ("count_rmse", "count RMSE")):
                if key in summary["classes"].get(name, {}):
                    yield {"Of": name, "Measure": measure, "Value": summary["classes"][name][key]}
        yield {"Of": "growth period", "Measure": "right, %", "Value": summary["period_accuracy"]}
        seasons = zip(rows_of(scans / "truth_series.csv"), results.series, strict=True)
        for number, (true, row) in enumerate(seasons, start=1):
            rate = row.get("shedding_rate_percent", np.nan)
            yield {
                "Of": f"shedding rate, season {number}",
                "Measure": "error in percentage points",
                "Value": rate - float(true["shedding_rate_percent"]),
            }

    def flags(self) -> Iterator[Row]:
        """Each model on each real set, its own and the others."""
        for model in REAL:
            rows = []
            for folder in REAL.values():
                classes, own = self.classes(model, folder), folder == REAL[model]
                results = self.on_real(model, folder, most=0 if own else FLAG_SCANS)
                for row, _, truth, found in compared(results, self.data):
                    (scores := LabelScores(*classes)).add(truth, found)
                    flagged = "unfamiliar_scan" in row.get("flags", "")
                    rows.append((own, flagged, row["confidence"], scores.summary()["miou"]))
            own, flagged, confidence, miou = np.transpose(rows)
            yield {
                "Model": model,
                "Flagged in its own set, %": 100 * flagged[own == 1].mean(),
                "In the other two, %": 100 * flagged[own == 0].mean(),
                "mIoU if flagged": miou[flagged == 1].mean(),
                "mIoU if not": miou[flagged == 0].mean(),
                "Rank correlation of mIoU and confidence": spearmanr(confidence, miou).statistic,
            }


def run_parts(description: str | None, kind: type[Bench], name: str, parts: Sequence[str]) -> None:
    parser = new_parser(description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--split", default="test")
    parser.add_argument(
        "--count", type=int, default=COUNT, help="simulated plants; a season counts 5"
    )
    parser.add_argument("--points", type=int, default=POINTS, help="in a simulated scan")
    parser.add_argument("--work", type=Path, help="a folder that keeps the scans and results")
    arguments = parser.parse_args()
    if arguments.save and (arguments.model or arguments.split != "test"):
        parser.error("--save is for the bundled models on `test`")
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        bench = kind(
            arguments.data,
            arguments.work or Path(scratch),
            arguments.split,
            arguments.count,
            arguments.points,
            arguments.model,
        )
        for part in arguments.only.split(","):
            publish(f"{name}_{part}", list(getattr(bench, part)()), arguments.save)


if __name__ == "__main__":
    run_parts(__doc__, Bench, "models", PARTS)
