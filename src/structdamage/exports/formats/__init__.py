"""The export formats, one to a module."""

from structdamage.exports.formats.base import Format
from structdamage.exports.formats.coco import Coco
from structdamage.exports.formats.imagefolder import ImageFolder
from structdamage.exports.formats.masks import Masks
from structdamage.exports.formats.yolo import Yolo

FORMATS: dict[str, type[Format]] = {
    "imagefolder": ImageFolder,
    "coco": Coco,
    "yolo": Yolo,
    "masks": Masks,
}
