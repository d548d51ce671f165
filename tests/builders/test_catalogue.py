"""The contract that every catalogued source keeps."""

import gzip
import re
from collections import Counter

import numpy as np
import pytest
from helpers import box_mask, build, npy, tarred, within, zipped
from source_fixtures import FIXTURES

from structdamage import sources
from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.walk import Walk, is_image
from structdamage.builders.layout import source_paths
from structdamage.harmonize.scanning.scan import named_group
from structdamage.taxonomy import IDS, LABEL_TARGETS, NAMES


def test_the_catalogue_is_complete_and_documented():
    assert [source.name for source in sources()] == sorted(FIXTURES)
    assert len(FIXTURES) == 32 + 3 + 3
    for source in sources():
        assert source.title, source.name
        assert source.evidence, source.name
        assert source.device, source.name
        assert source.downloads or source.manual_download, source.name
        assert set(source.labels.values()) <= set(LABEL_TARGETS), source.name


def test_class_ids_are_append_only():
    released = """background crack longitudinal_crack transverse_crack alligator_crack block_crack
    damage other pothole rut open_joint spalling exposed_rebar corrosion efflorescence wet_spot
    rock_pocket hollow_area cavity weathering washout surface_dissolution discolouration
    material_loss vegetation moss shear_damage flexural_damage collapse patch longitudinal_patch
    transverse_patch applied_patch inlaid_patch sealed_crack worn_marking worn_lane_line
    worn_crosswalk graffiti formwork_remains street_inventory manhole bearing expansion_joint
    drainage protective_equipment joint_tape control_point"""
    assert " ".join(NAMES).startswith(" ".join(released.split()))


def _comparable(built):
    # Editions of one source may spell their labels differently.
    return {
        name: row | {"source_labels": None, "objects": row.boxes, "repairs": None}
        for name, row in built.rows.items()
    }


@pytest.mark.parametrize("name", FIXTURES)
def test_contract(name, tmp_path):
    fixture = FIXTURES[name]
    built = build(tmp_path, within(name, fixture.files))
    assert sorted(built.rows) == sorted(f"{name}/{path}" for path in fixture.rows)
    for path, expected in fixture.rows.items():
        row = built.rows[f"{name}/{path}"]
        assert (row.license, row.commercial_use, row.redistributable) == fixture.terms
        assert "have no class" not in built.advice or name.startswith("cr-")
        for key, value in expected.items():
            if key == "marked":
                np.testing.assert_array_equal(row.mask_pixels, box_mask(IDS[value]))
            elif key == "picture":
                np.testing.assert_array_equal(row.pixels, value)
            else:
                assert getattr(row, key) == value, (path, key)
    wrapped = within("Download (1)/main", fixture.files)
    packings = [wrapped, {"all.zip": zipped(wrapped)}, {"all.tar.gz": tarred(fixture.files)}]
    packings.append(fixture.files | {"kept.zip": zipped(fixture.files)})
    for number, files in enumerate([*packings, *fixture.mirrors]):
        other = build(tmp_path / str(number), within(name, files))
        assert _comparable(other) == _comparable(built), list(files)


def test_a_partial_download_says_what_is_missing(tmp_path):
    advice = build(
        tmp_path, within("bridge-crack-detection", FIXTURES["bridge-crack-detection"].files)
    ).advice
    assert "2 of its 6,069 images" in advice
    assert "val.txt#7.jpg: orphan-annotation" in advice
    assert '0 = "crack"' in advice


def test_source_toml_settles_an_unknown_polarity(tmp_path):
    files = FIXTURES["bridge-crack-detection"].files | {
        "source.toml": '[labels]\n0 = "crack"\n1 = "undamaged"'
    }
    built = build(tmp_path, within("bridge-crack-detection", files))
    assert built.rows["bridge-crack-detection/1.jpg"].damaged is True
    assert "which digit" not in built.advice


def test_gaps_patch_chunks(tmp_path):
    patches = np.random.default_rng(0).integers(0, 256, (2, 1, 64, 64))
    name = "valid/chunks_64x64_NORMvsDISTRESS_valid_chunk_0"
    files = {f"{name}_x.npy": npy(patches / 127.5 - 1), f"{name}_y.npy": npy(np.array([0, 1]))}
    rows = build(tmp_path, within("gaps-v1/NORMvsDISTRESS_64", files)).rows
    assert [rows[f"gaps-v1/{name}_x.npy#row={n}"].damaged for n in (0, 1)] == [False, True]
    np.testing.assert_array_equal(rows[f"gaps-v1/{name}_x.npy#row=1"].pixels, patches[1, 0])


def _listed(shared, name):
    files = sorted((shared / "listings" / name).glob("listing*"))
    text = "".join(
        (gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes()).decode()
        for f in files
    )
    return [line.split("\t")[0] for line in text.splitlines()]


@pytest.mark.parametrize(
    ("name", "images", "groups"),
    [
        ("brickwork-cracks", 700, 30),
        ("bridge-crack-library", 11000, 221),
        ("codebrim", 1590 + 7729, 1590),
        ("concornet2023", 790, 159),
        ("concrete-and-pavement-crack", 30000, 302),
        ("crack500", 1896, 250),
        ("crackforest", 155, 0),
        ("cracksc", 197, 0),
        ("cracktree206", 206, 0),
        ("dacl10k", 9920, 0),
        ("deepcrack", 537, 101 + 60 - 3),
        ("gaps-v2", 10, 5),
        ("metu", 40000, 0),
        ("rdd2020", 26336, 0),
        ("rdd2022", 38385 + 500, 0),
        ("rdd4d", 1563, 0),
        ("s2ds", 743, 0),
        ("sdnet2018", 56092, 54 + 72 + 104),
        ("sut-crack", 130 + 25563, 1),
    ],
)
def test_name_rules_on_the_full_listings(shared, name, images, groups):
    (source,) = sources(name)
    paths = _listed(shared, name)
    if name == "bridge-crack-library":
        paths = [f"Image/{stem}.jpg" for stem in paths]
    walk = Walk(source, None)
    walk.files = {path: FileRef(b"", 0, 0) for path in paths}
    is_mask = re.compile(r"(_mask|_lab)\.png$|(^|/)(label|gt|\w+_lab|Ground Truth)/").search
    photos = [path for path in source_paths(walk, source) if is_image(path) and not is_mask(path)]
    named = Counter(named_group(source, path) for path in photos)
    assert (len(photos), len(named.keys() - {None})) == (images, groups)
