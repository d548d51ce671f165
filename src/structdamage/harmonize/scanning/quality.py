"""Flags for pictures that may be poor. Low contrast is not one: plain concrete is the point."""

import cv2

from structdamage.imaging.decode import DEEP_MODES, Luma

DEEP = "16-bit"
_DARK = 30  # mean grey levels
_OVEREXPOSED = 245
_TINY_PX = 32
_SHARP_ENOUGH = 0.5
_VISIBLE_STEP = 1.0


def quality_flags(luma: Luma) -> tuple[str, ...]:
    """From the reduced decode, so only blur that shows in a preview is found."""
    pixels = luma.pixels
    mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(pixels))
    is_deep = luma.mode in DEEP_MODES
    checks = {
        "blank": spread < 0.25,
        "dark": mean < _DARK and not is_deep,
        "overexposed": mean > _OVEREXPOSED and not is_deep,
        "blurred": min(pixels.shape) > 8 and _is_blurred(luma),
        "tiny": min(luma.size_wh) < _TINY_PX,
        DEEP: is_deep,
    }
    return tuple(flag for flag, applies in checks.items() if applies)


def _is_blurred(luma: Luma) -> bool:
    """Brightness changes, but hardly ever abruptly."""
    pixels = luma.pixels
    slope = cv2.norm(pixels[2:], pixels[:-2], cv2.NORM_L2SQR)
    slope += cv2.norm(pixels[:, 2:], pixels[:, :-2], cv2.NORM_L2SQR)
    if slope < 2 * pixels.size * _VISIBLE_STEP**2:
        return False
    return cv2.norm(cv2.Laplacian(pixels, cv2.CV_16S), cv2.NORM_L2SQR) < _SHARP_ENOUGH * slope
