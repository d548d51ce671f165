"""For each catalogued source: files in its published layout, and what they must become."""

import io
from dataclasses import dataclass, field

import numpy as np
from helpers import (
    BOX,
    box_mask,
    coco,
    encode,
    exif,
    labelme,
    npy,
    photo,
    voc,
    within,
    yolo,
    zipped,
)
from PIL import Image
from scipy.io import savemat

from structdamage.builders.synthetic import surface


@dataclass
class Fixture:
    terms: tuple  # licence, commercial use, redistributable
    files: dict
    rows: dict  # source_path -> expected attributes; `marked` is the class at BOX in the mask
    mirrors: list = field(default_factory=list)  # the same data in other known layouts


BY, BY_SA = ("CC-BY-4.0", True, True), ("CC-BY-SA-4.0", True, True)
BY_NC_SA, MIT = ("CC-BY-NC-SA-4.0", False, True), ("MIT", True, True)
UNKNOWN = ("NOASSERTION", False, False)
RING = [10, 20, 40, 20, 40, 35, 10, 35]
ONE_BIT = encode(Image.fromarray(box_mask() > 0))
UNLABELLED = {"split": "unlabelled", "damaged": None, "has_boxes": False, "has_mask": False}


def restricted(name):
    return f"LicenseRef-{name}", False, False


def cracked(surface, **more):
    return {"damaged": True, "types": ["crack"], "surface": surface, **more}


def sound(surface, **more):
    return {"damaged": False, "types": [], "surface": surface, **more}


def masked(surface, name="crack", **more):
    return {"damaged": True, "marked": name, "surface": surface, **more}


def boxed(surface, *names, **more):
    return {"boxes": [(name, BOX) for name in names], "surface": surface, **more}


def positive_negative(terms, surface):
    files = {"Positive/00001.jpg": photo(1), "Negative/00001.jpg": photo(2)}
    rows = {"Positive/00001.jpg": cracked(surface), "Negative/00001.jpg": sound(surface)}
    parts = {
        "data/Training/Positive/00001.jpg": photo(1),
        "data/Testing/Negative/00001.jpg": photo(2),
    }
    return Fixture(terms, files, rows, [parts])


def sideways(seed, upright_size=(96, 64)):
    """Stored a quarter turn to the left, as orientation 6 says."""
    return encode(np.rot90(surface(seed, upright_size)), "JPEG", exif=exif(6))


def matlab(segments):
    savemat(
        buffer := io.BytesIO(),
        {"groundTruth": {"Segmentation": segments, "Boundaries": segments * 0}},
    )
    return buffer.getvalue()


def windows(rows):
    np.savez(buffer := io.BytesIO(), data=np.array(rows, float))
    return buffer.getvalue()


def flags(**raised):
    names = ("Background", "Crack", "Spallation", "Efflorescence", "ExposedBars", "CorrosionStain")
    return "".join(f"<{name}>{raised.get(name, 0)}</{name}>" for name in names)


def peer(*seeds):
    pictures = np.array([surface(seed, (64, 64)) for seed in seeds], np.float32)
    return npy(pictures[..., ::-1] - np.float32([103.939, 116.779, 123.68]))


def pairs(image, mask, seed=1, kind="JPEG"):
    return {image: photo(seed, kind), mask: box_mask()}


def _rdd2022():
    japan = {
        "Japan/train/images/Japan_000001.jpg": photo(1),
        "Japan/train/annotations/xmls/Japan_000001.xml": voc(
            "D40", extra="<attributes><attribute><name>rotation</name></attribute></attributes>"
        ),
        "Japan/train/images/Japan_000002.jpg": photo(2),
        "Japan/train/annotations/xmls/Japan_000002.xml": voc("D50"),
        "Japan/train/images/Japan_000003.jpg": photo(3),
        "Japan/train/annotations/xmls/Japan_000003.xml": voc("D0w0"),
        "Japan/test/images/Japan_000004.jpg": photo(4),
    }
    rows = {
        "Japan/train/images/Japan_000001.jpg": boxed("road", "pothole", damaged=True),
        "Japan/train/images/Japan_000002.jpg": boxed("road", "manhole", damaged=False),
        "Japan/train/images/Japan_000003.jpg": boxed("road", "other", damaged=None),
        "Japan/test/images/Japan_000004.jpg": UNLABELLED | {"source_split": "test"},
    }
    released = zipped({"RDD2022/Japan.zip": zipped(japan)}, method=0)
    return Fixture(
        BY_SA, within("RDD2022", japan), rows, [{"21431547.zip": zipped({"RDD2022.zip": released})}]
    )


def _svrdd():
    stem = "0900220012200311130757485HJ_1296861100_483794800"
    lists = {"val.txt": f"Haidian\\images\\{stem}.jpg\r\n"}
    files = {
        f"Haidian/images/{stem}.jpg": photo(1),
        f"Haidian/labels/{stem}.txt": yolo(4) + yolo(5),
    }
    edition = {
        f"Haidian/JPEGImages/{stem}.jpg": photo(1),
        f"Haidian/Annotations/{stem}.xml": voc("Manhole Cover", "Longitudinal Patch"),
    }
    row = boxed("road", "manhole", "longitudinal_patch", damaged=False, source_split="validation")
    both = {"yolo.zip": zipped(files | lists), "voc.zip": zipped(edition)}
    return Fixture(BY, files | lists, {f"Haidian/images/{stem}.jpg": row}, [edition | lists, both])


def _sut():
    files = {
        "1-Segmentation/Original Image/1.jpg": sideways(1),
        "1-Segmentation/Ground Truth/1.png": ONE_BIT,
        "2-Object Detection/1.xml": voc("Crack", corners=(10, 20, 40, 35)),
        "3-Classification/With Crack/1 (1).jpg": photo(2),
        "3-Classification/Without Crack/2 (1).jpg": photo(3),
        "4-Crack Length/Crack Length.txt": "filename\tCrack Length (cm)\n1\t117\n",
    }
    whole = masked("pavements", attributes='{"crack_length_cm":117}') | boxed("pavements", "crack")
    rows = {
        "1-Segmentation/Original Image/1.jpg": whole,
        "3-Classification/With Crack/1 (1).jpg": cracked("pavements"),
        "3-Classification/Without Crack/2 (1).jpg": sound("pavements"),
    }
    return Fixture(
        BY, files, rows, [{name.replace(" ", "_"): data for name, data in files.items()}]
    )


def _nccd():
    halves = "Dataset_for_semantic_segmentation", "Dataset_for_classification"
    files = {f"{halves[0]}/Images/image_{n}.jpg": photo(600 + n) for n in range(3)} | {
        f"{halves[1]}/Cracked/image_C_7.jpg": photo(600),
        f"{halves[1]}/Uncracked/image_UC_0.jpg": photo(601, quality=80),
        f"{halves[1]}/Uncracked/image_UC_1.jpg": photo(602),
    }
    masks = [box_mask(), box_mask(), box_mask(0)]
    rows = {
        f"{halves[0]}/Images/image_0.jpg": masked("concrete", config="nccd-pf"),
        f"{halves[0]}/Images/image_1.jpg": sound(
            "concrete", marked="crack"
        ),  # the engineers' class
        f"{halves[0]}/Images/image_2.jpg": sound("concrete", has_mask=True),
    }
    named = [
        files | {f"{halves[0]}/Masks/{name.format(n)}.png": mask for n, mask in enumerate(masks)}
        for name in ("mask_{}", "image_{}_mask")
    ]
    return Fixture(BY, named[0], rows, named[1:])


def _pavementscapes():
    files = {f"img/train/{n}.png": photo(700 + n, "PNG") for n in range(3)}
    files |= {f"mask/train/{n}.png": box_mask(60) for n in range(3)}
    files |= {"img/test/9.png": photo(709, "PNG"), "mask/test/9.png": box_mask(150)}
    lines = "".join(f"{n}.png,10,20,40,35,Lateral crack\n" for n in range(3))
    files["bbox_label_train.csv"] = f"filename,xmin,ymin,xmax,ymax,damage type\n{lines}"
    settled = masked("pavements", "transverse_crack") | boxed("pavements", "transverse_crack")
    rows = {f"img/train/{n}.png": settled | {"split": "train"} for n in range(3)}
    # Without boxes that name it, this may be the repair, which is no damage.
    rows["img/test/9.png"] = {"types": ["other"], "damaged": None, "split": "test"}
    return Fixture(
        UNKNOWN, files, rows, [{n.replace("mask/", "mask/mask/"): d for n, d in files.items()}]
    )


def _sdnet():
    kaggle = {"D/CD": "Decks/Cracked", "P/UP": "Pavements/Non-cracked", "W/CW": "Walls/Cracked"}
    files = {f"{folder}/700{n}-1.jpg": photo(n) for n, folder in enumerate(kaggle)}
    rows = dict(zip(files, (cracked("decks"), sound("pavements"), cracked("walls"))))
    nested = {"DATA.zip": zipped({"DATA_Maguire_20180517_ALL/SDNET2018.zip": zipped(files)})}
    return Fixture(BY, files, rows, [{kaggle[n[:4]] + n[4:]: d for n, d in files.items()}, nested])


def _crspee():
    name = "reforços, #2.jpg.jpg"
    lists = {
        "training.json": coco([name], "cracks", segmentation=[[*RING[:2], 25, 20, *RING[2:]]]),
        "validation.json": coco([name], "spalling", segmentation=[[*RING[:2], 25, 20, *RING[2:]]]),
    }
    rows = {
        f"train/{name}": masked(None, source_split="train") | boxed(None, "crack"),
        f"validation/{name}": masked(None, "spalling", source_split="validation"),
    }
    parts = {
        "train7.zip": zipped({f"train7/{name}": photo(1)}),
        "validation1.zip": zipped({name: photo(2)}),
    }
    merged = {f"train/{name}": photo(1), f"validation/{name}": photo(2)}
    return Fixture(restricted("CrSpEE-image-rights-unclear"), lists | parts, rows, [lists | merged])


def _crackforest():
    segments = box_mask(2, 1)
    segments[20:35, 10:20], segments[50:, 60:] = 4, 3
    images = {f"image/{n:03}.jpg": photo(n) for n in (1, 42, 201)}
    files = (
        images
        | {f"groundTruth/{n:03}.mat": matlab(segments) for n in (1, 42)}
        | {"image/image.rar": "x"}
    )
    rows = {
        "image/001.jpg": masked("pavements"),
        "image/042.jpg": UNLABELLED,
        "image/201.jpg": UNLABELLED,
    }
    bundle = {f"CFD/cfd_{n}": data for n, data in images.items()} | {
        "CFD/seg_gt/001.png": box_mask()
    }
    return Fixture(restricted("CrackForest-noncommercial"), files, rows, [bundle])


def _unpublished_masks():
    files = {"images/1.jpg": photo(1), "masks/1.png": box_mask((255, 0, 0))}
    return Fixture(BY_NC_SA, files, {"images/1.jpg": masked("pavements", "other", damaged=None)})


def _rdd_by_city(folder, xmls, more):
    name = "Adachi_20170906093835"
    files = {
        f"{folder}/{name}.jpg": photo(1),
        f"{xmls}/{name}.xml": voc("D40", "D11"),
        f"{xmls}/._{name}.xml": "x",
    }
    return Fixture(
        BY_SA, files | more, {f"{folder}/{name}.jpg": boxed("road", "damage", "transverse_crack")}
    )


_GAPS_V2 = "_cam11_1431264863691_007569"
_DACL = "dacl10k_v2_train_0000"
_CORNERS = [[10, 20], [39, 20], [39, 34], [10, 34]]
FIXTURES = {
    "brickwork-cracks": positive_negative(BY, "brick"),
    "bridge-crack-detection": Fixture(
        UNKNOWN,
        {
            "picture1.zip": zipped({"1.jpg": photo(1), "1308.jpg": photo(2)}),
            "val.txt": "1.jpg\t0\r\n7.jpg\t1",
        },
        {
            "1.jpg": {"damaged": None, "source_labels": ["0"], "source_split": "validation"},
            "1308.jpg": UNLABELLED,
        },
    ),
    "bridge-crack-library": Fixture(
        ("CC0-1.0", True, True),
        {
            "Steel crack images/Image/s1.jpg": photo(1),
            "Steel crack images/Label/s1.png": box_mask(0, 255),
            "Noise images/Image/f1.jpg": photo(2),
            "Noise images/Label/f1.png": box_mask(255, 255),
        },
        {"Steel crack images/Image/s1.jpg": masked(None), "Noise images/Image/f1.jpg": sound(None)},
    ),
    "codebrim": Fixture(
        restricted("CODEBRIM"),
        {
            "original_dataset/images/image_0000001.jpg": photo(1),
            "original_dataset/annotations/image_0000001.xml": voc(
                "defect", extra=f"<Defect>{flags(Efflorescence=1, CorrosionStain=1)}</Defect>"
            ),
            "original_dataset/images/image_0000002.jpg": photo(2),
            "classification_dataset/val/background/image_0000001_crop_0000002.png": photo(3, "PNG"),
            "classification_dataset/metadata/background.xml": "<Annotation>"
            f'<Defect name="image_0000001_crop_0000002.png">{flags(Background=1)}</Defect></Annotation>',
        },
        {
            "images/image_0000001.jpg": boxed("concrete", "efflorescence", "corrosion"),
            "images/image_0000002.jpg": UNLABELLED,
            "val/background/image_0000001_crop_0000002.png": sound("concrete"),
        },
    ),
    "concornet2023": Fixture(
        MIT,
        {
            "Images/val/images/alum_ (47).jpg": photo(1, exif=exif(6)),
            "Images/val/labels/alum_ (47).txt": yolo(),
        },
        {
            "Images/val/images/alum_ (47).jpg": {
                "boxes": [("corrosion", [29, 10, 15, 30])],
                "width": 64,
            }
        },
    ),
    "concrete-and-pavement-crack": positive_negative(BY_SA, None),
    "cr-pavement-damage": _unpublished_masks(),
    "cr-pavement-slab": _unpublished_masks(),
    "crack500": Fixture(
        UNKNOWN,
        pairs(
            "CRACK500/traincrop/traincrop/IMG_1_1_361.jpg",
            "CRACK500/traincrop/traincrop/IMG_1_1_361.png",
        )
        | pairs("CRACK500/testdata/IMG_2.JPG", "CRACK500/testdata/IMG_2_mask.png", 2),
        {
            "traincrop/IMG_1_1_361.jpg": masked("pavements", source_split="train"),
            "testdata/IMG_2.JPG": masked("pavements", source_split="test"),
        },
    ),
    "crackevo": Fixture(
        UNKNOWN,
        pairs("concrete/s1/frames/0007.png", "concrete/s1/masks/0007.png", kind="PNG")
        | {"coal/s2/0003.png": photo(2, "PNG")},
        {
            "concrete/s1/frames/0007.png": masked(
                "concrete", frame=7, family="concrete", config="crackevo"
            ),
            "coal/s2/0003.png": UNLABELLED | {"sequence": "crackevo/coal/s2", "surface": None},
        },
    ),
    "crackforest": _crackforest(),
    "crackit": Fixture(
        restricted("CrackIT-academic"),
        {"1.jpg": photo(1)},
        {"1.jpg": {"surface": "pavements", "damaged": None}},
    ),
    "cracknj156": Fixture(
        BY,
        pairs("image/003.png", "label/003.png", kind="PNG"),
        {"image/003.png": masked("pavements")},
    ),
    "cracksc": Fixture(
        MIT,
        {
            "image/119.jpg": photo(1),
            "label/119.png": ONE_BIT,
            "image/147.jpg": photo(2),
            "label/147.png": box_mask(0),
        },
        {"image/119.jpg": masked("pavements"), "image/147.jpg": UNLABELLED},
    ),
    "cracktree206": Fixture(
        restricted("CrackTree-academic"),
        {
            "image/6192.jpg": photo(1),
            "gt/6192.bmp": encode(box_mask(), "BMP"),
            "image/DSCN6428.JPG": photo(2),
        },
        {"image/6192.jpg": masked("pavements", mask_style="centreline")},
        [pairs("cracktree200/cracktree200rgb/6192.jpg", "cracktree200/cracktree200_gt/6192.png")],
    ),
    "crackvision12k": Fixture(
        restricted("CrackVision12K-noncommercial"),
        pairs("val/IMG/9601.png", "val/GT/9601.png", kind="PNG")
        | {"test_thin/IMG/1.png": photo(2, "PNG")},
        {"val/IMG/9601.png": masked(None, source_split="validation")},
    ),
    "crspee": _crspee(),
    "dacl10k": Fixture(
        ("CC-BY-NC-4.0", False, True),
        {
            f"images/train/{_DACL}.jpg": photo(1),
            f"annotations/train/{_DACL}.json": labelme(
                ("Rust", "polygon", _CORNERS), imagePath="wrong.jpg"
            ),
            "images/testdev/dacl10k_v2_testdev_0000.jpg": photo(2),
        },
        {
            f"images/train/{_DACL}.jpg": masked("concrete", "corrosion", mask_style="coarse"),
            "images/testdev/dacl10k_v2_testdev_0000.jpg": UNLABELLED,
        },
    ),
    "deepcrack": Fixture(
        restricted("DeepCrack-noncommercial"),
        pairs("test_img/11125-1.jpg", "test_lab/11125-1.png"),
        {"test_img/11125-1.jpg": masked(None, source_split="test")},
    ),
    "gaps-v1": Fixture(
        restricted("GAPs-academic"),
        {
            "v1/images/images.zip": zipped(
                {f"images/valid_000{n}.jpg": photo(n, size=(160, 120)) for n in (0, 1)}
            ),
            "v1/images/patch_references_valid.npz": windows(
                [[0, 20, 10, 0, 1, 5], [0, 20, 10, 1, 1, 5], [1, 0, 0, 2, 0, 0]]
            ),
        },
        {
            "images/valid_0000.jpg": {
                "boxes": [("crack", [10, 20, 64, 64])],
                "source_split": "validation",
            },
            "images/valid_0001.jpg": sound("pavements"),
        },
    ),
    "gaps-v2": Fixture(
        restricted("GAPs-academic"),
        {
            "v2/segmentation/images.zip": zipped({f"{_GAPS_V2}.jpg": photo(1)}),
            "v2/segmentation/valid-test.zip": zipped({f"{_GAPS_V2}.png": box_mask(3, 1)}),
            "v2/images/images.zip": zipped({"00007.jpg": photo(2, size=(160, 120))}),
            "v2/images/patch_references_train.npz": windows([[7, 52, 42, 2]]),
        },
        {
            f"segmentation/images/{_GAPS_V2}.jpg": masked(
                "pavements", "pothole", source_split="test"
            ),
            "images/00007.jpg": {"boxes": [("pothole", [10, 20, 64, 64])], "source_split": "train"},
        },
    ),
    "historic-buildings": Fixture(
        UNKNOWN,
        {"Cob/1.jpg": photo(1), "Tile/1.jpg": photo(2)},
        {"Cob/1.jpg": cracked("cob"), "Tile/1.jpg": cracked("tile")},
    ),
    "metu": positive_negative(BY, "concrete"),
    "msd-det": Fixture(
        UNKNOWN,
        {
            "images/A.JPG": sideways(1),
            "xml/7.xml": voc(" Fabric loss of masonry units", filename="a.jpg"),
        },
        {"images/A.JPG": boxed("walls", "material_loss")},
    ),
    "nccd-pf": _nccd(),
    "pavementscapes": _pavementscapes(),
    "peer-phi-net": Fixture(
        BY_NC_SA,
        {
            "task2_1.zip": zipped({"task2_y_train.npy": npy(np.eye(2))}),
            "task2_2.zip": zipped({"task2/task2_X_train.npy": peer(1, 2)}),
            "task3/task3_X_test.npy": peer(1, 3),
            "task3/task3_y_test.npy": npy(np.eye(2)[::-1]),
        },
        {
            "task2_X_train.npy#row=0": {
                "types": ["damage", "spalling"],
                "picture": surface(1, (64, 64)),
                "attributes": '{"damage_state":"damaged","spalling_condition":"spalling"}',
            },
            "task2_X_train.npy#row=1": sound(None, source_split="train"),
            "task3_X_test.npy#row=1": {"damaged": None, "source_split": "test"},
        },
    ),
    "pillow-dam-borehole": Fixture(
        UNKNOWN,
        {"Cracked/1.jpg": photo(1), "Normal/1.jpg": photo(2)},
        {"Cracked/1.jpg": cracked("concrete"), "Normal/1.jpg": sound("concrete")},
    ),
    "rdd-japan-2024": Fixture(
        UNKNOWN,
        {"1.jpg": photo(1), "1.xml": voc("D20")},
        {"1.jpg": boxed("road", "alligator_crack")},
    ),
    "rdd2018": _rdd_by_city(
        "Adachi/JPEGImages",
        "Adachi/Annotations",
        {"Adachi/ImageSets/Main/val.txt": "x/Adachi_20170906093835\n"},
    ),
    "rdd2019": _rdd_by_city("images", "annotations/xmls", {}),
    "rdd2020": Fixture(
        ("CC-BY-NC-3.0", False, True),
        {
            "train/Czech/images/Czech_000006.jpg": photo(1),
            "train/Czech/annotations/xmls/Czech_000006.xml": voc(),
            "test1/India/images/India_000007.jpg": photo(2),
        },
        {
            "train/Czech/images/Czech_000006.jpg": sound("road", has_boxes=True),
            "test1/India/images/India_000007.jpg": UNLABELLED,
        },
    ),
    "rdd2022": _rdd2022(),
    "rdd4d": Fixture(
        ("Apache-2.0", True, True),
        within(
            "RoadDamageDataset2025",
            {
                "Images/1.JPG": photo(1),
                "Images/2.JPG": photo(2),
                "Images/Thumbs.db": "x",
                "voc07_trainval.json": coco(["1.JPG"], "Pot Hole", segmentation=[RING]),
            },
        )
        | {"demo/demo.jpg": photo(3)},
        {
            "Images/1.JPG": boxed("road", "pothole", has_mask=False, source_split="validation"),
            "Images/2.JPG": UNLABELLED,
        },
    ),
    "s2ds": Fixture(
        restricted("S2DS-academic"),
        {
            "train/000.png": photo(1, "PNG"),
            "train/000_lab.png": box_mask((255, 255, 255, 255), (0, 0, 0, 255)),
            "test/650.png": photo(2, "PNG"),
            "test/650_lab.png": box_mask((0, 0, 255)),
        },
        {
            "train/000.png": masked("concrete"),
            "test/650.png": masked("concrete", "control_point", damaged=False),
        },
    ),
    "sdnet2018": _sdnet(),
    "sut-crack": _sut(),
    "svrdd": _svrdd(),
}
