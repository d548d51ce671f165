"""The settings of a training run. Needs no torch."""

from typing import Annotated, Any

import msgspec

from structdamage.errors import UserError

Count = Annotated[int, msgspec.Meta(gt=0)]


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to train. What is None is chosen from the task, the model and the hardware."""

    model: str | None = None
    pretrained: bool = True
    image_size: Annotated[int, msgspec.Meta(ge=32)] | None = None  # of a segmenter: its crops
    batch_size: Annotated[int, msgspec.Meta(ge=2)] | None = None  # for each process
    epochs: Count | None = None
    max_steps: Count | None = None
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] | None = None
    loss: str | None = None
    patience: Count = 5  # validations without progress
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    compile: bool | None = None
    cuda_graphs: bool | None = None

    def settings(self) -> dict[str, Any]:
        """The fields that are not None."""
        fields = msgspec.structs.asdict(self)
        return {name: value for name, value in fields.items() if value is not None}

    def filled_from(self, defaults: "Recipe") -> "Recipe":
        """This recipe, with what it leaves open taken from `defaults`."""
        return msgspec.structs.replace(defaults, **self.settings())

    def validated(self) -> "Recipe":
        """msgspec checks types and bounds when it converts a struct, not when one is made."""
        try:
            return msgspec.convert(self.settings(), Recipe)
        except msgspec.ValidationError as error:
            problem = str(error).replace("`$.", "`")
            raise UserError(f"The recipe is not valid: {problem}.") from error
