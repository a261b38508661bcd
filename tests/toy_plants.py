"""A stem with flat leaves and round bolls: quick to make, and easy to learn."""

import numpy as np

from phenojax import io

TOY_CLASSES = {0: ("leaf",), 1: ("stem", "main_stem"), 4: ("boll",)}
LEAVES, BOLLS, HEIGHT_MM = 4, 2, 300.0

# A network and a budget small enough to train within a test.
TINY = {
    "network.widths": (24, 32),
    "network.encoder_blocks": (1, 1),
    "network.decoder_blocks": (1,),
    "sampling.points": 512,
    "sampling.samples": 2,
    "sampling.turns": 2,
    "train.steps": 400,
    "train.validations": 2,
    "train.learning_rate": 0.01,
}


def toy_plant(seed, points=2000):
    """In millimetres with z up. Only the leaves have instance labels."""
    rng, shape = np.random.default_rng([seed, 1]), np.random.default_rng(seed)
    count = points // 8
    turn, rise = rng.uniform(0, 2 * np.pi, (2, points - 6 * count))
    stem = np.c_[4 * np.cos(turn), 4 * np.sin(turn), rise / (2 * np.pi) * HEIGHT_MM]
    parts = [(stem, 1, 0)]
    for organ in range(LEAVES + BOLLS):
        yaw = 2.4 * organ + shape.uniform(0, 0.5)
        place = np.array([45 * np.cos(yaw), 45 * np.sin(yaw), 40 + 44 * organ])
        if organ % 3 == 1:
            ball = rng.normal(size=(count, 3))
            parts.append((place + 18 * ball / np.linalg.norm(ball, axis=1)[:, None], 4, 0))
        else:
            angle, radius = rng.uniform(0, 2 * np.pi, count), 34 * np.sqrt(rng.random(count))
            disc = radius[:, None] * np.c_[np.cos(angle), np.sin(angle), 0.2 * np.cos(angle)]
            parts.append((place + disc, 0, organ + 1))
    sizes = [len(part[0]) for part in parts]
    xyz = np.concatenate([part[0] for part in parts]).astype(np.float32).astype(float)
    labels = (np.repeat([part[i] for part in parts], sizes).astype(np.int32) for i in (1, 2))
    return io.Cloud(xyz, *labels)


def write_toy_folder(folder, splits=("train",) * 4 + ("val", "test"), table=TOY_CLASSES):
    rows = []
    for seed, split in enumerate(splits):
        io.write_ply(folder / f"toy_{seed}.ply", toy_plant(seed))
        cells = {"plant": f"00{seed}", "unit": "mm", "split": split, "up": "z"}
        rows.append({"file": f"toy_{seed}.ply"} | cells)
    io.write_table(folder / "samples.csv", list(rows[0]), rows)
    io.write_class_table(folder, table)
    return folder
