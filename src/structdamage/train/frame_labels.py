"""The labels that lie among the frames of a recording, in any form that `build` reads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from structdamage.builders.declarations import declared
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import disk_files
from structdamage.builders.read import read_source
from structdamage.builders.sample import Sample, Tags
from structdamage.builders.vocabulary import LabelMap
from structdamage.dataset.source import Source
from structdamage.errors import BadInput, UserError
from structdamage.harmonize.annotations.labels import Harmonizer
from structdamage.imaging.decode import decode_luma
from structdamage.imaging.encode import decode_png
from structdamage.inference.growth.frames import FrameLabels
from structdamage.inference.masks import crack_pixels
from structdamage.taxonomy import IDS


@contextmanager
def labels_in(path: Path) -> Iterator[FrameLabels | None]:
    """None if nothing is drawn there. Then every picture is a frame, however plain it looks."""
    if not path.is_dir():
        yield None
        return
    folder = path.resolve()
    with TemporaryDirectory() as scratch:
        inventory = read_source(declared(folder), list(disk_files(folder)), Spool(Path(scratch)))
        samples = inventory.samples.values()
        if all(isinstance(note, Tags) for sample in samples for note in sample.notes):
            yield None
            return
        yield {
            os.fsdecode(sample.image.container): partial(_cracks, sample, inventory.source)
            for sample in samples
        }


def _cracks(sample: Sample, source: Source) -> np.ndarray | None:
    if not sample.notes:
        return None
    luma = decode_luma(sample.image.read(), at_least=1)
    try:
        labels = Harmonizer(source, LabelMap(source), luma).read(sample.path, sample.notes)
    except BadInput as problem:
        raise UserError(f"The label of {sample.path} cannot be used: {problem}.") from problem
    if labels is None or labels.mask is None:
        return None
    mask = decode_png(labels.mask)
    return crack_pixels(mask) | (mask == IDS["damage"])
