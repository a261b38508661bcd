"""What `phenojax inspect` tells about a file."""

import numpy as np

from phenojax.core.classes import STANDARD_CLASSES, class_label
from phenojax.core.errors import InputError
from phenojax.geometry.neighbours import point_spacing
from phenojax.io import NO_INSTANCE, UNLABELLED, ClassTable, Cloud, is_splat
from phenojax.scene.preparation import scene_of


def describe(cloud: Cloud, classes: ClassTable | None = None) -> dict[str, object]:
    """Plain values, ready for JSON; lengths are in the file's unit.

    A cloud that cannot be a plant is still described: `problem` says why, and the scene's entries
    are None.
    """
    finite = cloud.finite()
    points = finite.points
    facts: dict[str, object] = {
        "points": len(cloud),
        "finite_points": len(finite),
        "faces": 0 if cloud.faces is None else len(cloud.faces),
        "splat": is_splat(cloud),
        "fields": list(cloud.fields),
        "bbox_min": points.min(axis=0).tolist() if len(finite) else None,
        "bbox_max": points.max(axis=0).tolist() if len(finite) else None,
        "spacing": point_spacing(points) if len(finite) > 1 else None,
        "classes": _class_counts(finite, classes or STANDARD_CLASSES),
        "instances": None,
    }
    if finite.instances is not None:
        facts["instances"] = len(np.unique(finite.instances[finite.instances != NO_INSTANCE]))
    try:
        scene = scene_of(finite)
    except InputError as error:
        unknown = dict.fromkeys(("up", "up_source", "background_points", "found", "flags"))
        return facts | unknown | {"problem": str(error)}
    return facts | {
        "up": (scene.up.round(4) + 0.0).tolist(),
        "up_source": scene.up_source,
        "background_points": int(scene.background.sum()),
        "found": list(scene.found),
        "flags": list(scene.flags),
        "problem": None,
    }


def _class_counts(cloud: Cloud, classes: ClassTable) -> dict[str, int] | None:
    if cloud.classes is None:
        return None
    names = {id_: class_label(names) for id_, names in classes.items()} | {UNLABELLED: "unlabelled"}
    counts: dict[str, int] = {}
    for id_, count in zip(*np.unique(cloud.classes, return_counts=True), strict=True):
        name = names.get(id_, f"id {id_}")
        counts[name] = counts.get(name, 0) + int(count)
    return counts
