"""Pictures as cameras and editors really write them."""

import io
import struct
import zlib

import imagehash
import numpy as np
import pillow_heif
import pytest
from helpers import BOX, box_mask, build_own, encode, exif, photo, voc, yolo
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter, ImageOps, PngImagePlugin

from structdamage.builders.synthetic import cracked, surface
from structdamage.errors import BadInput
from structdamage.harmonize.annotations import geometry
from structdamage.imaging.decode import decode_luma
from structdamage.imaging.encode import needed_repairs, storable
from structdamage.imaging.turns import compose, inverse, move_points, turn_pixels
from structdamage.matching.fingerprint import DECODE_AT_LEAST, phashes, thumbnail

TURNS = st.integers(0, 7)


def close(first, second):
    return first.shape == second.shape and np.abs(first.astype(int) - second).mean() < 3


@pytest.mark.parametrize("frame", ["stored", "upright"])
def test_boxes_and_masks_fit_in_all_eight_orientations(tmp_path, frame):
    files, expected = {}, {}
    for tag in range(1, 9):
        marked = surface(tag)[:64, :96].copy()
        marked[box_mask() > 0] = 0
        undo = {6: 8, 8: 6}.get(tag, tag)
        turned = lambda t, p=marked: np.asarray(  # noqa: E731
            ImageOps.exif_transpose(Image.open(io.BytesIO(encode(p, exif=exif(t)))))
        )
        stored = marked if frame == "stored" else turned(undo)
        expected[tag] = turned(tag, stored)
        files[f"images/{tag}.jpg"] = encode(stored, "JPEG", quality=95, exif=exif(tag))
        files |= {f"labels/{tag}.txt": yolo(), f"masks/{tag}.png": box_mask()}
    built = build_own(tmp_path, files, f'annotation_frame = "{frame}"')
    for tag, upright in expected.items():
        row = built[f"images/{tag}.jpg"]
        assert close(row.pixels, upright)
        assert not Image.open(io.BytesIO(row.image["bytes"])).getexif()
        assert (row.height, row.width) == upright.shape[:2]
        np.testing.assert_array_equal(row.mask_pixels > 0, upright[..., 0] == 0)
        ys, xs = np.nonzero(row.mask_pixels)
        assert row.boxes[0][1] == [xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1]
        assert ("rotated" in row.repairs) == (tag > 1)


def test_a_stated_size_tells_the_frame(tmp_path):
    files = {"a.jpg": photo(1, exif=exif(6)), "a.xml": voc("crack")}
    files |= {"b.jpg": photo(2, exif=exif(6)), "b.xml": voc("crack", size=(64, 96))}
    built = build_own(tmp_path, files)
    assert built["a.jpg"].boxes == [("crack", [29, 10, 15, 30])]
    assert built["b.jpg"].boxes == [("crack", BOX)]


def test_personal_metadata_goes_and_pixels_stay(tmp_path):
    tags, text = exif(1), PngImagePlugin.PngInfo()
    tags[0x013B] = "SECRET"
    tags.get_ifd(0x8825)[2] = (52.0, 31.0, 7.0)
    text.add_text("Author", "SECRET")
    files = {
        "clean.jpg": photo(0),
        "gps.jpg": photo(1, exif=tags, comment="SECRET", xmp=b"SECRET \xff\xfe") + b"SECRET video",
        "progressive.jpg": photo(2, exif=tags, progressive=True),
        "text.png": photo(3, "PNG", exif=tags, pnginfo=text) + b"SECRET",
        "broken-exif.jpg": photo(4, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fSECRET"),
        "mpo.jpg": encode(
            surface(5), "MPO", exif=tags, save_all=True, append_images=[Image.new("RGB", (8, 8))]
        ),
    }
    built = build_own(tmp_path, files)
    assert built["clean.jpg"].image["bytes"] == files.pop("clean.jpg")
    for name in files:
        row = built[name]
        assert b"SECRET" not in row.image["bytes"]
        assert b"Exif" not in row.image["bytes"]
        assert row.repairs == ["metadata-removed"]
    assert built["gps.jpg"].image["bytes"] == photo(1)
    assert built["broken-exif.jpg"].image["bytes"] == photo(4)
    np.testing.assert_array_equal(built["text.png"].pixels, surface(3, (96, 64)))
    np.testing.assert_array_equal(built["mpo.jpg"].pixels, Image.open(io.BytesIO(files["mpo.jpg"])))


def test_damaged_files_are_rejected_by_name(tmp_path):
    whole = photo(1)
    files = {
        "no-marker.jpg": whole[:-2],
        "cut.jpg": whole[:-300],
        "cut-with-marker.jpg": whole[:-300] + b"\xff\xd9",
        "cut-progressive.jpg": photo(2, progressive=True)[:-300],
        "cut-cmyk.jpg": encode(Image.fromarray(surface(3)).convert("CMYK"), "JPEG")[:-300],
        "cut.png": photo(4, "PNG")[:-300],
        "empty.jpg": b"",
        "page.jpg": "<html>",
    }
    built = build_own(tmp_path, files)
    assert built["no-marker.jpg"].image["bytes"] == whole
    assert built["no-marker.jpg"].repairs == ["end-marker-added"]
    reasons = {e.source_path: e.reason.split(":")[0] for e in built.manifest.values() if e.reason}
    assert reasons == {name: "corrupt-image" for name in files if "cut" in name} | {
        "empty.jpg": "empty-file",
        "page.jpg": "not-an-image",
    }


def test_a_picture_past_the_limit_is_refused_from_its_header():
    png = bytearray(photo(1, "PNG"))
    png[16:24] = struct.pack(">II", 20_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(photo(1))
    jpeg[(at := jpeg.index(b"\xff\xc0") + 5) : at + 4] = struct.pack(">HH", 60_000, 60_000)
    for data in (png, jpeg):
        with pytest.raises(BadInput, match="250 megapixels"):
            decode_luma(bytes(data))


def test_formats_are_told_by_content_and_converted_once(tmp_path):
    picture = [Image.fromarray(surface(seed)) for seed in range(6)]
    pillow_heif.from_pillow(picture[3]).save(
        heic := io.BytesIO(), quality=95, exif=exif(6).tobytes()
    )
    files = {
        "cmyk.jpg": encode(picture[0].convert("CMYK"), "JPEG", quality=95),
        "really-png.jpg": encode(picture[1]),
        "scan.tif": encode(picture[2], "TIFF", exif=exif(6)),
        "phone.HEIC": heic.getvalue(),
        "old.bmp": encode(picture[4], "BMP"),
    }
    built = build_own(tmp_path, files)
    assert close(built["cmyk.jpg"].pixels, surface(0))
    assert built["really-png.jpg"].image["bytes"] == files["really-png.jpg"]
    np.testing.assert_array_equal(built["scan.tif"].pixels, np.rot90(surface(2), -1))
    assert close(built["phone.HEIC"].pixels, np.rot90(surface(3), -1))
    np.testing.assert_array_equal(built["old.bmp"].pixels, surface(4))
    assert "cmyk-converted" in built["cmyk.jpg"].repairs
    assert built["old.bmp"].repairs == ["format-converted"]


def test_16_bit_pictures_keep_their_values_and_stay_apart(tmp_path):
    deep = [surface(seed)[..., 0].astype(np.uint16) * 3 + 30_000 for seed in range(2)]
    built = build_own(tmp_path, {"crack/a.png": deep[0], "crack/b.tif": encode(deep[1], "TIFF")})
    np.testing.assert_array_equal(built["crack/a.png"].pixels, deep[0])
    np.testing.assert_array_equal(built["crack/b.tif"].pixels, deep[1])
    assert built["crack/a.png"].phash != built["crack/b.tif"].phash
    assert built["crack/a.png"].quality_flags == ["16-bit"]


def test_quality_is_flagged_and_nothing_rejected(tmp_path):
    files = {
        "dark.png": surface(1) // 10,
        "blank.png": np.full((64, 64), 128, np.uint8),
        "blurred.png": encode(
            Image.fromarray(cracked(2)[0] * 3).filter(ImageFilter.GaussianBlur(6))
        ),
        "tiny.png": surface(3, (16, 16)),
        "plain.png": 150 + surface(4) // 16,
    }
    built = build_own(tmp_path, files)
    assert {n: built[n].quality_flags for n in files} == {n: [n[:-4]] for n in files} | {
        "plain.png": []
    }


def phash_distance(data):
    (ours,) = phashes(thumbnail(decode_luma(data, DECODE_AT_LEAST))[None])
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    return imagehash.hex_to_hash(f"{ours:016x}") - imagehash.phash(upright)


def test_phash_is_imagehashs():
    sizes = [(227, 227), (1000, 666), (40, 50)]
    files = [photo(s, kind, size) for s in range(8) for kind in ("JPEG", "PNG") for size in sizes]
    distances = [phash_distance(data) for data in files]
    assert np.median(distances) <= 2
    assert max(distances) <= 6


def test_phash_is_imagehashs_on_real_files(shared):
    paths = sorted((shared / "raw").rglob("*.[jJ][pP][gG]"))[::4]
    assert np.median([phash_distance(path.read_bytes()) for path in paths]) <= 2


@given(TURNS, TURNS, st.integers(0, 6), st.integers(0, 3))
def test_turns_agree_for_pixels_and_points(first, second, x, y):
    pixels = np.arange(28, dtype=np.uint8).reshape(4, 7)
    turned = turn_pixels(pixels, first)
    np.testing.assert_array_equal(
        turn_pixels(turned, second), turn_pixels(pixels, compose(first, second))
    )
    assert compose(first, inverse(first)) == 0
    ((new_x, new_y),) = move_points(
        np.array([[x + 0.5, y + 0.5]]), (7, 4), first, turned.shape[::-1]
    )
    assert turned[int(new_y), int(new_x)] == pixels[y, x]


@given(st.lists(st.integers(-50, 150), min_size=4, max_size=4))
def test_a_clipped_rectangle_has_the_area_of_the_overlap(numbers):
    (left, right), (top, bottom) = sorted(numbers[:2]), sorted(numbers[2:])
    ring = geometry.clip_polygon([left, top, right, top, right, bottom, left, bottom], (96, 64))
    overlap = max(0, min(right, 96) - max(left, 0)) * max(0, min(bottom, 64) - max(top, 0))
    assert (geometry.polygon_area(ring) if ring else 0) == pytest.approx(overlap)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "BMP"]), st.data())
def test_a_mangled_file_is_rejected_or_stored_readable(kind, data):
    mangled = bytearray(photo(1, kind, (24, 16), exif=exif(data.draw(st.sampled_from([1, 6])))))
    for _ in range(data.draw(st.integers(1, 3))):
        mangled[data.draw(st.integers(0, min(700, len(mangled) - 1)))] = data.draw(
            st.integers(0, 255)
        )
    try:
        luma = decode_luma(bytes(mangled), DECODE_AT_LEAST)
    except BadInput:
        return
    stored = Image.open(io.BytesIO(storable(bytes(mangled), needed_repairs(bytes(mangled), luma))))
    stored.load()
    assert stored.size == luma.size_wh
