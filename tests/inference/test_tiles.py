"""A picture in tiles gives what it would give whole."""

from types import SimpleNamespace

import pytest
import torch

from structdamage.builders.synthetic import surface
from structdamage.inference.tiles import logit_bands
from structdamage.models.network import Predictor


@pytest.mark.parametrize("size", [(20, 33), (640, 641), (1500, 1190)])
def test_tiles_leave_no_seam(size):
    info = SimpleNamespace(classes=["crack"], mean=[0] * 3, std=[1] * 3)
    predictor = Predictor(torch.nn.Conv2d(3, 2, 5, padding=2), info)
    pixels = surface(1, size)
    blended = torch.cat(list(logit_bands(predictor, pixels)), 1)
    whole = predictor.logits(torch.from_numpy(pixels)[None])[0]
    torch.testing.assert_close(blended[:, :-2, :-2], whole[:, :-2, :-2], atol=1e-3, rtol=0)
