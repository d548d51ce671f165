"""Adding a reader takes one file and one line of the registry."""

import json

import pytest
from helpers import BOX, build_own, labelme, photo

from structdamage import UserError
from structdamage.builders.inventory import stem_of
from structdamage.builders.readers import registry
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Tags
from structdamage.dataset.source import Source


def toy_claims(inventory):
    """JSON named after an image, as LabelMe's is, and told from that by its content."""
    return {path: ref for path, ref in inventory.find(".json").items() if '"toy"' in ref.text()}


def toy_read(inventory, files):
    for path in files:
        label = json.loads(inventory.take(path).text())["toy"]
        inventory.attach(Tags(path, tags=(label,)), stem_of(path), near=path)


TOY = Reader(name="toy", claims=toy_claims, read=toy_read, is_detected=True)
FILES = {
    "a.jpg": photo(1),
    "a.json": '{"toy": "spalling"}',
    "b.jpg": photo(2),
    "b.json": labelme(("crack", "rectangle", [[10, 20], [40, 35]])),
}


@pytest.fixture
def with_toy(monkeypatch):
    monkeypatch.setattr(registry, "READERS", (TOY, *registry.READERS))


def test_a_new_reader_is_detected_beside_one_that_shares_its_suffix(tmp_path, with_toy):
    built = build_own(tmp_path, FILES)
    assert built["a.jpg"].types == ["spalling"]
    assert built["b.jpg"].boxes == [("crack", BOX)]


def test_a_new_reader_can_be_stated(tmp_path, with_toy):
    built = build_own(tmp_path, FILES, 'format = "toy"')
    assert built["a.jpg"].types == ["spalling"]
    assert built["b.jpg"].damaged is None
    assert built.entry("b.json").reason.startswith("not-used")


def test_a_new_reader_is_suggested(with_toy):
    with pytest.raises(UserError, match="Did you mean 'toy'"):
        registry.readers_for(Source(name="mine", format="toyy"))


def test_quirks_are_not_suggested():
    with pytest.raises(UserError) as error:
        registry.readers_for(Source(name="mine", format="zzz"))
    assert "sequences" in str(error.value)
    assert "pavementscapes" not in str(error.value)


def test_stated_formats_are_read_in_their_stated_order():
    readers = registry.readers_for(Source(name="mine", format=("codebrim", "voc")))
    assert [reader.name for reader in readers] == ["codebrim", "voc"]


def test_names_are_distinct():
    names = [reader.name for reader in registry.READERS]
    assert len(set(names)) == len(names)
