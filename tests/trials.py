"""A folder of toy scans with its results, and what users do to both."""

from dataclasses import replace

import numpy as np

import phenojax
from phenojax import io
from toy_plants import toy_plant

POINTS, SPACING_MM = 640, 512
TABLES = ("plants.csv", "organs.csv", "internodes.csv", "series.csv", "groups.csv")


def toy_row(*seeds):
    """Plants side by side, along x."""
    plants = [toy_plant(seed, POINTS) for seed in seeds]
    moved = [plant.points + np.array([SPACING_MM * at, 0, 0]) for at, plant in enumerate(plants)]
    labels = (np.concatenate([getattr(p, key) for p in plants]) for key in ("classes", "instances"))
    return io.Cloud(np.concatenate(moved).astype(np.float32).astype(float), *labels)


def box(place, top=400):
    middle = SPACING_MM * place
    return f"{middle - 200} -200 -9 {middle + 200} 200 {top}"


def place_of(cloud):
    return np.rint(cloud.points[:, 0] / SPACING_MM)


def relabelled(cloud, where, class_=1):
    classes, instances = np.where(where, class_, cloud.classes), np.where(where, 0, cloud.instances)
    return replace(cloud, classes=classes, instances=instances)


def without_bolls(cloud, place=0):
    return relabelled(cloud, (cloud.classes == 4) & (place_of(cloud) == place))


def flags(row):
    return set(row["flags"].split(";"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Trial:
    def __init__(self, folder):
        self.scans, self.out = folder / "scans", folder / "results"
        self.clouds = self.out / "clouds"

    def add(self, name, *seeds):
        io.write_ply(self.scans / name, toy_row(*seeds))

    def sheet(self, *lines):
        (self.scans / "samples.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def run(self, inputs=None, **options):
        options = {"unit": "mm", "up": "z", "workers": 1} | options
        self.results = phenojax.measure(inputs or self.scans, self.out, **options)
        return self.results.plants

    def save(self, name, edit=without_bolls, under=None):
        """Returns the bytes that were saved."""
        io.write_ply(path := self.clouds / (under or name), edit(io.read(self.clouds / name)))
        return path.read_bytes()

    def type(self, row, **cells):
        rows = io.read_table(self.clouds / "samples.csv").rows
        rows[row] |= cells
        io.write_table(self.clouds / "samples.csv", list(rows[row]), rows)

    def table(self, name):
        return io.read_table(self.out / name).rows
