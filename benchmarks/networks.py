"""Times the networks against plain PyTorch: python benchmarks/networks.py [--json] [--save]

Both sides get the same simulated plants, full-width networks with a class head, and AdamW. Times
include every neighbour search. A forward pass is one cloud, and a training step is two. Each side
runs in a process of its own, and both tell the C allocator to keep freed memory.
`--json` prints PyTorch's time over ours. PyTorch is needed only here: pip install torch
"""

import json
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from saved import new_parser, publish
from scipy.spatial import KDTree

from phenojax.allocator import keep_freed_memory
from phenojax.geometry.sampling import in_plant_radii
from phenojax.simulation import simulate_plant

CASES = {"resdgcnn": ("cotton", None, 2048), "pvsegnet": ("soybean", "mature", 10_240)}
CASES["point_unet"] = CASES["pvsegnet"]
PEERS = {"resdgcnn": "ResDGCNN", "pvsegnet": "PVSegNet", "point_unet": "PointNet++"}
CLASSES = 8
WARM_UP = 2


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(WARM_UP + repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP:])


def time_ours(name: str, points: np.ndarray, classes: np.ndarray, repeats: int) -> dict[str, float]:
    import jax

    from phenojax import ops
    from phenojax.inference.inputs import NetworkInputs, joined, network_inputs
    from phenojax.nn import Segmenter, build_backbone
    from phenojax.training.examples import Example
    from phenojax.training.optimizers import make_optimizer
    from phenojax.training.step import initial_state, make_step

    network = Segmenter(build_backbone({"name": name}), (False,) * CLASSES)

    def inputs(count: int) -> NetworkInputs:
        return joined([network_inputs(cloud, len(cloud), network) for cloud in points[:count]])

    optimizer = make_optimizer("adamw", 0.01)
    state = initial_state(network, optimizer, inputs(1), seed=0)
    forward, step = ops.tuned_jit(network.apply), make_step(network, optimizer)
    labels = (
        np.eye(CLASSES, dtype=bool)[classes],
        0 * classes,
        np.zeros(2, np.int32),
        np.zeros((2, CLASSES), bool),
    )

    def train() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(step(state, Example(inputs(2), *labels), 1e-3, 0.0))

    return {
        "forward": median_ms(
            lambda: jax.block_until_ready(forward(state.weights, *inputs(1))), repeats
        ),
        "step": median_ms(train, repeats),
    }


def time_pytorch(
    name: str, points: np.ndarray, classes: np.ndarray, repeats: int, sort: bool
) -> dict[str, float]:
    import torch
    import torch_networks
    from torch_networks import PointNet2, PVSegNet, ResDGCNN

    torch_networks.SORT_WHOLE_ROWS = sort
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    x = torch.tensor(points * 0.45, dtype=torch.float32).transpose(1, 2).contiguous()
    if name == "resdgcnn":  # its six normal channels come free here; our side computes them
        x = torch.cat([x, x, x], 1)
    labels = torch.tensor(classes, dtype=torch.long)
    network = {"resdgcnn": ResDGCNN, "pvsegnet": PVSegNet, "point_unet": PointNet2}[name](CLASSES)
    optimizer = torch.optim.AdamW(network.parameters())

    def train() -> None:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        loss.item()

    network.eval()
    with torch.inference_mode():
        forward = median_ms(lambda: network(x[:1]).cpu(), repeats)
    network.train()
    return {"forward": forward, "step": median_ms(train, repeats)}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument(
        "--networks",
        default="resdgcnn,pvsegnet",
        help="also point_unet, the default network, which is timed against PointNet++",
    )
    parser.add_argument("--sort", action="store_true", help="let PyTorch search by sorting")
    arguments = parser.parse_args()
    ratios, rows = {}, []
    for name in arguments.networks.split(","):
        crop, stage, count = CASES[name]
        clouds = [simulate_plant(crop, seed, stage=stage, points=count).cloud for seed in (1, 2)]
        # Neighbours lie together in memory, as in the samples that the product draws.
        clouds = [cloud.select(KDTree(cloud.points).indices) for cloud in clouds]
        points = np.stack([in_plant_radii(cloud.points) for cloud in clouds])
        classes = np.stack([np.maximum(cloud.classes, 0) for cloud in clouds])
        sides = []
        for timer in (partial(time_pytorch, sort=arguments.sort), time_ours):
            spawn = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(1, spawn, initializer=keep_freed_memory) as process:
                sides.append(
                    process.submit(timer, name, points, classes, arguments.repeats).result()
                )
        theirs, ours = sides
        ratios[name] = {work: round(theirs[work] / ours[work], 2) for work in ours}
        row = {"Ours": f"`{name}`", "In PyTorch": PEERS[name], "Points": count}
        rows += [
            row
            | {"Work": work, "PyTorch, ms": theirs[work], "Ours, ms": ours[work]}
            | {"Times faster": theirs[work] / ours[work]}
            for work in ours
        ]
    if arguments.json:
        print(json.dumps(ratios))
    else:
        publish("networks", rows, arguments.save, ["torch"])


if __name__ == "__main__":
    main()
