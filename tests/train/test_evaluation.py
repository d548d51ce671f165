"""A model is not scored on what it has seen."""

from helpers import Built, build, encode, photo, within
from PIL import Image

from structdamage import evaluate


def test_evaluation_leaves_out_what_was_trained_on_even_as_a_copy(demo, classifier, tmp_path):
    results = evaluate(classifier, demo, split="all", out=tmp_path)
    assert results["images"] == 24
    assert results["left_out"]["trained on"] == 95
    assert results["source_only"]["accuracy"] == 1
    assert (tmp_path / "confusion.png").exists()
    seen = next(row for row in Built(demo).rows.values() if row.split == "train")
    files = {
        "road/copy.png": encode(Image.fromarray(seen.pixels[::-1]).reduce(2)),
        "road/new.jpg": photo(777),
    }
    results = evaluate(
        classifier, build(tmp_path, within("other", files)).out, split="all", out=tmp_path
    )
    assert results["images"] == 1
    assert results["left_out"] == {"trained on": 1}
