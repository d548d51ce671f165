"""What users do today: timm with a DataLoader on all cores. predict_dataloader.py MODEL PHOTOS"""

import csv
import os
import sys
from pathlib import Path

import timm
import torch
from timm.data import ImageDataset, create_transform, resolve_model_data_config

device = "cuda" if torch.cuda.is_available() else "cpu"
model = timm.create_model(f"local-dir:{sys.argv[1]}", pretrained=True).eval().to(device)
photos = ImageDataset(sys.argv[2], transform=create_transform(**resolve_model_data_config(model)))
loader = torch.utils.data.DataLoader(photos, batch_size=64, num_workers=os.cpu_count())
with torch.inference_mode():
    probabilities = torch.cat([model(batch.to(device)).softmax(1).cpu() for batch, _ in loader])
with Path("predictions.csv").open("w") as file:
    csv.writer(file).writerows(zip(photos.filenames(), probabilities.tolist()))
