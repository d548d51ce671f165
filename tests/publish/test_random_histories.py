"""Whatever is done to the sources, and in any order, the Hub holds what a clean build may share."""

import hashlib
import itertools
import random
from dataclasses import dataclass, field

import pytest
from helpers import Built, encode, photo, textured, write
from pushing import everything_in, rows_in

import structdamage
from structdamage import UserError

ROUNDS = 8
LICENSES = ("CC-BY-4.0", "MIT", "CC-BY-NC-4.0", "proprietary", "proprietary")
CONFIGS = ("structdamage", "survey", "lab")


@dataclass
class Source:
    license: str
    config: str
    exclude: list = field(default_factory=list)


class Owner:
    """Keeps three sources in `raw`, and changes them at random."""

    def __init__(self, raw, seed):
        self.raw = raw
        self.random = random.Random(seed)
        self.numbers = itertools.count(100)
        self.sources = {name: Source("CC-BY-4.0", config) for name, config in zip("abc", CONFIGS)}
        self.new_files = set(self.sources)  # the sources that have some since the last build
        for name in self.sources:
            write(raw, {self.new_id(name): photo(next(self.numbers)) for _ in range(5)})
            self.save_settings(name)
        whole = textured(50 + seed, (320, 240))
        relatives = [
            ("a", encode(whole, "JPEG", quality=95)),
            ("a", encode(whole[:128, :128], "JPEG", quality=95)),
            ("b", encode(whole[100:228, 150:278], "JPEG", quality=95)),
            ("b", photo(1)),
            ("b", photo(1, quality=80)),
            ("c", photo(1)),
        ]
        write(raw, {self.new_id(name): data for name, data in relatives})
        self.has_relatives = {data for _, data in relatives}

    def new_id(self, name):
        return f"{name}/{self.random.choice(['Cracked', 'Uncracked'])}/{next(self.numbers)}.jpg"

    def excluded_ids(self):
        return {f"{name}/{path}" for name in self.sources for path in self.sources[name].exclude}

    def files(self, name):
        """Those that are not excluded."""
        excluded = {self.raw / row_id for row_id in self.excluded_ids()}
        return sorted(set((self.raw / name).rglob("*.jpg")) - excluded)

    def save_settings(self, name):
        lines = [f"{key} = {value!r}" for key, value in vars(self.sources[name]).items()]
        write(self.raw / name, {"source.toml": "\n".join(lines)})

    def edit(self, name):
        self.random.choice(self.files(name)).write_bytes(photo(next(self.numbers)))
        self.new_files.add(name)

    def rename(self, name):
        path = self.random.choice(self.files(name))
        path.rename(path.with_stem(str(next(self.numbers))))
        self.new_files.add(name)

    def exclude(self, name):
        plain = [path for path in self.files(name) if path.read_bytes() not in self.has_relatives]
        if len(plain) < 2:  # a build refuses to empty a source
            return
        path = self.random.choice(self.files(name))
        self.sources[name].exclude.append(path.relative_to(self.raw / name).as_posix())
        self.save_settings(name)

    def relicense(self, name):
        self.sources[name].license = self.random.choice(LICENSES)
        self.save_settings(name)

    def change_config(self, name):
        self.sources[name].config = self.random.choice(CONFIGS)
        self.save_settings(name)

    def change_something(self):
        steps = [self.edit, self.rename, self.exclude, self.relicense, self.change_config]
        step = self.random.choice(steps)
        name = self.random.choice(list(self.sources))
        step(name)
        print(step.__name__, name, self.sources[name])

    def build(self, out):
        """Mostly one source alone, where that leaves no change behind."""
        needed = self.new_files
        names = []
        if len(needed) <= 1 and self.random.random() < 0.8:
            names = list(needed) or [self.random.choice(list(self.sources))]
        print("build", *names)
        structdamage.build(names, raw=self.raw, out=out, workers=1)
        self.new_files.clear()


def essence(row, owner):
    """All but its split and its group, which depend on earlier builds."""
    copies = [name for name in row["duplicates"] if owner.sources[name[0]].license != "proprietary"]
    picture = hashlib.sha256(row["image"]["bytes"]).hexdigest()
    return row["config"], picture, row["license"], row["commercial_use"], row["damaged"], copies


def push_some(remote, owner, out, clean):
    """Returns the one config that was pushed, or None if all were."""
    config = owner.random.choice([None, None, *sorted({r.config for r in clean.rows.values()})])
    print("push", config)
    try:
        remote.push(out, configs=config or (), shards_per_commit=owner.random.choice([3, 80]))
    except UserError as error:
        if "Add --config" in str(error):  # a source has moved out of it
            remote.push(out)
            return None
        assert "None is on the Hub" in str(error)
    return config


def check_staying_rows(before, after, clean, config):
    """The configs that were not pushed gain nothing, and lose only what they must."""
    assert after.keys() <= before.keys()
    for row_id, row in before.items():
        now = clean.rows.get(row_id)
        if not now or now.source_sha256 != row["source_sha256"]:
            continue
        if row_id in after:
            assert now.redistributable
            assert after[row_id]["commercial_use"] <= now.commercial_use
        elif now.redistributable and now.config != config:
            has_other_sources = row["attribution"] != row["source"] or now.attribution != now.source
            assert has_other_sources or row["repairs"] or now.duplicates or row["duplicates"]


@pytest.mark.parametrize("seed", range(4))
def test_the_hub_holds_what_a_clean_build_may_share(remote, tmp_path, seed):
    owner = Owner(tmp_path / "raw", seed)
    out = tmp_path / "structdamage"
    owner.build(out)
    remote.push(out)
    for number in range(ROUNDS):
        for _ in range(owner.random.randint(1, 3)):
            owner.change_something()
        owner.build(out)
        clean = Built(structdamage.build(raw=owner.raw, out=tmp_path / str(number), workers=1).out)
        before = rows_in(remote.files)
        config = push_some(remote, owner, out, clean)
        on_hub = rows_in(remote.files)

        def pushed(rows, config=config):
            return {name: row for name, row in rows.items() if config in (None, row["config"])}

        shareable = {name: row for name, row in clean.rows.items() if row.redistributable}
        assert {name: essence(row, owner) for name, row in pushed(on_hub).items()} == {
            name: essence(row, owner) for name, row in pushed(shareable).items()
        }
        if config:
            staying = {name: row for name, row in on_hub.items() if row["config"] != config}
            others = {name: row for name, row in before.items() if row["config"] != config}
            check_staying_rows(others, staying, clean, config)

        for row in on_hub.values():
            assert owner.sources[row["source"]].license in row["license"].split(" AND ")
        everything = everything_in(remote.files)
        banned = {*owner.excluded_ids()}
        for name, source in owner.sources.items():
            if source.license == "proprietary":
                banned |= {f"{name}/Cracked", f"{name}/Uncracked"}
        assert [name for name in banned if name.encode() in everything] == []
