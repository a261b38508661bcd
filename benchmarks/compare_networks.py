"""Trains networks at one budget, and scores them on `test`.

    python benchmarks/compare_networks.py --data=DIR [--steps=300] [--only=NAME,NAME] [--save]
    python benchmarks/compare_networks.py --config=soybean_pvsegnet --points=8192,10240

Everything but the network is the same in each row: data, samples, augmentation, optimizer and
steps. Finished runs under --workdir are reused.
"""

from pathlib import Path

from saved import new_parser, publish

import phenojax

NETWORKS = {
    "point_unet": {"name": "point_unet"},
    "resdgcnn": {"name": "resdgcnn"},
    "dgcnn": {"name": "dgcnn"},
    "pointnet": {"name": "pointnet"},
    "pointnet2": {"name": "pointnet2"},
    "pointnet2_ssg": {"name": "pointnet2_ssg"},
    "pointnet2_msg": {"name": "pointnet2_msg"},
    "pvsegnet": {"name": "pvsegnet"},
    "pvsegnet_detail": {"name": "pvsegnet", "detail": True},
    "pvsegnet_pvconv_only": {"name": "pvsegnet", "orientation": False},
    "pvsegnet_oe_only": {"name": "pvsegnet", "pvconv": False},
    "pvsegnet_neither": {"name": "pvsegnet", "pvconv": False, "orientation": False},
}


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--config", default="cotton")
    parser.add_argument(
        "--data", default="", help="a labelled folder; by default, simulated plants"
    )
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--points", default="2048", help="one row for each")
    parser.add_argument("--width", type=float, default=0.25, help="of the papers' networks")
    parser.add_argument("--only", default=",".join(NETWORKS))
    parser.add_argument("--workdir", type=Path, default=Path("runs/comparison"))
    arguments = parser.parse_args()
    budget = {"train.steps": arguments.steps, "train.minutes": 0, "train.validations": 1}
    budget |= {"sampling.samples": 2, "sampling.turns": 1, "grouping.method": "none"}
    rows = []
    for name in arguments.only.split(","):
        network = NETWORKS[name]
        if name != "point_unet":
            network = network | {"width": arguments.width, "normals": True}
        for points in map(int, arguments.points.split(",")):
            overrides = budget | {"data.path": arguments.data, "sampling.points": points}
            overrides |= {f"network.{key}": value for key, value in network.items()}
            model = phenojax.train(
                arguments.config, arguments.workdir / f"{name}_{points}", overrides
            )
            scores = model.card.scores["test"][0]
            ious = {
                f"IoU, {key.split('|')[0]}": each["iou"] for key, each in scores["classes"].items()
            }
            rows.append({"Network": f"`{name}`", "Points": points, "mIoU": scores["miou"]} | ious)
    publish("compare_networks", rows, arguments.save)


if __name__ == "__main__":
    main()
