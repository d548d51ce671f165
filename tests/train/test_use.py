"""--use binds the weights that a run starts from, as it binds the rows."""

import pytest
from helpers import TINY_CLASSIFIER, box_mask, build, photo, tiles, within
from pushing import FREE

from structdamage import UserError, study, train_classifier

ONE_STEP = TINY_CLASSIFIER | {"target": "damaged", "max_steps": 1}


@pytest.fixture(scope="module")
def free(tmp_path_factory):
    """Rows that allow any use, with masks of cracks and empty ones."""
    files = dict(FREE)
    for n in range(10):
        files |= {f"{n}.jpg": photo(n), f"{n}_mask.png": box_mask(255 * (n % 2))}
    return build(tmp_path_factory.mktemp("free"), within("free", files)).out


@pytest.fixture(scope="module")
def unlicensed(tmp_path_factory):
    """A classifier of rows whose terms are unknown."""
    folder = tmp_path_factory.mktemp("unlicensed")
    data = build(folder, within("found", tiles(range(20, 30)))).out
    train_classifier(data, out=folder / "model", **ONE_STEP)
    return folder / "model"


@pytest.mark.parametrize("paper", ["crackevo", "nccd-pf", "pavementscapes"])
def test_a_study_is_refused_before_it_trains_anything(free, tmp_path, paper):
    models = ["segformer"] if paper == "crackevo" else ["unet", "segformer"]
    with pytest.raises(UserError, match="mit_b0 .* forbids --use commercial"):
        study(
            paper,
            free,
            out=tmp_path / "out",
            configs=["structdamage"],
            models=models,
            use="commercial",
        )
    assert not (tmp_path / "out").exists()


def test_the_study_of_surfaces_is_refused_too(demo, classifier, tmp_path):
    with pytest.raises(UserError, match="synthetic-yolo .* forbids --use commercial"):
        study("structdamage", demo, out=tmp_path, models=[str(classifier)], use="commercial")


@pytest.mark.parametrize("use", ["commercial", "redistribute"])
def test_a_finished_run_is_not_passed_off_as_allowing_it(free, unlicensed, tmp_path, use):
    options = ONE_STEP | {"model": unlicensed}
    train_classifier(free, out=tmp_path, **options)
    with pytest.raises(UserError, match=f"found .* forbids --use {use}"):
        train_classifier(free, out=tmp_path, use=use, **options)


def test_a_model_of_proprietary_rows_may_be_the_base_of_one_to_publish(free, classifier, tmp_path):
    options = ONE_STEP | {"model": classifier}
    info = train_classifier(free, out=tmp_path, use="redistribute", **options)
    assert info.terms.models_shareable
