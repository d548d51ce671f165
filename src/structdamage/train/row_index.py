"""What tells a dataset's rows apart and ties them together, read once."""

from collections.abc import Iterable

import numpy as np

from structdamage.dataset.reader import Dataset
from structdamage.models.seen import SIGNATURE_SIDE
from structdamage.train.rebuilds import explaining_a_rebuild, require_same_build
from structdamage.train.relatives import Relatives


class RowIndex:
    """It stays true to the build that `dataset` opened, whatever becomes of the folder."""

    def __init__(self, dataset: Dataset) -> None:
        with explaining_a_rebuild(dataset):
            self.relatives = Relatives(dataset)
            self.manifest = dataset.manifest("id", "source_sha256", "duplicate_of")
            row_ids, signatures = dataset.signatures()
        require_same_build(dataset)
        self.sources = dataset.info.sources
        self._place_of = {row_id: place for place, row_id in enumerate(row_ids)}
        self._signatures = signatures[:, :SIGNATURE_SIDE, :SIGNATURE_SIDE].copy()

    def signatures(self, row_ids: Iterable[str]) -> np.ndarray:
        """As a checkpoint remembers them."""
        return self._signatures[[self._place_of[row_id] for row_id in row_ids]]
