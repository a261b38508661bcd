"""The points and labels that records name. Each file is written once, and never changed."""

import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Shaped

from phenojax import io
from phenojax.io.formats.splats import SPLAT_FIELDS
from phenojax.store.cloud_files import set_class_fields
from phenojax.store.labels import PointLabels, narrowed
from phenojax.store.records import Damaged

_FIELD = "field_"
_Arrays = Mapping[str, Shaped[np.ndarray, "..."] | None]


def array_file(name: str) -> str:
    return f"{name}.npz"


class Arrays:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: tuple[str, PointLabels] | None = None  # one only, as a scan has many plants

    def save_points(self, cloud: io.Cloud) -> str:
        """With all that labelling it again would need, but no colours or other fields."""
        with np.errstate(over="ignore"):
            narrow = cloud.points.astype(np.float32)
        needed = [*set_class_fields(cloud), *(SPLAT_FIELDS if io.is_splat(cloud) else ())]
        return self._save(
            {
                "points": narrow if np.array_equal(narrow, cloud.points) else cloud.points,
                "classes": None if cloud.classes is None else narrowed(cloud.classes),
                "instances": None if cloud.instances is None else narrowed(cloud.instances),
                "faces": cloud.faces,
            }
            | {_FIELD + name: cloud.fields[name] for name in needed}
        )

    def points(self, name: str) -> io.Cloud:
        stored = self._load(name)
        classes, instances = (
            stored[key].astype(np.int32) if key in stored else None
            for key in ("classes", "instances")
        )
        fields = {
            key.removeprefix(_FIELD): v for key, v in stored.items() if key.startswith(_FIELD)
        }
        points = stored["points"].astype(np.float64)
        return io.Cloud(points, classes, instances, fields, stored.get("faces"))

    def save_labels(self, labels: PointLabels, with_confidence: bool = False) -> str:
        covered = labels.covered
        rows = slice(None) if covered.all() else covered
        confidence = labels.confidence if with_confidence else None
        name = self._save(
            {
                "count": np.array(len(covered)),
                "covered": np.packbits(covered),
                "classes": narrowed(labels.classes[rows]),
                "instances": narrowed(labels.instances[rows]),
                "confidence": None if confidence is None else confidence[rows].astype(np.float32),
            }
        )
        self._last = name, labels
        return name

    def labels(self, name: str) -> PointLabels:
        if self._last is None or self._last[0] != name:
            stored = self._load(name)
            count = int(stored["count"])
            rows = np.unpackbits(stored["covered"], count=count).view(bool)
            labels, confidence = PointLabels.none(count), None
            labels.classes[rows], labels.instances[rows] = stored["classes"], stored["instances"]
            if "confidence" in stored:
                confidence = np.full(count, np.nan, np.float32)
                confidence[rows] = stored["confidence"]
            self._last = name, PointLabels(labels.classes, labels.instances, confidence)
        return self._last[1]

    def _save(self, arrays: _Arrays) -> str:
        name = uuid.uuid4().hex
        present = {key: values for key, values in arrays.items() if values is not None}
        with io.atomic_write(self._folder / array_file(name)) as stream:
            np.savez(stream, **present)  # type: ignore[arg-type]
        return name

    def _load(self, name: str) -> dict[str, np.ndarray]:
        path = self._folder / array_file(name)
        try:
            with path.open("rb") as stream, np.load(stream) as stored:
                return dict(stored)
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile) as error:
            raise Damaged(path) from error
