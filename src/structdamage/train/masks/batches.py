"""A segmenter's batches: crops of masks, mixed with crops of the rows that have none."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch

from structdamage.models.hardware import shared_out
from structdamage.models.info import ModelInfo
from structdamage.models.inputs import as_floats, normalise
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS, IGNORE, without_direction
from structdamage.train import augment, scribbles
from structdamage.train.by_source import BySource
from structdamage.train.feed import Arrays, Batch, BatchSource
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.crops import Cropper
from structdamage.train.masks.losses import strongest_leads
from structdamage.train.masks.rows import Lesson, MaskExample

# Of a batch, if there are such rows. Masks take the rest.
_SOUND_SHARE = 0.3
_SOMEWHERE_SHARE = 0.17
# Of the crops of masks
AUXILIARY_SHARE = 0.5  # however many such sources there are; they do not lengthen an epoch
_WARPED_SHARE = 0.4
_QUARTERED_SHARE = 0.7
_SMALLEST_QUARTER_PX = 96
# Of the sound crops
_HARD_SHARE = 0.4
_JOINTED_SHARE = 0.25
_CRACKED_SHARE = 0.4
# The hard ones are the worst fifth of a sample. Judging it costs about 4% of the steps' time.
_JUDGED_PER_DRAW = 1 / 8
_HARD_DIVISOR = 5
_JUDGED_AT_ONCE = 8
_PICTURE_WEIGHT = 0.05  # of `picture_loss`, beside the loss over pixels


class _Spot(NamedTuple):
    """A crop that can be taken again."""

    example: MaskExample
    seed: int


class CropBatches(BatchSource):
    """Sources take turns, or the largest would impose its style of drawing."""

    def __init__(self, cache: MaskCache, examples: list[MaskExample], info: ModelInfo) -> None:
        self._info = info
        self._cropper = Cropper(cache, info.classes, info.image_size)
        class_ids = [IDS[name] for name in info.classes]
        self._may_turn = all(without_direction(class_id) == class_id for class_id in class_ids)

        by_lesson = defaultdict(list)
        for example in examples:
            by_lesson[example.lesson(info.classes)].append(example)
        masked = [example for example in by_lesson[Lesson.MASK] if not example.is_auxiliary]
        self._auxiliary = BySource(each for each in by_lesson[Lesson.MASK] if each.is_auxiliary)
        self._masks = BySource(masked)
        self._sound = BySource(by_lesson[Lesson.SOUND])
        self._somewhere = BySource(by_lesson[Lesson.TILE] + by_lesson[Lesson.BOXES])
        self._hard: list[_Spot] = []
        # Until the first validation. A model that sees no cracks yet would only learn to be silent.
        self._picture_weight = 0.0

        self.strata = [0]  # rows are drawn by their lesson and source instead
        crop_area_px = info.image_size**2
        self.epoch_size = sum(
            max(1, example.width * example.height // crop_area_px) for example in masked
        )

    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        """With each crop go the classes that it speaks of, and whether it has none of them."""
        crops = []
        examples = []
        is_sound = []
        # Evenly spaced, so that every batch has nearly the same mix.
        chances = (np.arange(len(positions)) + rng.random()) / len(positions)
        for chance in rng.permutation(chances):
            takes_sound = bool(self._sound) and chance < _SOUND_SHARE
            if takes_sound:
                example, crop = self._sound_crop(rng)
            elif self._somewhere and chance > 1 - _SOMEWHERE_SHARE:
                example = self._somewhere.draw(rng)
                crop = self._cropper.crop(example, rng)
            else:
                example = self._masked_example(rng)
                crop = self._mask_crop(example, rng)
            crops.append(crop)
            examples.append(example)
            has_a_drawn_crack = ((crop[..., 3] > 0) & (crop[..., 3] != IGNORE)).any()
            is_sound.append(takes_sound and not has_a_drawn_crack)
        return {
            "crops": np.stack(crops),
            "known": np.array([example.known(self._info.classes) for example in examples]),
            "is_sound": np.array(is_sound),
            "picture_weight": np.array(self._picture_weight, np.float32),
        }

    def augmented(self, batch: Batch) -> Batch:
        crops = augment.flip(batch["crops"], may_turn=self._may_turn)
        pictures = augment.recolour(as_floats(crops[..., :3]))
        return batch | {
            "pictures": normalise(pictures, self._info.mean, self._info.std),
            "truth": crops[..., 3],
        }

    def refocus(self, predictor: Predictor, *, draws: int, rng: np.random.Generator) -> None:
        """Finds the sound crops in which the model sees the most damage."""
        self._picture_weight = _PICTURE_WEIGHT
        if not self._sound:
            return
        count = max(_JUDGED_AT_ONCE, round(draws * _JUDGED_PER_DRAW))
        spots = [self._any_spot(rng) for _ in range(count)]

        def judge(start: int) -> list[float]:
            some = spots[start : start + _JUDGED_AT_ONCE]
            crops = torch.from_numpy(np.stack([self._crop_at(spot) for spot in some]))
            known = torch.tensor([spot.example.known(self._info.classes) for spot in some])
            logits = predictor.logits(crops[..., :3]).cpu()
            return strongest_leads(logits, known=known, where=crops[..., 3] == 0).tolist()

        starts = range(0, count, _JUDGED_AT_ONCE)
        leads = np.concatenate(shared_out(starts, lambda share: list(map(judge, share))))
        worst_first = np.argsort(-leads, kind="stable")
        self._hard = [spots[number] for number in worst_first[: count // _HARD_DIVISOR]]

    def _masked_example(self, rng: np.random.Generator) -> MaskExample:
        if self._auxiliary and rng.random() < AUXILIARY_SHARE:
            return self._auxiliary.draw(rng)
        return self._masks.draw(rng)

    def _mask_crop(self, example: MaskExample, rng: np.random.Generator) -> np.ndarray:
        """Mostly four small crops in one, which show twice as much crack, and in more pictures."""
        quarter_px = self._info.image_size // 2
        if quarter_px < _SMALLEST_QUARTER_PX or rng.random() >= _QUARTERED_SHARE:
            return self._maybe_warped(self._cropper, example, rng)
        cropper = self._cropper._replace(side_px=quarter_px)
        classes = self._info.classes
        quarters = []
        for other in (example, *(self._masked_example(rng) for _ in range(3))):
            is_alike = other.known(classes) == example.known(classes)
            quarters.append(self._maybe_warped(cropper, other if is_alike else example, rng))
        return np.vstack([np.hstack(quarters[:2]), np.hstack(quarters[2:])])

    def _maybe_warped(
        self, cropper: Cropper, example: MaskExample, rng: np.random.Generator
    ) -> np.ndarray:
        if rng.random() < _WARPED_SHARE:
            return cropper.warped(example, rng, may_turn=self._may_turn)
        return cropper.crop(example, rng)

    def _sound_crop(self, rng: np.random.Generator) -> tuple[MaskExample, np.ndarray]:
        spot = self._any_spot(rng)
        if self._hard and rng.random() < _HARD_SHARE:
            spot = self._hard[rng.integers(len(self._hard))]
        crop = self._crop_at(spot)
        classes = self._info.classes
        # Pictures with boxes are whole scenes, in which a drawn crack could land in the sky.
        if "crack" in classes and spot.example.lacks(IDS["crack"]) and not spot.example.has_boxes:
            has_joints = rng.random() < _JOINTED_SHARE and "open_joint" not in classes
            is_cracked = rng.random() < _CRACKED_SHARE
            drawn = scribbles.scribble(crop[..., :3], rng, joints=has_joints, crack=is_cracked)
            crop[drawn & (crop[..., 3] == 0), 3] = 1 + classes.index("crack")
        return spot.example, crop

    def _any_spot(self, rng: np.random.Generator) -> _Spot:
        return _Spot(self._sound.draw(rng), seed=int(rng.integers(1 << 31)))

    def _crop_at(self, spot: _Spot) -> np.ndarray:
        return self._cropper.crop(spot.example, np.random.default_rng(spot.seed))
