"""Pictures decoded once into plain files, which may be larger than memory."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from structdamage.dataset.reader import Dataset, open_parquet
from structdamage.imaging.decode import decode_rgb, to_8_bits
from structdamage.imaging.encode import decode_png
from structdamage.storage import code_version, digest, whole_file
from structdamage.train.selection import Example
from structdamage.workers import Workers

MARKS = 64  # points on a mask's objects, where crops are centred


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STRUCTDAMAGE_CACHE") or home / "structdamage")


def squashed(image: Image.Image, side: int) -> np.ndarray:
    """As timm's evaluation transform gives it for our checkpoints."""
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))


class PixelCache:
    """With a `side`, squares for a classifier; without, RGB and mask at their own size."""

    def __init__(self, dataset: Dataset, examples: Iterable[Example], side: int | None) -> None:
        self._side = side
        self._files = {
            key: cache_folder() / f"{digest(key, side, code_version())}.pixels"
            for key in {(example.shard.path, example.row_group) for example in examples}
        }
        missing = [
            (dataset.file(shard), group, side, path)
            for (shard, group), path in sorted(self._files.items())
            if not path.exists()
        ]
        with Workers() as pool:
            pool.map(_decode_row_group, missing, "Decoding pictures")

    def _open(self, example: Example) -> io.FileIO:
        """Positioned at the example. A file starts with the offset of each of its rows."""
        file = io.FileIO(self._files[example.shard.path, example.row_group])
        file.seek(8 * example.row)
        file.seek(int.from_bytes(file.read(8), "little"))
        return file

    def read_square(self, example: Example, into: np.ndarray) -> None:
        with self._open(example) as file:
            file.readinto(into.data)

    def marks(self, example: Example) -> np.ndarray:
        """(y, x) points on objects, or anywhere if the mask is empty."""
        with self._open(example) as file:
            return np.frombuffer(file.read(MARKS * 8), "<i4").reshape(MARKS, 2)

    def read_rows(self, example: Example, top: int = 0, count: int | None = None) -> np.ndarray:
        """Red, green, blue and mask of some rows of the picture."""
        rows = np.empty(
            (min(count or example.height, example.height - top), example.width, 4), np.uint8
        )
        with self._open(example) as file:
            file.seek(MARKS * 8 + top * example.width * 4, os.SEEK_CUR)
            file.readinto(rows.data)
        return rows


def _decode_row_group(job: tuple[Path, int, int | None, Path]) -> None:
    shard, group, side, path = job
    table = open_parquet(shard).read_row_group(group, ["image", "mask"], use_threads=False)
    offsets = []
    with whole_file(path) as partial, partial.open("wb") as file:
        file.seek(8 * len(table))
        for row in table.to_pylist():
            offsets.append(file.tell())
            if side:
                image = Image.open(io.BytesIO(row["image"]["bytes"]))
                image.draft(None, (2 * side, 2 * side))
                file.write(squashed(to_8_bits(image).convert("RGB"), side).data)
            else:
                mask = decode_png(row["mask"]["bytes"])
                points = np.argwhere((mask > 0) & (mask < 255))
                rng = np.random.default_rng(0)
                marks = (
                    rng.choice(points, MARKS)
                    if len(points)
                    else rng.integers(mask.shape, size=(MARKS, 2))
                )
                file.write(marks.astype("<i4").tobytes())
                file.write(np.dstack([decode_rgb(row["image"]["bytes"]), mask]).data)
        file.seek(0)
        file.write(np.array(offsets, "<i8").tobytes())
