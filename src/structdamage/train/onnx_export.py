"""A trained model as one ONNX file, which is checked against torch before it is kept."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from structdamage.builders.synthetic import cracked
from structdamage.cards.model_card import write_model_card
from structdamage.errors import UserError
from structdamage.extras import needing_extra
from structdamage.hub.access import on_one_line
from structdamage.inference.onnx_graphs import WholeModel
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import CardFields, ModelInfo
from structdamage.publish.public_model import public_info
from structdamage.storage import Location, whole_folder
from structdamage.train.task import task_named

ONNX_FILE = "model.onnx"
_INPUT = "picture"
_CHECKED_SIZES_WH = ((200, 150), (333, 517))  # neither is that of the recording
_TOLERANCE = 0.01  # of a probability
_USAGE = """\
import numpy, onnxruntime
from PIL import Image, ImageOps

picture = numpy.asarray(ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB"))
{outputs} = onnxruntime.InferenceSession("model.onnx").run(None, {{"picture": picture}})"""


class OnnxExport(msgspec.Struct, kw_only=True):
    out: str
    outputs: list[str]
    classes: list[str]
    largest_difference: float  # between a probability of ONNX Runtime's and torch's


def export_onnx(model: Location, *, out: Location) -> OnnxExport:
    """Write a trained model as model.onnx, with its preprocessing and thresholds, and its card.

    Args:
        model: A trained folder, or ORG/NAME on the Hub.
        out: A new or empty folder.

    Returns:
        The names of the file's outputs and classes, and how far it was from torch.

    Raises:
        UserError: If the model is unknown, `out` is not empty, or the architecture cannot be
            exported or then gives other results.
    """
    with needing_extra("onnx"):
        import onnxruntime
        import onnxscript  # noqa: F401 (torch would miss it only after its work)
    checkpoint = Checkpoint(model)
    info = checkpoint.info
    task = task_named(info.task)
    network = task.load(checkpoint, classes=info.classes, image_size=info.image_size)
    whole = task.whole_model(network, info).eval()
    # The file is made to be passed on, so it names no private source.
    public = public_info(info)
    with whole_folder(Path(out)) as folder:
        _write(whole, public, folder / ONNX_FILE)
        session = onnxruntime.InferenceSession(folder / ONNX_FILE)
        difference = max(_difference(whole, session, size_wh) for size_wh in _CHECKED_SIZES_WH)
        if not difference <= _TOLERANCE:
            raise UserError(
                f"As ONNX, {info.architecture} gives other results than in torch (by"
                f" {difference:.3f}), so it was not written. Train another --model."
            )
        usage = _USAGE.format(outputs=", ".join(whole.outputs))
        public.card = CardFields(
            title=info.card.title,
            pipeline_tag=info.card.pipeline_tag,
            library="onnx",
            usage=usage,
            usage_note=whole.note,
            limits=info.card.limits,
        )
        write_model_card(public, folder)
    return OnnxExport(
        out=str(out),
        outputs=list(whole.outputs),
        classes=public.classes,
        largest_difference=difference,
    )


def _write(whole: WholeModel, info: ModelInfo, path: Path) -> None:
    example = torch.from_numpy(cracked(0, (410, 300))[0])
    any_length = torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                whole,
                (example,),
                input_names=[_INPUT],
                output_names=whole.outputs,
                dynamic_shapes=[{0: any_length, 1: any_length}],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"torch cannot export {info.architecture} to ONNX"
            f" ({on_one_line(error.__cause__ or error)[:300]}). Train another --model."
        ) from error
    assert program
    # Each node would otherwise name the files and folders of the code that it came from.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props.update(
        task=info.task,
        classes=json.dumps(info.classes),
        license=info.terms.license,
        least_confidence=json.dumps(info.least_confidence),
    )
    program.save(path)


@torch.no_grad()
def _difference(whole: WholeModel, session: Any, size_wh: tuple[int, int]) -> float:
    picture = cracked(1, size_wh)[0]
    place = whole.outputs.index(whole.checked_output)
    expected = whole(torch.from_numpy(picture))[place].numpy()
    found = session.run(None, {_INPUT: picture})[place]
    # A box whose confidence is just at the threshold may be in only one of them.
    shared = min(len(expected), len(found))
    if abs(len(expected) - len(found)) > 1 + shared // 10:
        return 1.0
    return float(np.abs(expected[:shared] - found[:shared]).max(initial=0))
