"""What users do today: imagefolder, imagehash through map on all cores, Parquet with the bytes."""

import os
import sys

import imagehash
from datasets import load_dataset
from datasets.table import embed_table_storage

files = f"{sys.argv[1]}/**/*.[jJ][pP][gG]"
dataset = load_dataset("imagefolder", data_files=files, split="train", cache_dir="cache")
dataset = dataset.map(
    lambda image: {"phash": str(imagehash.phash(image))},
    input_columns="image",
    num_proc=os.cpu_count(),
)
dataset = dataset.with_format("arrow").map(embed_table_storage, batched=True)
dataset.to_parquet("dataset.parquet")
