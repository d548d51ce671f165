"""Images per second of our loop, beside the stock recipe and the same step with no input at all.

Runs on a GPU if there is one.
"""

import argparse
import itertools
import os
import time

import datasets
import torch
from accelerate import Accelerator
from torchvision.transforms import v2

from structdamage.dataset.reader import Dataset
from structdamage.models.hardware import on_cpu, precision
from structdamage.train import run
from structdamage.train.evaluation import job_for
from structdamage.train.loop import Trainer
from structdamage.train.selection import select

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset")
parser.add_argument(
    "models",
    nargs="*",
    default=["DenseNet201", "MobileNetV2", "ResNet50V2", "ViT-B32", "unet-resnet34"],
)
parser.add_argument("--batch-size", type=int, default=16 if on_cpu() else 128)
parser.add_argument("--steps", type=int, default=4 if on_cpu() else 60)
args = parser.parse_args()
WARM_UP = 1 if on_cpu() else 10


def rate(batches, step):
    for number, batch in enumerate(itertools.islice(batches, WARM_UP + args.steps + 1)):
        if torch.cuda.is_available() and number in (WARM_UP, WARM_UP + args.steps):
            torch.cuda.synchronize()
        if number == WARM_UP:
            start = time.perf_counter()
        if number == WARM_UP + args.steps:
            return args.steps * args.batch_size / (time.perf_counter() - start)
        step(batch, number)


def stock(module, task, side):
    """`datasets`, torchvision transforms on all cores, and Accelerate."""
    colour = [v2.ColorJitter(0.25, 0.25, 0.3, 0.03), v2.RandomApply([v2.GaussianBlur(5)], 0.2)]
    tensor = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.45] * 3, [0.225] * 3),
    ]
    flips = [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]
    if task == "classify":
        warps = [
            v2.RandomResizedCrop(side, (0.5, 1)),
            v2.RandomRotation(70),
            v2.RandomPerspective(0.2),
        ]
        transform = v2.Compose([*warps, *flips, *colour, *tensor])

        def prepare(rows):
            return {"x": [transform(image) for image in rows["image"]], "y": rows["label"]}
    else:
        crop, finish = (
            v2.Compose([v2.RandomCrop(side, pad_if_needed=True), *flips]),
            v2.Compose([colour[0], *tensor]),
        )

        def prepare(rows):
            pairs = [crop(image, mask) for image, mask in zip(rows["image"], rows["mask"])]
            masks = [(v2.functional.to_image(mask)[0] > 0).long() for _, mask in pairs]
            return {"x": [finish(image) for image, _ in pairs], "y": masks}

    view = "surface" if task == "classify" else "segmentation"
    rows = datasets.load_dataset(args.dataset, view, split="train").with_transform(prepare)
    sampler = torch.utils.data.RandomSampler(
        rows, num_samples=(WARM_UP + args.steps + 8) * args.batch_size
    )
    loader = torch.utils.data.DataLoader(
        rows, args.batch_size, sampler=sampler, num_workers=os.cpu_count(), pin_memory=not on_cpu()
    )
    accelerator = Accelerator(cpu=on_cpu(), mixed_precision=precision())
    module, optimizer, loader = accelerator.prepare(
        module, torch.optim.AdamW(module.parameters()), loader
    )

    def step(batch, _):
        accelerator.backward(torch.nn.functional.cross_entropy(module(batch["x"]), batch["y"]))
        optimizer.step()
        optimizer.zero_grad()

    return rate(loader, step)


print(f"{'images/s':16}{'ours':>8}{'stock':>8}{'no input':>10}{'input share':>13}")
for name in args.models:
    task = "segment" if name.startswith("unet") else "classify"
    selection = select(Dataset(args.dataset), "mask" if task == "segment" else "surface")
    settings = {
        "model": name,
        "pretrained": False,
        "batch_size": args.batch_size,
        "max_steps": 10_000,
    }
    recipe, _ = run.completed_recipe(task, settings)
    module, info = run.prepare(task, selection, recipe, None)
    trainer = Trainer(module.train(), job_for(info, selection.dataset, [], selection.train), recipe)
    ours = rate(trainer.batches(0, 10_000), trainer.step)
    ready = rate(itertools.repeat(next(trainer.batches(0, 1))), trainer.step)
    input_alone = rate(trainer.batches(0, 10_000), lambda *_: None)
    theirs = stock(run.prepare(task, selection, recipe, None)[0].train(), task, recipe.image_size)
    print(f"{name:16}{ours:8.1f}{theirs:8.1f}{ready:10.1f}{ready / input_alone:13.1%}", flush=True)
