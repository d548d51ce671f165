"""Each pushed config works in the Hub's viewer, and each task view under a stock `Trainer`."""

import math

import pytest
from helpers import contents, outside, write
from loopback_hub import NO_VIEWER
from pushing import REPO, push

# The calls of huggingface/dataset-viewer. Its worker takes the features from a builder that has
# prepared nothing, or else from the first file (`fill_builder_info`). `RowsIndex` then casts whole
# batches to them, and the statistics read one column at a time.
VIEWER = f"""
import fsspec, pyarrow as pa, pyarrow.parquet as pq
from datasets import Features
from datasets.table import cast_table_to_schema

result = {{}}
for name in datasets.get_dataset_config_names("{REPO}"):
    builder = datasets.load_dataset_builder("{REPO}", name)
    features = builder.info.features
    result[name] = 0
    for url in sum(builder.config.data_files.values(), []):
        with fsspec.open(url) as file:
            data = pa.py_buffer(file.read())
        shard = pq.ParquetFile(data)
        features = features or Features.from_arrow_schema(shard.schema_arrow)
        for batch in shard.iter_batches():
            table = cast_table_to_schema(pa.Table.from_batches([batch]), features.arrow_schema)
            result[name] += len(table)
        schema = Features(damaged=features["damaged"]).arrow_schema
        pq.read_table(data, columns=["damaged"], schema=schema)
print(json.dumps(result))
"""


@pytest.mark.parametrize("format_version", [1, 2])
def test_every_config_survives_the_viewers_cast(hub, tmp_path, request, format_version):
    if format_version == 1:
        folder = request.getfixturevalue("shared") / "format-1/structdamage"
    else:
        folder = request.getfixturevalue("demo")
    push(hub, folder, "--private", "--include-restricted")
    balanced = {} if format_version == 1 else {"balanced": 99}
    assert outside(NO_VIEWER + VIEWER, tmp_path, hub.env) == balanced | {
        "structdamage": 120,
        "commercial": 100,
        "surface": 119,
        "damage": 119,
        "detection": 59,
        "segmentation": 20,
    }


# As in the examples of transformers: a processor makes the tensors, and no value is converted.
TRAIN_EACH_VIEW = """
import datasets, torch, transformers as T

BACKBONE = dict(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, layer_type="basic")
SIZE = {"height": 32, "width": 32}

def load(view):
    return datasets.load_dataset("structdamage", view, split="train")

def one_step(model, rows, collate):
    arguments = T.TrainingArguments(
        "out", max_steps=1, per_device_train_batch_size=len(rows), remove_unused_columns=False,
        use_cpu=True, report_to=[], save_strategy="no",
    )
    return T.Trainer(model, arguments, train_dataset=rows, data_collator=collate).train().training_loss

def classify(view, column):
    rows = load(view)
    processor = T.ViTImageProcessor(size=SIZE)
    def collate(batch):
        pixels = processor([row["image"] for row in batch], return_tensors="pt")["pixel_values"]
        return {"pixel_values": pixels, "labels": torch.tensor([row[column] for row in batch])}
    config = T.ResNetConfig(num_labels=len(rows.features[column].names), **BACKBONE)
    return one_step(T.ResNetForImageClassification(config), rows, collate)

def detect():
    rows = load("detection")
    processor = T.YolosImageProcessor(size=SIZE)
    def collate(batch):
        annotations = []
        for row in batch:
            objects = zip(*(row["objects"][key] for key in ("category", "area", "bbox")))
            coco = [dict(zip(("category_id", "area", "bbox"), values)) for values in objects]
            annotations.append({"image_id": row["image_id"], "annotations": coco})
        inputs = processor([row["image"] for row in batch], annotations=annotations, return_tensors="pt")
        return {"pixel_values": inputs["pixel_values"], "labels": inputs["labels"]}
    config = T.YolosConfig(
        num_labels=len(rows.features["objects"]["category"].feature.names), image_size=[32, 32],
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8,
    )
    return one_step(T.YolosForObjectDetection(config), rows, collate)

def segment():
    processor = T.SegformerImageProcessor(size={"height": 64, "width": 64})
    def collate(batch):
        images, masks = ([row[column] for row in batch] for column in ("image", "mask"))
        return dict(processor(images, masks, return_tensors="pt"))
    config = T.SegformerConfig(
        num_labels=len(load("structdamage").features["mask_classes"].feature.names),
        depths=[1] * 4, hidden_sizes=[8] * 4, num_attention_heads=[1] * 4, decoder_hidden_size=8,
    )
    return one_step(T.SegformerForSemanticSegmentation(config), load("segmentation"), collate)

losses = [classify("surface", "label"), classify("damage", "damaged"), detect(), segment()]
print(json.dumps(losses))
"""


def test_every_task_view_trains_under_a_stock_trainer(demo, tmp_path):
    write(tmp_path / "structdamage", contents(demo))
    losses = outside(TRAIN_EACH_VIEW, tmp_path)
    assert [0 < loss < math.inf for loss in losses] == [True] * 4


def test_the_damage_view_still_compares_and_filters_as_a_boolean(demo, tmp_path):
    write(tmp_path / "structdamage", contents(demo))
    code = """
from datasets import load_dataset
view = load_dataset("structdamage", "damage", split="train")
filtered = load_dataset("structdamage", "damage", split="train", filters=[("damaged", "==", True)])
whole = load_dataset("structdamage", split="train")
counts = [list(rows["damaged"]).count(True) for rows in (view, filtered, whole)]
print(json.dumps([view.features["damaged"].names, whole.features["damaged"].dtype, counts, len(filtered)]))"""
    names, stored_type, counts, filtered = outside(code, tmp_path)
    assert (names, stored_type) == (["undamaged", "damaged"], "bool")
    assert counts == [filtered] * 3
