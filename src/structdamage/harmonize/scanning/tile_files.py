"""The file of each tile: the photo's own JPEG blocks where they allow, and else a PNG."""

from functools import cached_property

import numpy as np

from structdamage.imaging import jpeg_blocks
from structdamage.imaging.containers import strip_jpeg
from structdamage.imaging.decode import Luma, decode_rgb
from structdamage.imaging.encode import encode_png


class TileFiles:
    """Of one photo. It is fastest if asked row by row."""

    def __init__(self, data: bytes, luma: Luma) -> None:
        self._data = data
        self._luma = luma
        self._block_wh = jpeg_blocks.upright_block(luma)
        self._band_top: int | None = None
        self._band = b""

    def of(self, xywh: tuple[int, int, int, int]) -> bytes:
        x, y, width, height = xywh
        if self._block_wh is None or x % self._block_wh[0] or y % self._block_wh[1]:
            return encode_png(self._pixels[y : y + height, x : x + width])
        if y != self._band_top:
            # Each cut reads all of its file, so a row of tiles is cut out first.
            self._band = jpeg_blocks.cut(self._upright, (0, y, self._luma.size_wh[0], height))
            self._band_top = y
        return jpeg_blocks.cut(self._band, (x, 0, width, height))

    @cached_property
    def _upright(self) -> bytes:
        return jpeg_blocks.turned(strip_jpeg(self._data), self._luma.turn)

    @cached_property
    def _pixels(self) -> np.ndarray:
        return decode_rgb(self._data)
