"""What a segmenter learns, and what its card shows."""

import msgspec
from helpers import TINY_SEGMENTER, box_mask, build, photo, within

from structdamage import evaluate, train_segmenter
from structdamage.models.checkpoint import Checkpoint
from structdamage.publish.public_model import public_info


def test_the_segmenter_learned(segmenter):
    info = Checkpoint(segmenter).info
    assert info.results["metrics"]["tolerant_f1"] > 0.9
    assert 0 < info.threshold < 1
    assert "examples.jpg" in (segmenter / "README.md").read_text()
    assert (segmenter / "examples.jpg").exists()


def test_a_card_shows_no_picture_that_may_not_be_shared(tmp_path):
    files = {
        f"{n}{end}": data
        for n in range(5)
        for end, data in ((".jpg", photo(n)), ("_mask.png", box_mask()))
    }
    data = build(tmp_path, within("mine", files | {"source.toml": 'license = "proprietary"'})).out
    assert train_segmenter(data, out=tmp_path / "m", **TINY_SEGMENTER | {"max_steps": 1}).results[
        "images"
    ]
    assert not list((tmp_path / "m").glob("*.jpg"))


def test_it_learns_from_rows_without_masks_and_takes_their_terms(segmenter):
    info = Checkpoint(segmenter).info
    assert {"synthetic-tiles", "synthetic-yolo"} < {credit.name for credit in info.credits}
    assert not info.terms.commercial_use
    assert "False alarms on 0.0% of" in (segmenter / "README.md").read_text()


def test_a_test_without_masks_still_tells_the_false_alarms(segmenter, demo, tmp_path):
    options = {"sources": ["synthetic-tiles"], "split": "all", "keep_seen": True}
    results = evaluate(segmenter, demo, out=tmp_path, **options)
    assert "metrics" not in results
    assert results["alarms"] == {"undamaged": 20, "false_alarms": 0, "damaged": 20, "found": 1}


def test_a_push_names_no_private_source_beside_its_false_alarms(segmenter):
    info = Checkpoint(segmenter).info
    assert "synthetic-coco" in info.results["alarms_per_source"]
    assert b"synthetic-coco" not in msgspec.json.encode(public_info(info))
