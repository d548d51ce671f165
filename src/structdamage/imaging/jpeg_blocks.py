"""Turn and cut a JPEG block by block, so that nothing is lost, where its blocks allow that."""

from functools import cache

from structdamage.imaging.decode import Luma
from structdamage.imaging.turns import MIRROR_X, MIRROR_Y, TRANSPOSE, Size, turn_size
from structdamage.storage import libraries

_OPERATIONS = {
    MIRROR_X: "HFLIP",
    MIRROR_Y: "VFLIP",
    MIRROR_X | MIRROR_Y: "ROT180",
    TRANSPOSE: "TRANSPOSE",
    TRANSPOSE | MIRROR_X: "ROT90",
    TRANSPOSE | MIRROR_Y: "ROT270",
    TRANSPOSE | MIRROR_X | MIRROR_Y: "TRANSVERSE",
}


@cache
def is_available() -> bool:
    """The library has no wheels for some platforms, and is not installed there."""
    return "turbojpeg" in libraries()


def upright_block(luma: Luma) -> Size | None:
    """The size of a block once the file is upright; None if it cannot be made so without loss."""
    if luma.block_wh is None:
        return None
    block_wh = turn_size(luma.block_wh, luma.turn)
    if not keeps_grid(luma.size_wh, luma.turn, block_wh) or not is_available():
        return None
    return block_wh


def keeps_grid(upright_wh: Size, turn: int, block_wh: Size) -> bool:
    """Blocks start at the top left, so a side that is mirrored must not end in a part of one."""
    is_mirrored_xy = (turn & MIRROR_X, turn & MIRROR_Y)
    return not any(
        is_mirrored and length % block
        for is_mirrored, length, block in zip(is_mirrored_xy, upright_wh, block_wh)
    )


def turned(data: bytes, turn: int) -> bytes:
    """For a file that has an `upright_block`. Its metadata is copied, so strip that first."""
    import turbojpeg

    if not turn:
        return data
    return turbojpeg.transform(data, op=turbojpeg.OP.__members__[_OPERATIONS[turn]])


def cut(data: bytes, xywh: tuple[int, int, int, int]) -> bytes:
    """The top left corner must be that of a block."""
    import turbojpeg

    x, y, width, height = xywh
    return turbojpeg.transform(data, crop=True, x=x, y=y, w=width, h=height)
