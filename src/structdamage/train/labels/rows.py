"""The kinds of label that a classifier can learn."""

from abc import abstractmethod
from collections.abc import Sequence

from structdamage.errors import UserError
from structdamage.taxonomy import SURFACES
from structdamage.train.examples import Example, Target
from structdamage.train.selection import check_classes


class LabelledExample(Example, kw_only=True):
    label: int | None
    damaged: bool | None
    source_labels: list[str]
    annotated_for: list[int]
    has_boxes: bool


class _Label(Target[LabelledExample]):
    """A target that gives a picture at most one class."""

    example_type = LabelledExample
    needs_two_classes = True
    may_turn = True
    may_warp = False  # a crop or a blur could remove damage
    card_limits: tuple[str, ...] = ()

    @abstractmethod
    def answer(self, example: LabelledExample) -> str | None:
        """The class that a classifier should give."""

    @abstractmethod
    def known_classes(self, examples: list[LabelledExample]) -> Sequence[str]: ...

    def choose_classes(self, asked: list[str], examples: list[LabelledExample]) -> list[str]:
        known = self.known_classes(examples)
        check_classes(asked, known)
        classes = asked or list(known)
        if len(classes) < 2:
            raise UserError("A classifier needs at least two classes.")
        return classes

    def classes_taught(self, example: LabelledExample, classes: Sequence[str]) -> list[str]:
        answer = self.answer(example)
        return [answer] if answer is not None and answer in classes else []

    def class_numbers(self, examples: list[LabelledExample], classes: list[str]) -> list[int]:
        return [classes.index(str(self.answer(example))) for example in examples]


class _Surface(_Label):
    name = "surface"
    views = ("surface",)
    advice = "Set surface in source.toml, or use --target damaged."
    may_warp = True
    card_limits = (
        "Surfaces mostly follow sources, so it may recognise the camera rather than the material."
        " Its scores are not comparable with those of the StructDamage paper, whose data and split"
        " differ.",
    )

    def answer(self, example: LabelledExample) -> str | None:
        return None if example.label is None else SURFACES[example.label]

    def known_classes(self, examples: list[LabelledExample]) -> Sequence[str]:
        # All nine, present or not, so that the model's ids are the dataset's.
        return SURFACES


class Damaged(_Label):
    name = "damaged"
    views = ("damage",)
    default_model = "convnext-atto-max"

    def answer(self, example: LabelledExample) -> str | None:
        if example.damaged is None:
            return None
        return "damaged" if example.damaged else "undamaged"

    def known_classes(self, examples: list[LabelledExample]) -> Sequence[str]:
        return ("undamaged", "damaged")


class _SourceLabel(_Label):
    name = "source-label"
    views = ()
    may_turn = False  # a user's own classes may be directions, which a quarter turn would swap

    def answer(self, example: LabelledExample) -> str | None:
        return " + ".join(example.source_labels) or None

    def known_classes(self, examples: list[LabelledExample]) -> Sequence[str]:
        answers = {self.answer(example) for example in examples}
        return sorted(answer for answer in answers if answer)


TARGETS = {target.name: target for target in (_Surface(), Damaged(), _SourceLabel())}
