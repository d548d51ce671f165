"""An exported model gives, from a bare picture, what `predict` gives."""

import json

import numpy as np
import onnxruntime
import pytest
from helpers import write
from PIL import Image
from typer.testing import CliRunner

from structdamage import export_onnx, predict
from structdamage.builders.synthetic import cracked
from structdamage.cli import app

PICTURE = cracked(77, (301, 203))[0]


def both(model, folder):
    assert export_onnx(model, out=folder / "onnx").largest_difference < 5e-3
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    ours = predict(model, write(folder / "in", {"a.png": PICTURE}), out=folder / "out")
    return session.run(None, {"picture": PICTURE}), ours


def test_a_classifier(classifier, tmp_path):
    (probabilities, label), ours = both(classifier, tmp_path)
    expected = [value for name, value in ours.photos[0].items() if name.startswith("p_")]
    assert probabilities == pytest.approx(expected, abs=5e-3)
    assert label == np.argmax(expected)


def test_a_segmenter(segmenter, tmp_path):
    (mask, foreground), _ = both(segmenter, tmp_path)
    expected = np.asarray(Image.open(tmp_path / "out/a.png"))
    assert (mask & expected).sum() / (mask | expected).sum() > 0.95
    assert foreground.shape == PICTURE.shape[:2]
    for file in (tmp_path / "onnx").iterdir():
        assert b"synthetic-coco" not in file.read_bytes()  # which is private
        assert b"site-packages" not in file.read_bytes()


def test_a_detector(detector, tmp_path):
    (boxes, confidences, labels), ours = both(detector, tmp_path)
    best = ours.boxes[0]
    assert boxes[0] == pytest.approx([best[key] for key in ("x", "y", "width", "height")], abs=3)
    assert confidences[0] == pytest.approx(best["confidence"], abs=0.03)
    assert set(labels) == {0}
    session = onnxruntime.InferenceSession(tmp_path / "onnx/model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["crack"]
    assert session.run(None, {"picture": np.full((90, 90, 3), 150, np.uint8)})[0].shape == (0, 4)


def test_the_command_takes_no_options_for_rows(classifier, tmp_path):
    arguments = ["export", str(classifier), "--format", "onnx", "--out", str(tmp_path), "--rle"]
    assert "exported whole" in str(CliRunner().invoke(app, arguments).exception)
