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
from structdamage.models.presets import SEGMENTERS
from structdamage.models.recipe import Recipe
from structdamage.train.loop import Trainer
from structdamage.train.plan import make_plan, new_model
from structdamage.train.selection import select
from structdamage.train.task import task_named

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset")
parser.add_argument(
    "models",
    nargs="*",
    default=["DenseNet201", "MobileNetV2", "ResNet50V2", "ViT-B32", "unet-resnet34"],
)
parser.add_argument("--batch-size", type=int, default=16 if on_cpu() else 32)
parser.add_argument("--cuda-graphs", action="store_true")
parser.add_argument("--steps", type=int, default=4 if on_cpu() else 60)
args = parser.parse_args()

WARM_UP_STEPS = 1 if on_cpu() else 10
LONG_RUN_STEPS = 10_000

FLIPS = [v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]
JITTER = v2.ColorJitter(brightness=0.25, contrast=0.25, saturation=0.3, hue=0.03)
TO_TENSOR = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize(mean=[0.45] * 3, std=[0.225] * 3),
]


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def images_per_second(batches, step):
    for number, batch in enumerate(batches):
        if number == WARM_UP_STEPS:
            start = now()
        if number == WARM_UP_STEPS + args.steps:
            return args.steps * args.batch_size / (now() - start)
        step(batch, number)


def stock_classifier_transform(side_px):
    warps = [
        v2.RandomResizedCrop(side_px, scale=(0.5, 1)),
        v2.RandomRotation(70),
        v2.RandomPerspective(0.2),
    ]
    blur = v2.RandomApply([v2.GaussianBlur(5)], p=0.2)
    augment = v2.Compose([*warps, *FLIPS, JITTER, blur, *TO_TENSOR])

    def transform(rows):
        return {"x": [augment(image) for image in rows["image"]], "y": rows["label"]}

    return transform


def stock_segmenter_transform(side_px):
    crop = v2.Compose([v2.RandomCrop(side_px, pad_if_needed=True), *FLIPS])
    finish = v2.Compose([JITTER, *TO_TENSOR])

    def transform(rows):
        pairs = [crop(image, mask) for image, mask in zip(rows["image"], rows["mask"])]
        masks = [(v2.functional.to_image(mask)[0] > 0).long() for _, mask in pairs]
        return {"x": [finish(image) for image, _ in pairs], "y": masks}

    return transform


STOCK_TRANSFORMS = {
    "surface": stock_classifier_transform,
    "segmentation": stock_segmenter_transform,
}


def stock_rate(module, view, side_px):
    """`datasets`, torchvision transforms on all cores, and Accelerate."""
    rows = datasets.load_dataset(args.dataset, view, split="train")
    rows = rows.with_transform(STOCK_TRANSFORMS[view](side_px))
    draws = (WARM_UP_STEPS + args.steps + 8) * args.batch_size
    loader = torch.utils.data.DataLoader(
        rows,
        batch_size=args.batch_size,
        sampler=torch.utils.data.RandomSampler(rows, num_samples=draws),
        num_workers=os.cpu_count(),
        pin_memory=not on_cpu(),
    )
    accelerator = Accelerator(cpu=on_cpu(), mixed_precision=precision())
    optimizer = torch.optim.AdamW(module.parameters())
    module, optimizer, loader = accelerator.prepare(module, optimizer, loader)

    def step(batch, _):
        accelerator.backward(torch.nn.functional.cross_entropy(module(batch["x"]), batch["y"]))
        optimizer.step()
        optimizer.zero_grad()

    return images_per_second(loader, step)


def compare(name):
    task = task_named("segment" if name in SEGMENTERS else "classify")
    selection = select(Dataset(args.dataset), task.targets[0], configs=task.targets[0].views[:1])
    recipe = Recipe(
        model=name, pretrained=False, batch_size=args.batch_size, max_steps=LONG_RUN_STEPS
    )
    plan = make_plan(task, recipe)
    module, info = new_model(plan, selection)
    trainer = Trainer(task, module.train(), info, selection)

    if args.cuda_graphs:
        trainer.replay_steps()
    ours = images_per_second(trainer.batches(0, LONG_RUN_STEPS), trainer.step)
    no_input = images_per_second(itertools.repeat(next(trainer.batches(0, 1))), trainer.step)
    input_alone = images_per_second(trainer.batches(0, LONG_RUN_STEPS), lambda *_: None)
    fresh = new_model(plan, selection).module.train()
    stock = stock_rate(fresh, selection.target.views[0], info.image_size)
    input_share = no_input / input_alone
    print(f"{name:16}{ours:8.1f}{stock:8.1f}{no_input:10.1f}{input_share:13.1%}", flush=True)


print(f"{'images/s':16}{'ours':>8}{'stock':>8}{'no input':>10}{'input share':>13}")
for model in args.models:
    compare(model)
