"""Each result's `PlantGraph`, as plain arrays in the frame and unit of the scan's file."""

import logging
import zipfile
from pathlib import Path

import numpy as np

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.structure.graph import Attachment, Axis, Kind, PlantGraph

FORMAT_VERSION = 1

_log = logging.getLogger(__name__)


def write_graph(path: Path, graph: PlantGraph) -> None:
    axes, places = graph.axes, np.reshape(list(graph.attachments.values()), (-1, 2))
    with io.atomic_write(path) as stream:
        np.savez(
            stream,
            format_version=FORMAT_VERSION,
            axes=np.array([(a.kind, a.parent, len(a.line), len(a.nodes)) for a in axes], np.int32),
            junctions=[axis.junction for axis in axes],
            vertices=np.vstack([axis.line for axis in axes]),
            radii=np.concatenate([axis.radii for axis in axes], dtype=np.float32),
            nodes=np.concatenate([axis.nodes for axis in axes]),
            organs=np.column_stack([list(graph.attachments), places[:, 0]]).astype(np.int64),
            organs_along=places[:, 1],
        )


def read_graph(path: Path) -> PlantGraph | None:
    """None if it is lost or damaged."""
    try:
        with path.open("rb") as stream, np.load(stream) as file:
            stored = dict(file)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        _log.warning(
            "%s: this graph is lost or damaged. To make it again, delete the file if it is there, "
            "and run with its scan among the inputs",
            path,
        )
        return None
    if stored["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: it was written by a newer phenojax")
    kinds, parents, vertex_counts, node_counts = stored["axes"].T.tolist()
    lines, radii = (
        np.split(stored[n], np.cumsum(vertex_counts)[:-1]) for n in ("vertices", "radii")
    )
    nodes = np.split(stored["nodes"], np.cumsum(node_counts)[:-1])
    axes = map(Axis, map(Kind, kinds), lines, radii, nodes, parents, stored["junctions"].tolist())
    instances, bearers = stored["organs"].T.tolist()
    places = map(Attachment, bearers, stored["organs_along"].tolist())
    return PlantGraph(tuple(axes), dict(zip(instances, places, strict=True)))
