"""Draws docs/tracing.png: builds drawn pictures, and shows the links and terms that came out."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import structdamage
from structdamage.builders.synthetic import surface
from structdamage.dataset.reader import Dataset
from structdamage.matching.geometry import as_matrix
from structdamage.train.scribbles import scribble

PHOTO_WH = (560, 400)
TILE_PX = 150
# What was done to each tile: its middle in the photo, degrees, zoom, and whether it is mirrored
EDITS = {
    "turned": ((130, 125), 25, 1.0, False),
    "mirrored, darker": ((300, 270), 0, 1.0, True),
    "shrunk": ((440, 130), -10, 0.85, False),
}
COLOURS = ("#0072b2", "#d55e00", "#009e73")


def draw_photo() -> np.ndarray:
    rng = np.random.default_rng(4)
    pixels = surface(7, PHOTO_WH) + 25.0
    for sigma in (1, 2, 4):
        pixels += cv2.GaussianBlur(rng.normal(0, 9 * sigma, PHOTO_WH[::-1]), (0, 0), sigma)[
            ..., None
        ]
    pixels = pixels.clip(0, 255).astype(np.uint8)
    for _ in range(5):
        scribble(pixels, rng, joints=False, crack=True)
    return pixels


def write_sources(raw: Path, photo: np.ndarray) -> None:
    for name, licence in (("survey", "CC-BY-NC-4.0"), ("download", "CC0-1.0")):
        (raw / name / "Cracked").mkdir(parents=True)
        (raw / name / "source.toml").write_text(f'license = "{licence}"')
    Image.fromarray(photo).save(raw / "survey/Cracked/wall.jpg", quality=92)
    for name, (middle, degrees, zoom, is_mirrored) in EDITS.items():
        matrix = cv2.getRotationMatrix2D(middle, degrees, zoom)
        matrix[:, 2] += TILE_PX / 2 - np.array(middle)
        tile = cv2.warpAffine(photo, matrix, (TILE_PX, TILE_PX), flags=cv2.INTER_CUBIC)
        if is_mirrored:
            tile = (tile[:, ::-1] * 0.75).astype(np.uint8)
        Image.fromarray(tile).save(raw / f"download/Cracked/{name}.jpg", quality=88)


def draw(dataset: Dataset, raw: Path, photo: np.ndarray) -> Image.Image:
    sheet = Image.new("RGB", (1180, 490), "white")
    pen = ImageDraw.Draw(sheet)
    large, small = ImageFont.load_default(20), ImageFont.load_default(16)
    pen.text((20, 18), "A survey's photo: not for commercial use", "black", large)
    pen.text((640, 18), "A download that calls itself public domain", "black", large)
    sheet.paste(Image.fromarray(photo), (20, 55))
    links = {link.first_id: link for link in dataset.links() if link.kind == "crop"}
    shards = {
        row["id"]: shard for shard in dataset.info.shards for row in dataset.rows([shard], "id")
    }
    square = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], np.float32) * TILE_PX
    for place, (name, colour) in enumerate(zip(EDITS, COLOURS)):
        row_id = f"download/Cracked/{name}.jpg"
        outline = cv2.transform(square, as_matrix(links[row_id].transform)[:2])[0]
        pen.polygon((outline + np.array([20, 55])).ravel().tolist(), outline=colour, width=4)
        top = 55 + place * 138
        sheet.paste(Image.open(raw / row_id).resize((124, 124)), (640, top))
        pen.rectangle((640, top, 763, top + 123), outline=colour, width=4)
        shard = shards[row_id]
        assert shard.split == shards["survey/Cracked/wall.jpg"].split
        pen.text((780, top + 16), f"Traced, although {name}", colour, large)
        pen.text((780, top + 52), f"Licence: {shard.terms.license}", "black", small)
        pen.text((780, top + 78), f"Split: {shard.split}, with its photo", "black", small)
    pen.text(
        (20, 464), "Drawn pictures. The outlines, licences and splits are a build's.", "grey", small
    )
    return sheet


def main() -> None:
    photo = draw_photo()
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch, "raw")
        write_sources(raw, photo)
        dataset = Dataset(structdamage.build(raw=raw, out=Path(scratch, "built")).out)
        sheet = draw(dataset, raw, photo)
    sheet.quantize(256).save(Path(__file__).parents[1] / "docs/tracing.png", optimize=True)


if __name__ == "__main__":
    main()
