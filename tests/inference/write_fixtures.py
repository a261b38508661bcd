"""Writes `exports/release_0_1.tar.xz`. Run it with release 0.1.0 (7fdd425) and `tests` on the path.

`exports/` holds a tiny export of each network with random weights, and `answers.json` what that
release made of each. `run/` is a finished run on the plants in `plants/`.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from phenojax.model import Card, Model, OutputClass, save_model
from phenojax.model.card import Heads
from phenojax.model.inputs import network_inputs

import phenojax
from phenojax import io
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from stored_models import RUN, answers, sample
from toy_plants import TOY_CLASSES, toy_plant

PLAIN, CLASSIFIER = Heads("none"), Heads("none", period=True, labels_points=False)
UNET = {"widths": (8, 8, 8), "encoder_blocks": (1, 2, 1), "decoder_blocks": (2, 1)}
NETWORKS = {
    "point_unet": (UNET, Heads("edges", period=True)),
    "pvsegnet": ({"detail": True}, PLAIN),
    "resdgcnn": ({}, PLAIN),
    "dgcnn": ({}, PLAIN),
    "pointnet": ({}, Heads("pointgroup")),
    "pointnet2": ({}, PLAIN),
    "pointnet2_ssg": ({"detail": True}, PLAIN),
    "pointnet2_msg": ({}, PLAIN),
    "pointnet2_classifier": ({}, CLASSIFIER),
    "pointnet2_counter": ({}, CLASSIFIER),
}


def random_model(name, settings, heads):
    architecture = {"name": name} | ({} if name == "point_unet" else {"width": 0.005}) | settings
    classes = tuple(OutputClass(id_, names, id_ != 1) for id_, names in TOY_CLASSES.items())
    sampling, rng = Sampling(points=128, samples=1), np.random.default_rng(0)
    card = Card("cotton", architecture, heads, classes, sampling, "learned", EdgeGrouping())
    network = Model(card, None).network

    def drawn(path, leaf):  # from few values, which pack small
        values = rng.integers(-2, 3, leaf.shape).astype(np.float32)
        if path[-1].key in ("variance", "scale"):
            return 1 + values / 8
        return values / np.float32(np.sqrt(2 * leaf.shape[0]) if leaf.ndim == 2 else 8)

    inputs = network_inputs(sample(), 128, network)
    shapes = jax.eval_shape(network.init, jax.random.key(0), *inputs)
    return Model(card, jax.tree.map_with_path(drawn, shapes))


def write(folder):
    models = {name: random_model(name, *case) for name, case in NETWORKS.items()}
    found = {name: answers(model) for name, model in models.items()}
    main, known = models["point_unet"], np.eye(8, dtype=np.float32)
    period, pods = models["pointnet2_counter"], models["dgcnn"]
    models["nested"] = Model(main.card, main.weights, period, known, pods)
    for name, model in models.items():
        save_model(model, folder / "exports" / name)
    digests = {name: model.digest() for name, model in models.items()}
    (folder / "answers.json").write_text(json.dumps({"outputs": found, "digests": digests}))

    rows = []
    for seed, split in enumerate(("train", "train", "val")):
        io.write_ply(folder / "plants" / f"toy_{seed}.ply", toy_plant(seed, 400))
        rows.append({"file": f"toy_{seed}.ply", "unit": "mm", "split": split, "up": "z"})
    io.write_table(folder / "plants" / "samples.csv", list(rows[0]), rows)
    io.write_class_table(folder / "plants", TOY_CLASSES)
    paths = {"data.path": folder / "plants", "teacher": folder / "exports" / "nested"}
    phenojax.train("cotton", folder / "run", RUN | paths)
    (folder / "run" / "curves.png").unlink()
    for marker in folder.rglob("commit_success.txt"):
        marker.write_bytes(b"")  # it names the folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        shutil.make_archive(str(Path(sys.argv[0]).parent / "exports/release_0_1"), "xztar", scratch)
