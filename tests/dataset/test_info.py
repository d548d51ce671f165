"""A dataset's description: its configs and views, and what is refused."""

import pytest

from structdamage import UserError
from structdamage.dataset.info import Info, Shard, decode_info
from structdamage.licenses.terms import terms_of


def shard(path, config="structdamage", license="MIT", tasks=()):
    return Shard(
        path=path,
        config=config,
        split="train",
        sources=("a",),
        terms=terms_of(license),
        tasks=tasks,
        rows=1,
        surfaces={},
        damage_types={},
        classes=(),
    )


def info_of(*shards):
    return Info(
        libraries={}, splits="grouped", sources={}, tallies={}, leaks=[], shards=list(shards)
    )


INFO = info_of(
    shard("apart", config="lab", tasks=("detection",)),
    shard("free", tasks=("damage",)),
    shard("bound", license="CC-BY-NC-4.0", tasks=("damage", "segmentation")),
)


def test_the_default_config_comes_first_and_empty_views_are_left_out():
    assert list(INFO.configs()) == ["structdamage", "lab", "commercial", "damage", "segmentation"]


@pytest.mark.parametrize(
    ("configs", "paths"),
    [
        ([], ["free", "bound"]),
        (["lab"], ["apart"]),
        (["commercial"], ["free"]),
        (["segmentation", "damage"], ["bound", "free"]),
    ],
)
def test_selecting_configs(configs, paths):
    assert [selected.path for selected in INFO.select(configs)] == paths


def test_without_the_default_config_the_first_by_name_loads():
    info = info_of(shard("second", config="z"), shard("first", config="b"))
    assert [selected.path for selected in info.select()] == ["first"]


def test_an_unknown_config_is_refused_with_the_closest_one():
    with pytest.raises(UserError, match="no config 'Labs'. Did you mean 'lab'"):
        INFO.select(["Labs"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is damaged"),
        (b'{"format_version": 1}', "is damaged"),
        (b'{"format_version": 999}', "Upgrade structdamage"),
        (info_of(shard("data/../../a.parquet")).encode(), "outside the dataset"),
    ],
    ids=["empty", "incomplete", "newer", "outside"],
)
def test_descriptions_that_are_refused(data, message):
    with pytest.raises(UserError, match=message):
        decode_info(data, "structdamage.json")
