"""The real samples and fragments in ../shared."""

import csv
import json
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
from helpers import Built, build, encode, exif, write
from PIL import Image
from scipy.io import loadmat

from structdamage.builders.synthetic import surface


@pytest.fixture(scope="module")
def built(real):
    return Built(real)


def test_every_image_is_accounted_for(shared, built):
    photos = Counter(
        p.relative_to(shared / "raw").parts[0] for p in (shared / "raw").rglob("*.[jJ][pP][gG]")
    )
    assert Counter(e.source for e in built.manifest.values() if e.status != "skipped") == photos
    assert {name for name, e in built.manifest.items() if e.status == "kept"} == built.rows.keys()
    assert len(photos) == 14 and not any(e.status == "rejected" for e in built.manifest.values())
    assert len({(row.group, row.split) for row in built.rows.values()}) == len(
        {r.group for r in built.rows.values()}
    )


def test_rdd4d_keeps_each_picture_once(shared, built):
    with (shared / "expected/rdd4d-pictures.tsv").open() as file:
        picture = {
            f"rdd4d/Images/{r['file']}": r["picture"] for r in csv.DictReader(file, delimiter="\t")
        }
    kept = [picture[name] for name in built.rows if name in picture]
    assert sorted(kept) == sorted({picture[name] for name in built.manifest if name in picture})


def test_the_known_traps(shared, built):
    assert not any(row.has_mask for row in built.rows.values() if row.source == "rdd4d")
    rotated = built.rows["concornet2023/Images/train/images/alum_ (47).jpg"]
    assert (rotated.width, rotated.height) == (1800, 4000) and "rotated" in rotated.repairs
    shares = [
        r.mask_pixels.mean() for r in built.rows.values() if r.source == "bridge-crack-library"
    ]
    assert min(shares) == 0 and 0.02 < max(shares) < 0.03
    for number in ("084", "101"):
        truth = loadmat(shared / f"raw/crackforest/groundTruth/{number}.mat", simplify_cells=True)
        expected = np.isin(truth["groundTruth"]["Segmentation"], (2, 4))
        np.testing.assert_array_equal(
            built.rows[f"crackforest/image/{number}.jpg"].mask_pixels, expected
        )
    parents = defaultdict(set)
    for row in built.rows.values():
        if "Image_132_" in row.id:
            parents[row.split].add(row.source_split)
    assert list(parents.values()) == [{"train", "test"}]


def test_fragments_parse(shared, tmp_path):
    fragments, raw = shared / "fragments", tmp_path / "raw"
    for name in (
        "bridge-crack-detection",
        "cracktree206",
        "crspee",
        "dacl10k",
        "rdd2018",
        "sut-crack",
    ):
        write(
            raw / name,
            {
                p.relative_to(fragments / name): p.read_bytes()
                for p in (fragments / name).rglob("*.*")
                if p.is_file()
            },
        )
    shutil.copytree(
        fragments / "crack-sequences/CrackDect/example_images",
        raw / "crackevo/glass/s1",
        copy_function=shutil.copyfile,
    )
    # Stand-ins for the pictures that the real annotations describe
    listed = json.loads((fragments / "crspee/validation.json").read_text())["images"]
    small = [image for image in listed if image["width"] * image["height"] < 300_000]
    write(
        raw / "crspee/validation",
        {
            i["file_name"]: encode(surface(i["id"], (i["width"], i["height"])), "JPEG")
            for i in small
        },
    )
    preview = Image.open(fragments / "sut-crack/_extra_previews_960x1280/12.jpg").resize(
        (3024, 4032)
    )
    sideways = encode(preview.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif(6))
    write(
        raw,
        {
            "sut-crack/Original Image/12.jpg": sideways,
            "bridge-crack-detection/6000.jpg": encode(surface(1), "JPEG"),
        },
    )

    built = build(tmp_path)
    images = Counter(e.source for e in built.manifest.values() if e.status in ("kept", "duplicate"))
    assert images == {
        "bridge-crack-detection": 1,
        "cracktree206": 5,
        "crspee": 67 + len(small),
        "dacl10k": 12,
        "rdd2018": 24,
        "sut-crack": 31,
        "crackevo": 6,
    }
    assert built.result.sources["bridge-crack-detection"].skipped == 6069 - 1
    assert built.rows["bridge-crack-detection/6000.jpg"].source_labels == ["1"]
    polygons = [row for row in built.rows.values() if row.id.startswith("crspee/validation/")]
    assert len(polygons) > 50 and all(row.damaged and row.mask_pixels.any() for row in polygons)
    photo = built.rows["sut-crack/1-Segmentation/Original Image/12.jpg"]
    grey = photo.pixels.mean(axis=2)
    assert grey[photo.mask_pixels > 0].mean() < grey.mean() - 20 and len(photo.boxes) == 1
    assert "partial: 24 of its 9,053 images" in built.advice
