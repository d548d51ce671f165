import os
from pathlib import Path

import pytest
from hypothesis import settings
from loopback_hub import Hub

import structdamage

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.register_profile("fuzz", max_examples=5000, deadline=None, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

SHARED = Path(__file__).parents[2] / "shared"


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
