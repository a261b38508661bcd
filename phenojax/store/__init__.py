"""The results folder's state: which scan is which, what is done, and what a person changed.

A run opens a `Store` and makes a `plan` from it. A worker takes each `Task` of the plan through a
`ScanUpdate`, and the run's `Writer` keeps the outcome. `plant_rows` then gives the tables' rows.
"""

from phenojax.store.folder import Store, known_scans, opened_store
from phenojax.store.graphs import write_graph
from phenojax.store.labels import PointLabels
from phenojax.store.planning import plan
from phenojax.store.records import FORMAT_VERSION, Plant, Result, Row
from phenojax.store.rows import PlantRow, plant_rows
from phenojax.store.tasks import MEASURED_BY, Task
from phenojax.store.update import Outcome, ScanUpdate, failed_outcome
from phenojax.store.writer import Writer, writing

__all__ = [
    "FORMAT_VERSION",
    "MEASURED_BY",
    "Outcome",
    "Plant",
    "PlantRow",
    "PointLabels",
    "Result",
    "Row",
    "ScanUpdate",
    "Store",
    "Task",
    "Writer",
    "failed_outcome",
    "known_scans",
    "opened_store",
    "plan",
    "plant_rows",
    "write_graph",
    "writing",
]
