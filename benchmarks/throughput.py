"""Clouds a second through the bundled soybean network, neighbour search included.

python benchmarks/throughput.py [--points=10240] [--batches=1,16,64]
"""

import argparse

import jax
from networks import median_ms

from phenojax import load_model, ops
from phenojax.geometry.sampling import in_plant_radii
from phenojax.inference.ensemble import compiled_forward
from phenojax.inference.inputs import joined, network_inputs
from phenojax.simulation import simulate_plant


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10_240)
    parser.add_argument("--batches", default="1" if jax.default_backend() == "cpu" else "1,16,64")
    arguments = parser.parse_args()
    model = load_model("soybean")
    forward = compiled_forward(model.network)
    plant = simulate_plant("soybean", 0, stage="mature", points=arguments.points)
    points = in_plant_radii(plant.cloud.points)
    print(f"{jax.devices()[0].device_kind}, {ops.default_backend()} search")
    for size in map(int, arguments.batches.split(",")):

        def run(size: int = size) -> None:
            clouds = [network_inputs(points, len(points), model.network) for _ in range(size)]
            jax.block_until_ready(forward(model.weights, joined(clouds)))

        print(f"batch {size:3}: {1000 * size / median_ms(run, 5):.1f} clouds a second")


if __name__ == "__main__":
    main()
