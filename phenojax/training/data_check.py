"""Whether a run goes on with the plants that it began with.

A data set's `digest` changes with any edit that might alter a record. Its `records_digest` changes
only when one does, but is not known until the data set is built.
"""

import hashlib
import logging
from pathlib import Path

from phenojax import io
from phenojax.datasets.plants import Plants

_RECORDS_DIGEST = "records.sha256"

_log = logging.getLogger(__name__)


def note_records(workdir: Path, dataset: Plants) -> None:
    with io.atomic_write(workdir / _RECORDS_DIGEST) as stream:
        stream.write(dataset.records_digest().encode())


def has_same_records(workdir: Path, dataset: Plants, earlier_digest: str) -> bool:
    """For a run that began under another `digest`. It builds the data set to find out."""
    dataset.prepare()
    if (noted := workdir / _RECORDS_DIGEST).exists():
        return noted.read_bytes() == dataset.records_digest().encode()
    if same := _has_same_folders(workdir, dataset, earlier_digest):
        note_records(workdir, dataset)
    return same


def _has_same_folders(workdir: Path, dataset: Plants, earlier_digest: str) -> bool:
    """A run of version 0.1.0 noted no records, only one digest of its folders and of the
    simulator's source text. The simulator's settings are checked with all the others."""
    folders = [source for source in dataset.sources if not source.simulated]
    if len(folders) == len(dataset.sources):
        digests = "".join(folder.digest() for folder in folders)
        return earlier_digest == hashlib.sha256(digests.encode()).hexdigest()[:16]
    if folders:
        _log.warning(
            "%s was started by an older version, so a change to its scans or labels cannot be "
            "seen. If you changed any, give another --workdir",
            workdir,
        )
    return True
