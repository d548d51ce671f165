"""A whole task in one file, which test_registry.py adds to a copy of the package.

It counts the kinds of damage in a picture, from a column that no other task reads, with a network
from no library, and with a loss that the network computes itself, as detectors do.
"""

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file

from structdamage.errors import UserError
from structdamage.inference.predict import Findings
from structdamage.models.checkpoint import CONFIG, WEIGHTS
from structdamage.models.info import CardFields, CardPicture
from structdamage.models.inputs import as_floats, normalise
from structdamage.models.presets import OURS, Backbone, Preset
from structdamage.models.recipe import Recipe
from structdamage.models.squash import squashed
from structdamage.train.examples import Example, Target
from structdamage.train.feed import BatchSource
from structdamage.train.squares import SquareCache
from structdamage.train.task import Task


class CountedExample(Example, kw_only=True):
    damage_types: list[int]


class Kinds(Target):
    name = "kinds"
    views = ("damage",)
    example_type = CountedExample

    def choose_classes(self, asked, examples):
        return ["kinds"]

    def classes_taught(self, example, classes):
        return ["kinds"]


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 1)

    def forward(self, pictures, counts=None):
        guesses = self.linear(pictures.mean(dim=(2, 3)))[:, 0]
        if counts is None:
            return guesses
        return (guesses - counts).square().mean()


def true_counts(examples):
    return np.array([len(example.damage_types) for example in examples], np.float32)


class Batches(BatchSource):
    def __init__(self, cache, examples, info):
        self.cache = cache
        self.examples = examples
        self.info = info
        self.strata = [0] * len(examples)
        self.epoch_size = len(examples)

    def load(self, positions, rng):
        chosen = [self.examples[position] for position in positions]
        return {"pictures": self.cache.read(chosen), "counts": true_counts(chosen)}

    def augmented(self, batch):
        pictures = normalise(as_floats(batch["pictures"]), self.info.mean, self.info.std)
        return batch | {"pictures": pictures}


class Count(Task):
    name = "count"
    targets = (Kinds(),)
    defaults = Recipe(model="linear", image_size=32, batch_size=8, epochs=1)

    def preset(self, name):
        if name != "linear":
            raise UserError(f"There is no model {name!r}.")
        backbone = Backbone(name, library=OURS, learning_rate=0.05)
        return Preset(name=name, backbone=backbone, library=OURS, from_scratch=True)

    def create(self, preset, *, class_count, image_size, pretrained):
        return Counter()

    def save(self, module, info, folder):
        save_file(module.state_dict(), folder / WEIGHTS)
        (folder / CONFIG).write_text("{}")

    def cache(self, dataset, examples, info):
        return SquareCache(dataset, examples, info.image_size)

    def batches(self, cache, examples, info):
        return Batches(cache, examples, info)

    def loss(self, model, batch, info):
        return model(**batch)

    def mean_error(self, predictor, cache, examples):
        guesses = predictor.logits(torch.from_numpy(cache.read(examples))).cpu().numpy()
        return float(np.abs(guesses - true_counts(examples)).mean())

    def validate(self, predictor, cache, examples):
        return 1 / (1 + self.mean_error(predictor, cache, examples))

    def evaluate(self, predictor, cache, examples, out):
        Image.new("L", (8, 8)).save(out / "errors.png")
        return {"metrics": {"mean_error": self.mean_error(predictor, cache, examples)}}

    def predict(self, predictor, request):
        findings = Findings()
        for photo in request.pictures():
            square = squashed(photo.pixels, predictor.info.image_size)
            guess = predictor.logits(torch.tensor(square)[None])
            findings.photos.append({"file": photo.name, "kinds": float(guess)})
        return findings

    def card_fields(self, info):
        return CardFields(
            title="damage counting",
            pipeline_tag="image-feature-extraction",
            library=OURS,
            usage='structdamage.predict("$location", "photos", out="counts")',
            pictures=[CardPicture(file="errors.png", caption="Errors")],
            limits=["It is a toy."],
        )


TASK = Count()
