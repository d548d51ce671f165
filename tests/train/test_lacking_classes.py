"""No model from a single class, and no headline score from a test that lacks one."""

import json

import pytest
import yaml
from helpers import (
    TINY_CLASSIFIER,
    TINY_SEGMENTER,
    box_mask,
    build,
    photo,
    tiles,
    within,
)

from structdamage import UserError, evaluate, study, train_classifier, train_segmenter
from structdamage.cards.model_card import write_model_card
from structdamage.cli.scores import show_results
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import MODEL_INFO, decode_model_info

CLASSIFIER = TINY_CLASSIFIER | {"max_steps": 1}
SEGMENTER = TINY_SEGMENTER | {"max_steps": 1}
HEADLINES = {"metrics", "intervals", "source_only", "per_source"}


def pinned(**files_by_split):
    """A source for each split, named after it."""
    files = {}
    for split, own in files_by_split.items():
        files |= within(f"{split}-photos", own | {"source.toml": f'split = "{split}"'})
    return files


def surfaces(*names, first_seed):
    return {f"{name}/Cracked/1.jpg": photo(first_seed + n) for n, name in enumerate(names)}


@pytest.fixture(scope="module")
def one_sided(tmp_path_factory):
    """A dataset whose test holds only undamaged pictures, and a model of it."""
    folder = tmp_path_factory.mktemp("one-sided")
    built = build(folder, pinned(train=tiles(range(6)), test=tiles([10, 12, 14])), trace=False)
    train_classifier(built.out, out=folder / "model", target="damaged", **CLASSIFIER)
    return folder


def test_training_rows_of_one_class_are_refused_before_any_work(tmp_path):
    built = build(tmp_path, pinned(train=tiles([1, 3, 5]), test=tiles([6, 7])))
    with pytest.raises(UserError, match="All 3 training rows are damaged"):
        train_classifier(built.out, out=tmp_path / "model", target="damaged", **CLASSIFIER)
    assert not (tmp_path / "model").exists()


def test_a_test_of_one_class_is_refused(one_sided):
    with pytest.raises(UserError, match="All 3 rows to evaluate on are undamaged"):
        evaluate(one_sided / "model", one_sided / "structdamage")


def test_a_run_gives_only_scores_by_class(one_sided):
    results = Checkpoint(one_sided / "model").info.results
    assert HEADLINES.isdisjoint(results)
    assert results["lacking_classes"] == ["damaged"]
    assert results["per_class"]["undamaged"]["images"] == 3


def test_its_card_has_no_headline_and_says_why(one_sided):
    card = (one_sided / "model/README.md").read_text()
    assert "model-index" not in yaml.safe_load(card.split("---\n")[1])
    assert "accuracy" not in card
    assert "the test lacks damaged, which the model was trained on. Add such pictures" in card
    assert "| undamaged | 3 | 3 |" in card


def test_its_summary_has_no_headline_and_says_why(one_sided, capsys):
    show_results(Checkpoint(one_sided / "model").info.results)
    printed = capsys.readouterr().out
    assert "accuracy" not in printed
    assert "the test lacks damaged" in printed
    assert "recall" in printed


def test_a_card_says_whether_its_dataset_was_traced(one_sided, classifier):
    assert "**Not traced.**" in (one_sided / "model/README.md").read_text()
    assert "traced" not in (classifier / "README.md").read_text()


@pytest.mark.parametrize("trained_on", [["undamaged", "damaged"], ["undamaged"]])
def test_an_earlier_models_perfect_score_on_one_class_is_withdrawn(one_sided, tmp_path, trained_on):
    fields = json.loads((one_sided / "model" / MODEL_INFO).read_bytes())
    del fields["results"]["no_headline"], fields["results"]["lacking_classes"]
    fields["format_version"] = 1
    fields["class_rows"] = {"train-photos": dict.fromkeys(trained_on, 3)}
    fields["results"]["metrics"] = fields["results"]["source_only"] = {"accuracy": 1.0}
    fields["results"]["intervals"] = {"accuracy": [1.0, 1.0]}
    write_model_card(decode_model_info(json.dumps(fields).encode(), "model"), tmp_path)
    assert "accuracy" not in (tmp_path / "README.md").read_text()


def test_two_of_three_classes_are_evaluated_without_a_headline(tmp_path):
    train = surfaces("road", "brick", "concrete", first_seed=0)
    built = build(tmp_path, pinned(train=train, test=surfaces("road", "brick", first_seed=10)))
    recipe = dict(CLASSIFIER)
    models = [recipe.pop("model")]
    (line,), _, _ = study(
        "structdamage", built.out, out=tmp_path / "s", models=models, **recipe
    ).values()
    assert line["accuracy"] is None
    assert line["source_only_accuracy"] is None
    assert {"recall_road", "recall_brick"} <= line.keys()
    assert "the test lacks concrete," in line["note"]
    assert "the test lacks concrete," in (tmp_path / "s/results.md").read_text()

    results = evaluate(tmp_path / "s/test_resnet", built.out)
    assert HEADLINES.isdisjoint(results)
    assert results["lacking_classes"] == ["concrete"]  # not the six that it never learned


def test_a_segmenter_whose_test_masks_are_empty_has_no_headline(tmp_path):
    train = {"1.jpg": photo(1), "1_mask.png": box_mask()}
    test = {"2.jpg": photo(2), "2_mask.png": box_mask(0)}
    built = build(tmp_path, pinned(train=train, test=test))
    info = train_segmenter(built.out, out=tmp_path / "model", **SEGMENTER)
    for results in (info.results, evaluate(tmp_path / "model", built.out)):
        assert HEADLINES.isdisjoint(results)
        assert results["lacking_classes"] == ["crack"]
        assert results["per_class"]["background"]["pixels"] == 96 * 64
    card = (tmp_path / "model/README.md").read_text()
    assert "pixel_accuracy" not in card
    assert "| Cost | Value |\n|---|--:|\n| parameters |" in card
