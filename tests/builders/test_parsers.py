"""Each format's parser on its own, without files or a build."""

import json

import numpy as np
import pytest
from helpers import labelme as labelme_text
from helpers import voc as voc_text
from PIL import Image

from structdamage.builders.readers import (
    box_forms,
    class_lists,
    coco,
    labelme,
    mask_pixels,
    table_rows,
    voc,
    yolo_lines,
)
from structdamage.builders.readers.grids import text_grids
from structdamage.builders.readers.numbers import coordinates, corners_xyxy
from structdamage.builders.readers.yolo_lines import Flavour
from structdamage.builders.sample import Shape
from structdamage.errors import BadInput

TRIANGLE = [1, 2, 30, 4, 9, 50]


@pytest.mark.parametrize(("value", "expected"), [("12.5", 12.5), (" 4e1 ", 40), (-3, -3)])
def test_coordinates(value, expected):
    assert coordinates([value]) == [expected]


@pytest.mark.parametrize("value", ["", None, "nan", "inf", "1e6", "12,5", "12px"])
def test_what_is_no_coordinate(value):
    with pytest.raises(BadInput, match="is not a coordinate"):
        coordinates([value])


@pytest.mark.parametrize(
    ("stated", "origin", "expected"),
    [
        ((11, 21, 40, 35), 0, (11, 21, 40, 35)),
        ((11, 21, 40, 35), 1, (10, 20, 40, 35)),
        ((0, 1, 40, 35), 1, (0, 0, 40, 35)),  # at the edge already
        ((5, 5, 5, 9), 1, (5, 5, 5, 9)),  # empty
        ((50, 40, 30, 15), 1, (50, 40, 30, 15)),  # reversed
    ],
)
def test_corners(stated, origin, expected):
    assert corners_xyxy(stated, origin) == expected


YOLO_BOX = (0.25, 0.375, 0.75, 0.625)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("# nothing\n\n", []),
        ("0 0.5 0.5 0.5 0.25", [Shape("crack", YOLO_BOX)]),
        ("0.0\t0.5 0.5 0.5 0.25 # checked", [Shape("crack", YOLO_BOX)]),
        ("0,0.5,0.5,0.5,0.25", [Shape("crack", YOLO_BOX)]),
        ("0; 0,5; 0,5; 0,5; 0,25", [Shape("crack", YOLO_BOX)]),
        ("7 0.5 0.5 0.5 0.25", [Shape("7", YOLO_BOX)]),
        ("0 0 0 1 0 1 1", [Shape("crack", polygons=[[0, 0, 1, 0, 1, 1]])]),
    ],
)
def test_yolo(text, expected):
    assert [line.shape for line in yolo_lines.parse(text, ("crack",), Flavour())] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0.5 0.5", "line 1: write a class number"),
        ("0 0.5 0.5 0.5 0.5 0.9", "line 1: write a class number"),
        ("0 0.1 0.1 0.9 0.1 0.9 0.9 0.48", "line 1: its polygon ends with half a point"),
        ("-1 0.5 0.5 0.5 0.5", "line 1: write a class number"),
        ("0.5 0.5 0.5 0.5 0.5", "line 1: write a class number"),
        ("\n0 25 27 30 15", "line 2: write coordinates as fractions"),
        ("crack 0.5 0.5 0.5 0.5", "line 1: 'crack' is not a coordinate"),
    ],
)
def test_yolo_faults(text, message):
    with pytest.raises(BadInput, match=message):
        yolo_lines.parse(text, (), Flavour())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("names: [crack, no, 010]", ["crack", "no", "010"]),
        ("names:\n  0: crack\n  2: rust", ["crack", "1", "rust"]),
        ("names: crack", []),
        ("nc: 2", []),
        ("- crack", []),
        ("", []),
    ],
)
def test_yolo_class_names(text, expected):
    assert list(class_lists.parse_yaml(text).names) == expected


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (voc_text(), []),
        ("\n " + voc_text(" crack ", "D10"), ["crack", "D10"]),
        (voc_text("x", extra="<Defect><A>1</A><B>0</B><C> 1 </C></Defect>"), ["A", "C"]),
        (voc_text("x", extra="<Defect><A>0</A></Defect>"), ["defect"]),
    ],
)
def test_voc_labels(text, labels):
    shapes = voc.parse(text.encode(), origin=1).shapes
    assert shapes == [Shape(label, (10, 20, 40, 35)) for label in labels]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [((96, 64), (96, 64)), (("96.0", " 64 "), (96, 64)), ((0, 64), None), (("", ""), None)],
)
def test_voc_size(stated, expected):
    assert voc.parse(voc_text(size=stated).encode(), origin=1).size_wh == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid XML"),
        ("<annotations/>", "its root is <annotations>"),
        (voc_text(" "), "has no <name>"),
        (voc_text("crack", corners=(1, 2, 3)), "has no <ymax>"),
    ],
)
def test_voc_faults(text, message):
    with pytest.raises(BadInput, match=message):
        voc.parse(text.encode(), origin=1)


def coco_shape(fields):
    return coco.parse_object(json.dumps({"category_id": 1} | fields).encode(), {"1": "crack"})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"bbox": [10, 20, 30, 15]}, Shape("crack", (10, 20, 40, 35))),
        ({"bbox": ["10", "20", "30", "15"]}, Shape("crack", (10, 20, 40, 35))),
        ({"bbox": [0, 0, 1, 1], "category_id": 9}, Shape("9", (0, 0, 1, 1))),
        ({"segmentation": [TRIANGLE, []]}, Shape("crack", polygons=[TRIANGLE])),
        ({"segmentation": [[1, 2, 30, 4]]}, Shape("crack", line=[1, 2, 30, 4])),
        (
            {"segmentation": {"size": [2, 3], "counts": [1, 2, 3]}},
            Shape("crack", rle={"size": [2, 3], "counts": b"123"}),
        ),
    ],
)
def test_coco_objects(fields, expected):
    assert coco_shape(fields) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "neither a bbox"),
        ({"bbox": [1, 2, 3]}, "neither a bbox"),
        ({"bbox": "wide"}, "export it again"),
        ({"segmentation": [[1, 2, 3]]}, "an x without its y"),
        ({"segmentation": {"size": [2, 3], "counts": [1, 2]}}, "does not fit its size"),
        ({"segmentation": {"size": [2, 3], "counts": [7, -1]}}, "does not fit its size"),
        ({"segmentation": {"size": [2, 3], "counts": "!"}}, "does not fit its size"),
        ({"segmentation": {"size": [0, 3], "counts": "0"}}, "does not fit its size"),
    ],
)
def test_coco_faults(fields, message):
    with pytest.raises(BadInput, match=message):
        coco_shape(fields)


@pytest.mark.parametrize(
    ("kind", "points", "expected", "raster"),
    [
        ("rectangle", [[40, 35], [10, 20]], Shape("a", (10, 20, 40, 35)), None),
        ("point", [[1, 2]], Shape("a", (0, 0, 0, 0)), None),
        ("polygon", [], Shape("a", (0, 0, 0, 0)), "pillow"),
        ("polygon", [[1, 2], [30, 4]], Shape("a", line=[1, 2, 30, 4]), "pillow"),
        ("Line_Strip", [[1, 2], [30, 4], [9, 50]], Shape("a", line=TRIANGLE), "pillow"),
        (None, [[1, 2], [30, 4], [9, 50]], Shape("a", polygons=[TRIANGLE]), "pillow"),
    ],
)
def test_labelme_shapes(kind, points, expected, raster):
    annotation = labelme.parse(labelme_text((" a ", kind, points)), set_has_outlines=False)
    assert annotation.shapes == [expected]
    assert annotation.raster == raster


@pytest.mark.parametrize(("set_has_outlines", "raster"), [(True, "pillow"), (False, None)])
def test_labelme_without_shapes_follows_its_set(set_has_outlines, raster):
    annotation = labelme.parse(labelme_text(), set_has_outlines=set_has_outlines)
    assert annotation.shapes == []
    assert annotation.raster == raster


def test_labelme_flags_alone_say_nothing_of_shapes():
    text = labelme_text(flags={"crack": True, "rust": False})
    annotation = labelme.parse(text, set_has_outlines=True)
    assert annotation.tags == ["crack"]
    assert annotation.shapes is None


CORNERS = {"left": "1", "top": "2", "right": "3", "bottom": "4"}
LABELLED = {"file": "a.jpg", "label": "crack"}


@pytest.mark.parametrize(
    ("text", "line_number", "expected"),
    [
        ("file,label\na.jpg,crack", 2, LABELLED),
        ("Survey\n\nClass|Image name\ncrack|a.jpg", 4, LABELLED),
        ("file,label\nfile,label\na.jpg", 3, {"file": "a.jpg", "label": ""}),
        ("name,filename\ncrack,a.jpg", 2, LABELLED),
        ("file,class_id,name\na.jpg,0,crack", 2, LABELLED),
        ("file;type;x (px);y (px)\na.jpg;crack;1;2", 2, LABELLED | {"x": "1", "y": "2"}),
        ("file,type,x2,y2,x1,y1\na.jpg,crack,3,4,1,2", 2, LABELLED | CORNERS),
        ("\na.jpg,1,2,3,4,crack", 2, LABELLED | CORNERS),
        ("a.jpg 1 2 3 4 crack", 1, LABELLED | CORNERS),
        ("a 1.JPG  no crack", 1, {"file": "a 1.JPG"}),
        ("Nr;Datei;Riss\n7;a.jpg;1", 2, {"file": "a.jpg"}),
    ],
)
def test_table_columns(text, line_number, expected):
    table = table_rows.find_table(text_grids(text))
    (row,) = table.rows
    assert row.line_number == line_number
    assert {role: table.cell(row, role) for role in table.columns} == expected


@pytest.mark.parametrize("text", ["", "a.jpg\nb.jpg", "a.jpg a.png", "file,label", "1,2\n3,4"])
def test_what_is_no_table_of_pictures(text):
    assert table_rows.find_table(text_grids(text)) is None


@pytest.mark.parametrize("degrees", range(0, 360, 25))
def test_a_turned_box_keeps_its_shape(degrees):
    ring = box_forms.rotated_ring((10, 20, 40, 30), degrees)
    points = np.reshape(ring, (4, 2))
    assert box_forms.is_rectangle(ring)
    assert points.mean(axis=0) == pytest.approx([25, 25])
    angle = np.radians(degrees)
    assert points[1] - points[0] == pytest.approx([30 * np.cos(angle), 30 * np.sin(angle)])


@pytest.mark.parametrize(
    "ring", [TRIANGLE, [10, 10, 14, 10, 44, 50, 40, 50], [0] * 8, [0, 0, 4, 0, 4, 2, 0, 2, 0, 1]]
)
def test_what_is_no_rectangle(ring):
    assert not box_forms.is_rectangle(ring)


def one_row(values):
    return Image.fromarray(np.array([values], np.uint8))


@pytest.mark.parametrize(
    ("values", "is_inverted", "expected", "repairs"),
    [
        ([0, 255], False, [0, 1], []),
        ([0, 1], False, [0, 1], []),
        ([0, 0], False, [0, 0], []),
        ([0, 255], True, [1, 0], []),
        ([0, 127, 128, 255], False, [0, 0, 1, 1], ["mask-thresholded"]),
        ([(0, 0, 0), (0, 0, 90)], False, [0, 1], []),
        ([(255, 255, 255, 0), (0, 0, 0, 255)], False, [0, 1], []),
    ],
)
def test_two_valued_masks(values, is_inverted, expected, repairs):
    mask = mask_pixels.two_valued(one_row(values), is_inverted=is_inverted)
    assert mask.pixels.tolist() == [expected]
    assert mask.repairs == repairs


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        ([0, 7, 7, 2], (), ["background", "7", "7", "2"]),
        ([0, 7], ("0",), ["0", "7"]),
        ([(0, 0, 0), (255, 0, 1), (9, 9, 9)], (), ["background", "#ff0001", "9"]),
        ([(9, 9, 9)], ("#090909",), ["#090909"]),
        ([(255, 0, 0, 0), (255, 0, 0, 255)], (), ["background", "#ff0000"]),
        ([0] * 760 + list(range(1, 41)), ("1",), ["background"] * 760 + ["1"] + ["ignore"] * 39),
    ],
)
def test_masks_of_values(values, declared, expected):
    mask = mask_pixels.by_value(mask_pixels.pixel_values(one_row(values)), declared)
    assert [mask.labels[value] for value in mask.pixels[0]] == expected


def test_a_mask_that_is_mostly_blends_is_refused():
    with pytest.raises(BadInput, match="it has 40 values"):
        mask_pixels.by_value(mask_pixels.pixel_values(one_row(range(40))), ())
