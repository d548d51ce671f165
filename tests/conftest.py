import os
from pathlib import Path

import pytest
from helpers import TINY_CLASSIFIER, TINY_DETECTOR, TINY_SEGMENTER
from hypothesis import settings
from loopback_hub import Hub

import structdamage

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.register_profile("fuzz", max_examples=2000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def own_pixel_cache(tmp_path_factory):
    os.environ["STRUCTDAMAGE_CACHE"] = str(tmp_path_factory.mktemp("pixels"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "raw").is_dir():
        pytest.skip("the real sample files are not beside the checkout, in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The built demo dataset, which tests must not change."""
    return Path(structdamage.demo(tmp_path_factory.mktemp("demo")).out)


@pytest.fixture(scope="session")
def real(shared, tmp_path_factory):
    """The real samples, built."""
    out = tmp_path_factory.mktemp("real") / "structdamage"
    structdamage.build(raw=shared / "raw", out=out)
    return out


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path / "hf-home") as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def classifier(demo, tmp_path_factory):
    """Trained on the demo from random weights, so that no test needs a network."""
    out = tmp_path_factory.mktemp("classifier")
    structdamage.train_classifier(demo, out=out, **TINY_CLASSIFIER)
    return out


@pytest.fixture(scope="session")
def segmenter(demo, tmp_path_factory):
    out = tmp_path_factory.mktemp("segmenter")
    structdamage.train_segmenter(
        demo, out=out, **TINY_SEGMENTER | {"max_steps": 80, "learning_rate": 3e-3}
    )
    return out


@pytest.fixture(scope="session")
def detector(demo, tmp_path_factory):
    out = tmp_path_factory.mktemp("detector")
    structdamage.train_detector(demo, out=out, **TINY_DETECTOR | {"max_steps": 120})
    return out
