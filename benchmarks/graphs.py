"""Stems, nodes and counts through the whole of `analyze`, with each scan measured by itself.

    python benchmarks/graphs.py [--data=DIR] [--only=repeat,dates,...] [--save]

No real set has true nodes or stem lengths. So real plants are scored by whether two samples of
one scan agree, and by whether they grow from date to date. An empty cell is a miss. `marks`
compares nodes with `node_marks.csv`, whose heights a model read from pictures of `val` plants.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from models import Bench, compared, matched_angles, rows_of, run_parts
from saved import Row
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

import phenojax
from phenojax import io
from phenojax.core.classes import BACKGROUND, BOLL, LEAF, STANDARD_CLASSES, STEM
from phenojax.metrics.labels import LabelScores
from phenojax.simulation import STAGES

PARTS = ("repeat", "dates", "grasses", "harvest", "marks", "stages", "field")
MODELS = {"cotton-bolls": "cotton", "seedling-tracks": "seedling", "soybean-season": "soybean"}
GRASSES = ("maize", "sorghum")
SIMULATED_POINTS = 100_000
MARK_REACH = 3.0  # in percent of the stem's height


def percent(flags: list[bool]) -> float:
    return 100 * float(np.mean(flags))


def differ(first: Row, second: Row, column: str) -> float:
    """By how much the second is larger; NaN, which fails every comparison, for an empty cell."""
    return second.get(column, np.nan) - first.get(column, np.nan)


class GraphBench(Bench):
    def sampled(self, folder: str, seed: int) -> list[Row]:
        """The rows of a random four-fifths of each scan, turned about up."""
        scans, rng = self.work / f"{folder}_sample_{seed}", np.random.default_rng(seed)
        rows = [r for r in rows_of(self.data / folder / "samples.csv") if r["split"] == self.split]
        for row in rows:
            points = io.read(self.data / folder / row["file"]).points
            turn = rng.uniform(0, 2 * np.pi) * np.array(io.parse_up(row["up"] or "z"))
            kept = points[rng.permutation(len(points))[: 4 * len(points) // 5]]
            io.write_ply(scans / row["file"], io.Cloud(Rotation.from_rotvec(turn).apply(kept)))
        io.write_table(scans / "samples.csv", list(rows[0]), rows)
        return self.run("analyze", MODELS[folder], scans, scans.name).plants

    def repeat(self) -> Iterator[Row]:
        for folder, organ in (("cotton-bolls", "boll"), ("seedling-tracks", "leaf")):
            pairs = list(zip(self.sampled(folder, 1), self.sampled(folder, 2), strict=True))
            apart = {
                column: np.abs([differ(*pair, column) for pair in pairs])
                for column in (f"{organ}_count", "branch_count", "node_count")
            }
            # Without a scale, the table has no lengths, and the graphs do.
            lengths = [self.stem_lengths(folder, seed) for seed in (1, 2)]
            yield {
                "Set": folder,
                "Scans": len(pairs),
                "Same boll or leaf count, %": percent(apart[f"{organ}_count"] == 0),
                "Same branch count, %": percent(apart["branch_count"] == 0),
                "Nodes within 1, %": percent(apart["node_count"] <= 1),
                "Stem length within 3%, %": percent(np.abs(lengths[0] / lengths[1] - 1) <= 0.03),
            }

    def stem_lengths(self, folder: str, seed: int) -> np.ndarray:
        name = f"{folder}_sample_{seed}"
        graphs = self.run("analyze", MODELS[folder], self.work / name, name).graphs
        return np.array([graph.main_stem.length if graph else np.nan for graph in graphs])

    def dates(self) -> Iterator[Row]:
        for folder in ("seedling-tracks", "soybean-season"):
            rows = self.on_real(MODELS[folder], folder).plants
            rows = sorted(rows, key=lambda row: (row["plant"], row["date"]))
            seasons = [list(each) for _, each in itertools.groupby(rows, lambda row: row["plant"])]
            counted = [[row for row in season if "node_count" in row] for season in seasons]
            steps = [step for season in seasons for step in itertools.pairwise(season)]
            # A soybean scan may be too sparse for a node count. Its step is judged by the stem.
            lenient = folder == "soybean-season"
            nodes = np.array([differ(*step, "node_count") for step in steps])
            keeps_nodes = (nodes >= 0) | (lenient & np.isnan(nodes))
            column = "main_stem_length_mm"
            keeps_stem = [differ(*step, column) > -0.05 * step[0].get(column, 0) for step in steps]
            ends = [(season[0], season[-1]) for season in counted if season]
            leafier = [pair for pair in ends if differ(*pair, "leaf_count") >= 3]
            yield {
                "Set": folder,
                "Steps": len(steps),
                "No node lost, %": percent(keeps_nodes),
                "Under 5% of the stem lost, %": percent(keeps_stem),
                "Both, %": percent(keeps_nodes & keeps_stem),
                "Scans with no node count, %": percent(["node_count" not in row for row in rows]),
                "Plants that gain three leaves": len(leafier),
                "Of those, gain a node": sum(differ(*pair, "node_count") > 0 for pair in leafier),
            }

    def grasses(self) -> Iterator[Row]:
        for folder in ("seedling-tracks", "seedlings", "maize-leaves"):
            scans = [
                (row, len(set(truth.instances[truth.classes == LEAF]) - {0}))
                for row, _, truth, _ in compared(self.on_real("seedling", folder), self.data)
                if row.get("species", "maize") in GRASSES
            ]
            yield {
                "Set": folder,
                "Scans": len(scans),
                "No branch, %": percent([row.get("branch_count") == 0 for row, _ in scans]),
                "Leaf count within 1": sum(
                    abs(row.get("leaf_count", np.nan) - true) <= 1 for row, true in scans
                ),
            }

    def harvest(self) -> Iterator[Row]:
        folder = "cotton-harvest"
        ((row, _, truth, found),) = compared(self.on_real("cotton", folder), self.data)
        (scores := LabelScores(*self.classes("cotton", folder))).add(truth, found)
        columns = ("primary_branch_count", "boll_count", "leaf_count", "bud_count")
        columns += ("main_stem_length_mm", "plant_height_mm")
        yield {f"`{name}`": row.get(name) for name in columns} | {"mIoU": scores.summary()["miou"]}

    def marks(self) -> Iterator[Row]:
        marked = rows_of(Path(__file__).with_name("node_marks.csv"))
        for folder, marks in itertools.groupby(marked, lambda mark: mark["set"]):
            sheet = {row["file"]: row for row in rows_of(self.data / folder / "samples.csv")}
            counts = []
            for mark in marks:
                scan, up = self.data / folder / mark["file"], sheet[mark["file"]]["up"]
                out, model = self.work / f"marked_{scan.stem}", self.models[MODELS[folder]]
                (graph,) = phenojax.analyze(scan, model, out, up=up, workers=1).graphs
                cloud, stem = io.read(scan), graph.main_stem
                heights = cloud.points[cloud.classes == STEM] @ io.parse_up(up)
                found = (stem.at(stem.nodes) @ io.parse_up(up) - heights.min()) / np.ptp(heights)
                true = np.array(mark["heights_percent"].split(), float)
                far = np.abs(100 * found[:, None] - true) > MARK_REACH
                counts.append((len(true), len(found), (~far[linear_sum_assignment(far)]).sum()))
            true, found, matched = np.transpose(counts)
            yield {
                "Set": folder,
                "Plants": len(counts),
                "Marked nodes": true.sum(),
                "Found": found.sum(),
                "At a mark": matched.sum(),
                "Count MAE": np.abs(found - true).mean(),
            }

    def upright(self, crop: str, stage: str, count: int) -> Path:
        scans = self.work / f"{crop}_{stage}_upright"
        if not scans.exists():
            seed = [self.seed, STAGES[crop].index(stage)]
            phenojax.simulate(crop, count, seed, scans, stage, min(self.points, SIMULATED_POINTS))
            rows = [row | {"period": ""} for row in rows_of(scans / "samples.csv")]
            io.write_table(scans / "samples.csv", list(rows[0]), rows)
        return scans

    def stem_errors(self, crop: str, model: str, stage: str, count: int) -> Iterator[list[float]]:
        """Of each plant: nodes, length, matched branches, and true and found ones together."""
        scans = self.upright(crop, stage, count)
        results = self.run("analyze", model, scans, scans.name)
        organs = rows_of(scans / "truth_organs.csv"), list(results.organs)
        for true, row in zip(rows_of(scans / "truth_plants.csv"), results.plants, strict=True):
            junctions = [
                np.array([[o[key] for key in (*"xyz", "angle_deg")] for o in own], float)
                for rows in organs
                for own in [[o for o in rows if (o["organ"], o["file"]) == ("branch", row["file"])]]
            ]
            junctions = [each.reshape(-1, 4) for each in junctions]
            yield [
                abs(row.get("node_count", 0) - int(true["node_count"])),
                abs(row.get("main_stem_length_mm", 0) / float(true["main_stem_length_mm"]) - 1),
                len(matched_angles(*junctions)),
                sum(map(len, junctions)),
            ]

    def stages(self) -> Iterator[Row]:
        count = max(1, self.count // 3)
        groups = {
            f"{crop}, {stage}": list(self.stem_errors(crop, crop, stage, count))
            for crop in ("soybean", "cotton")
            for stage in STAGES[crop]
        }
        groups["all"] = list(itertools.chain(*groups.values()))
        for name, errors in groups.items():
            nodes, lengths, matched, branches = np.transpose(errors)
            yield {
                "Plants": name,
                "n": len(errors),
                "Node count MAE": nodes.mean(),
                "Stem length MAPE, %": 100 * lengths.mean(),
                "Branch F": 2 * matched.sum() / branches.sum() if branches.any() else None,
            }

    def field(self) -> Iterator[Row]:
        scans = self.upright("field_cotton", "defoliated", self.count)
        scores, counts = LabelScores(STANDARD_CLASSES, STANDARD_CLASSES), []
        for row, _, truth, found in compared(
            self.run("analyze", "cotton", scans, scans.name), scans
        ):
            plant = truth.classes != BACKGROUND
            scores.add(truth._replace(classes=np.where(plant, truth.classes, -1)), found)
            false = row.get("leaf_count", 0) + row.get("bud_count", 0)
            counts.append(
                (len(set(truth.instances[truth.classes == BOLL])), row["boll_count"], false)
            )
        true, found, false = np.transpose(counts)
        yield {
            "Plants": len(counts),
            "Bolls": f"{true.min()} to {true.max()}",
            "mIoU": scores.summary()["miou"],
            "Boll count MAPE, %": 100 * np.abs(found / true - 1).mean(),
            "False leaves and buds a plant": false.mean(),
        }


if __name__ == "__main__":
    run_parts(__doc__, GraphBench, "graphs", PARTS)
