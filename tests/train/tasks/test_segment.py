"""What a segmenter learns, and what its card shows."""

from helpers import TINY_SEGMENTER, box_mask, build, photo, within

from structdamage import train_segmenter
from structdamage.models.checkpoint import Checkpoint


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
