"""A tile is undamaged only where nothing that was said of its photo leaves room for damage."""

import numpy as np
import pytest
from helpers import build_own, exif, labelme, photo, voc

SIZE = (96, 32)  # three tiles in a row
SETTINGS = 'tile = 32\n[labels]\nJoint = "ignore"\n7 = "ignore"\n'
LEFT = (4, 4, 20, 20)
MIDDLE = (40, 4, 56, 20)


def mask(*marks):
    """Each mark is a value and its corners."""
    pixels = np.zeros(SIZE[::-1], np.uint8)
    for value, (left, top, right, bottom) in marks:
        pixels[top:bottom, left:right] = value
    return pixels


def boxes(**corners_by_label):
    rows = [",".join(map(str, ["a.jpg", label, *xyxy])) for label, xyxy in corners_by_label.items()]
    return "\n".join(["filename,label,xmin,ymin,xmax,ymax", *rows])


def tiles_of(tmp_path, files):
    built = build_own(
        tmp_path,
        {"a.jpg": photo(1, size=SIZE)} | files,
        SETTINGS + '1 = "crack"\n2 = "graffiti"',
        trace=False,
    )
    return [built[f"a.jpg#x={x},y=0"] for x in (0, 32, 64)]


CRACK = {"a_mask.png": mask((1, LEFT))}
CRACK_AT_BOTH_ENDS = {"a_mask.png": mask((1, LEFT), (1, (70, 4, 90, 20)))}
CASES = {
    "a box beside a mask": (CRACK | {"t.csv": boxes(spalling=MIDDLE)}, [True, True, False]),
    "a box that the mask lacks": (CRACK | {"t.csv": boxes(crack=MIDDLE)}, [True, True, False]),
    "an ignored box": ({"t.csv": boxes(crack=LEFT, Joint=MIDDLE)}, [True, None, False]),
    "an ignored box beside a mask": (CRACK | {"t.csv": boxes(Joint=MIDDLE)}, [True, None, False]),
    "an unmapped box beside a mask": (CRACK | {"t.csv": boxes(Fleck=MIDDLE)}, [True, None, False]),
    "an ignored YOLO number": (
        {"a.txt": "1 .1 .5 .1 .5\n7 .5 .5 .1 .5"},
        [True, None, False],
    ),
    "ignored pixels": ({"a_mask.png": mask((1, LEFT), (7, MIDDLE))}, [True, None, False]),
    "a box without width": (
        {"t.csv": boxes(crack=LEFT, spalling=(48, 4, 48, 20))},
        [True, None, False],
    ),
    "a class and an empty mask": (
        {"a_mask.png": mask(), "t.csv": "filename,label\na.jpg,crack"},
        [None, None, None],
    ),
    "a class and no box": (
        {"a.xml": voc(size=SIZE), "t.csv": "filename,label\na.jpg,damaged"},
        [None, None, None],
    ),
    "a class that the mask does not show": (
        CRACK | {"t.csv": "filename,label\na.jpg,spalling"},
        [True, None, None],
    ),
    "a class that the mask shows": (
        CRACK | {"t.csv": "filename,label\na.jpg,damaged"},
        [True, False, False],
    ),
    "a photo that is called sound": (
        {
            "t.csv": boxes(Joint=MIDDLE),
            "u.csv": "filename,label\na.jpg,intact",
            "v.csv": "filename,label,xmin,ymin,xmax,ymax\nb.jpg,crack,1,1,9,9",
            "b.jpg": photo(2),
        },
        [False, False, False],
    ),
    "a tight box round the mask": (
        CRACK_AT_BOTH_ENDS | {"t.csv": boxes(transverse=(4, 4, 90, 20))},
        [True, False, True],
    ),
    "a tight box with another class in it": (
        {
            "a_mask.png": mask((1, LEFT), (2, MIDDLE), (1, (70, 4, 90, 20))),
            "t.csv": boxes(crack=(4, 4, 90, 20)),
        },
        [True, None, True],
    ),
    "a loose box round the mask": (
        CRACK | {"t.csv": boxes(crack=(4, 4, 56, 20))},
        [True, None, False],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_verdicts(tmp_path, case):
    files, expected = CASES[case]
    assert [tile.damaged for tile in tiles_of(tmp_path, files)] == expected


def test_a_tile_has_the_classes_of_both_mask_and_boxes(tmp_path):
    left, middle, _ = tiles_of(tmp_path, CRACK | {"t.csv": boxes(spalling=(24, 4, 40, 20))})
    assert left.types == ["crack", "spalling"]
    assert middle.boxes == [("spalling", [0, 4, 8, 16])]


def test_damage_under_a_harmless_class_that_is_painted_over_it(tmp_path):
    spalling = ("spalling", "polygon", [[0, 0], [60, 0], [60, 30], [0, 30]])
    graffiti = ("graffiti", "polygon", [[30, 0], [63, 0], [63, 31], [30, 31]])
    drawn = labelme(spalling, graffiti, imageHeight=32)
    assert [tile.damaged for tile in tiles_of(tmp_path, {"a.json": drawn})] == [True, True, False]


def test_an_ignored_box_turns_with_its_photo(tmp_path):
    files = {
        "a.jpg": photo(1, size=SIZE, exif=exif(3)),
        "t.csv": boxes(Joint=LEFT, crack=MIDDLE),
    }
    built = build_own(tmp_path, files, f'annotation_frame = "stored"\n{SETTINGS}', trace=False)
    assert [built[f"a.jpg#x={x},y=0"].damaged for x in (0, 32, 64)] == [False, True, None]
