"""scikit-image's skeleton, computed only where a large mask has something."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

_TILE = 256


def skeleton(mask: np.ndarray, method: str = "zhang") -> np.ndarray:
    """Of a mask of 0 and 1. Thinning sweeps the whole array once for each layer that it peels."""
    height, width = mask.shape
    if mask.size <= 16 * _TILE**2:
        return skeletonize(mask, method=method).view(np.uint8)
    tiles = [
        (top, left)
        for top in range(0, height, _TILE)
        for left in range(0, width, _TILE)
        if cv2.hasNonZero(mask[top : top + _TILE, left : left + _TILE])
    ]
    result, swept = np.zeros_like(mask), 0
    for top, left in tiles:
        # A cut disturbs the skeleton for about the object's width, so the margin must exceed that.
        margin, needed = 0, 16
        while margin < needed:
            margin = needed
            y, x = max(top - margin, 0), max(left - margin, 0)
            part = mask[y : top + _TILE + margin, x : left + _TILE + margin]
            needed = (
                2 * int(min(cv2.distanceTransform(part, cv2.DIST_L1, 3).max(), height + width)) + 16
            )
        if (swept := swept + part.size) > 2 * mask.size:
            return skeletonize(mask, method=method).view(np.uint8)
        x0, y0, w, h = cv2.boundingRect(part)
        thin = np.zeros_like(part)
        thin[y0 : y0 + h, x0 : x0 + w] = skeletonize(part[y0 : y0 + h, x0 : x0 + w], method=method)
        result[top : top + _TILE, left : left + _TILE] = thin[top - y :, left - x :][:_TILE, :_TILE]
    return result
