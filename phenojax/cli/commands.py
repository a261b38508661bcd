"""Each command: one call of the public function of that name, and what it prints."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import phenojax

if TYPE_CHECKING:
    from phenojax.results.tables import Results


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
    print(
        f"{len(results.plants) - failed} scans ok, {failed} failed: {results.folder / 'plants.csv'}"
    )
    return int(bool(failed))


COMMANDS: dict[str, Callable[..., int]] = {
    "analyze": _analyze,
    "measure": _measure,
    "evaluate": _evaluate,
    "train": _train,
    "simulate": _simulate,
    "validate": _validate,
    "inspect": _inspect,
}
