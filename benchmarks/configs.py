"""Trains packaged configs with their default schedules, and scores them on `test`.

    python benchmarks/configs.py [--only=NAME,NAME] [--save]

Finished runs under --workdir are reused, so their time is not reported.
"""

from pathlib import Path

from saved import new_parser, publish

import phenojax

CONFIGS = ("cotton", "soybean", "cotton_resdgcnn", "cotton_period", "soybean_pvsegnet")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--only", default=",".join(CONFIGS))
    parser.add_argument("--workdir", type=Path, default=Path("runs"))
    arguments, rows = parser.parse_args(), []
    for name in arguments.only.split(","):
        model = phenojax.train(name, arguments.workdir / name, {"train.minutes": 0})
        for scores in model.card.scores["test"]:
            rows.append(
                {
                    "Config": f"`{name}`",
                    "Scored on": scores["data"],
                    "mIoU": scores.get("miou"),
                    "Pod AP50": scores["classes"].get("pod", {}).get("ap50"),
                    "Period right, %": scores.get("period_accuracy"),
                }
            )
    publish("configs", rows, arguments.save)


if __name__ == "__main__":
    main()
