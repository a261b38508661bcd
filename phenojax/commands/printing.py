"""Each command: one call of the public function of that name, and what it prints."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import phenojax

if TYPE_CHECKING:
    from phenojax.export.tables import Results


_DEMO_COLUMNS = ("file", "plant_height_mm", "stem_diameter_mm", "pod_count", "mean_pod_length_mm")


def _demo(**arguments: Any) -> int:
    results = phenojax.demo(**arguments)
    print(
        "Simulated soybean plants, as measured:\n"
        + "".join(f"{name:>19}" for name in _DEMO_COLUMNS)
    )
    for row in results.plants:
        cells = (row.get(name, "") for name in _DEMO_COLUMNS)
        print(
            "".join(
                f"{cell:>19.1f}" if isinstance(cell, float) else f"{cell:>19}" for cell in cells
            )
        )
    return _report(results)


def _analyze(**arguments: Any) -> int:
    return _report(phenojax.analyze(**arguments))


def _measure(**arguments: Any) -> int:
    return _report(phenojax.measure(**arguments))


def _evaluate(as_json: bool = False, **arguments: Any) -> int:
    from phenojax.metrics.labels import format_scores

    scores = phenojax.evaluate(**arguments)
    print(json.dumps(scores, indent=2) if as_json else format_scores(scores))
    return int(bool(scores["failed"]))


def _train(**arguments: Any) -> int:
    phenojax.train(**arguments)
    return 0


def _simulate(**arguments: Any) -> int:
    print(f"Wrote {arguments['count']} simulated plants to {phenojax.simulate(**arguments)}")
    return 0


def _validate(as_json: bool = False, **arguments: Any) -> int:
    report = phenojax.validate(**arguments)
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
    return 0


def _inspect(as_json: bool = False, **arguments: Any) -> int:
    facts = phenojax.inspect(**arguments)
    lines = (f"{name:18} {value}" for name, value in facts.items() if value is not None)
    print(json.dumps(facts, indent=2) if as_json else "\n".join(lines))
    return 0


def _report(results: "Results") -> int:
    failed = len(results.failed)
    tables, report = (results.folder / name for name in ("plants.csv", "report.html"))
    print(f"{len(results.plants) - failed} plants ok, {failed} failed. See {tables} and {report}")
    return int(bool(failed))


COMMANDS: dict[str, Callable[..., int]] = {
    "demo": _demo,
    "analyze": _analyze,
    "measure": _measure,
    "evaluate": _evaluate,
    "train": _train,
    "simulate": _simulate,
    "validate": _validate,
    "inspect": _inspect,
}
