"""A model is not scored on what it has seen."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TINY_CLASSIFIER, Built, build, build_own, encode, photo, tiles, within
from PIL import Image

from structdamage import evaluate, train_classifier
from structdamage.storage import digest

ONE_STEP = TINY_CLASSIFIER | {"target": "damaged", "max_steps": 1}


def test_evaluation_leaves_out_what_was_trained_on_even_as_a_copy(demo, classifier, tmp_path):
    results = evaluate(classifier, demo, split="all", out=tmp_path)
    assert results["images"] == 12
    assert results["left_out"]["validated on"] == 12
    assert results["left_out"]["trained on"] == 95
    assert results["source_only"]["accuracy"] == 1
    assert (tmp_path / "confusion.png").exists()
    seen = next(row for row in Built(demo).rows.values() if row.split == "train")
    files = {
        "road/copy.png": encode(Image.fromarray(seen.pixels[::-1]).reduce(2)),
        "road/new.jpg": photo(777),
        "brick/new.jpg": photo(778),
    }
    results = evaluate(
        classifier, build(tmp_path, within("other", files)).out, split="all", out=tmp_path
    )
    assert results["images"] == 2
    assert results["left_out"] == {"trained on": 1}


def test_the_validation_split_can_still_be_scored(demo, classifier, tmp_path):
    results = evaluate(classifier, demo, split="validation", out=tmp_path)
    assert results["images"] == 12
    assert results["left_out"] == {}
    assert results["kept_although"] == {"validated on": 12}


def test_a_validation_row_that_is_dealt_into_the_test_later_is_left_out(tmp_path):
    files = tiles(range(20))
    train_classifier(build_own(tmp_path, files).out, out=tmp_path / "model", **ONE_STEP)
    later = build_own(tmp_path / "later", files, settings='split = "test"')
    results = evaluate(tmp_path / "model", later.out)
    assert results["left_out"] == {"trained on": 16, "validated on": 2}
    assert results["images"] == 2


def without_signatures(model, keys=None):
    """As restricted rows are published. With `keys`, as earlier formats stored it."""
    table = pq.read_table(model / "trained-on.parquet")
    table = table.set_column(1, "signature", pa.nulls(len(table), pa.binary()))
    if keys:
        table = table.drop_columns("validation").set_column(0, "key", pa.array(keys))
    pq.write_table(table, model / "trained-on.parquet")


@pytest.mark.parametrize("is_old", [False, True])
def test_a_hash_sign_in_a_name_is_no_part_of_a_file(tmp_path, is_old):
    def piers(name):
        return {f"{('Cracked', 'Uncracked')[n % 2]}/{name}{n}.jpg": photo(n) for n in range(4)}

    built = build_own(tmp_path, piers("Pier #"), settings='split = "train"')
    train_classifier(built.out, out=tmp_path / "model", **ONE_STEP)
    old_keys = [digest(row.source_sha256, row.id.partition("#")[2]) for row in built.rows.values()]
    without_signatures(tmp_path / "model", old_keys if is_old else None)
    later = build_own(tmp_path / "later", piers("Pier #" if is_old else "p") | tiles([50, 51]))
    assert evaluate(tmp_path / "model", later.out, split="all")["left_out"] == {"trained on": 4}
