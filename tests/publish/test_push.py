"""`push`, with the real clients against the loopback Hub."""

import io
import json
import subprocess
import sys
import threading

import pyarrow.parquet as pq
import pytest
import yaml
from helpers import Built, box_mask, build, cli, exif, photo, tiles, voc, within
from loopback_hub import Repo
from pushing import FREE, REPO, everything_in, ids_on_hub, push, sent
from source_fixtures import FIXTURES

PERMISSION = {"source.toml": 'redistributable = true\npermission = "Letter from the authors, 2026"'}


def test_the_real_samples_round_trip(hub, real):
    result = push(hub, real)
    rows = Built(real).rows
    assert ids_on_hub(hub)["structdamage"] == sorted(
        n for n, row in rows.items() if row.redistributable
    )
    assert sorted(w["sources"] for w in result["withheld"]) == [
        ["crack500"],
        ["crackforest"],
        ["deepcrack"],
    ]


def test_nothing_restricted_or_personal_is_sent(hub, tmp_path):
    tags = exif(1)
    tags.get_ifd(0x8825)[18] = "SECRET-GPS"
    files = within(
        "free",
        tiles(range(4)) | {"Cracked/9.jpg": photo(9, exif=tags), "SECRET-draft.jpg": photo(8)},
    )
    files |= {"free/source.toml": 'license = "CC-BY-4.0"\nexclude = ["SECRET-draft.jpg"]'}
    files |= within("free2", {"1.jpg": photo(20), "1.xml": voc("crack")} | FREE)
    secret = {
        "SECRET-only.jpg": photo(50),
        "SECRET-bad.jpg": "x",
        "SECRET-copy.png": photo(20, "PNG"),
    }
    secret |= {
        "SECRET-copy.xml": voc("SECRET-label"),
        "source.toml": 'license = "proprietary"\nattribution = "SECRET"',
    }
    files |= within(
        "metu",
        {
            "Positive/1.jpg": photo(20, quality=80),
            "Positive/2.jpg": photo(21),
            "Positive/3.jpg": photo(22),
        },
    )
    files |= within("SECRET-source", secret | {"SECRET-plain.jpg": photo(22, quality=70)})
    files |= within(
        "crackvision12k",
        {"val/IMG/7654321.png": photo(21, "PNG"), "val/GT/7654321.png": box_mask()},
    )
    built = build(tmp_path, files)
    assert built.rows["metu/Positive/3.jpg"].duplicates == ["SECRET-source/SECRET-plain.jpg"]
    result = push(hub, built.out)

    uploaded = everything_in(sent(hub)) + b"".join(hub.blobs.values())
    restricted = [row for row in built.rows.values() if not row.redistributable]
    forbidden = [b"SECRET", b"7654321", str(tmp_path).encode(), b"hf_loopbackToken"]
    forbidden += [row.image["bytes"][-200:] for row in restricted]
    forbidden += [
        e.source_sha256.encode()
        for e in built.manifest.values()
        if "SECRET-" in e.id and e.source_sha256
    ]
    assert [needle for needle in forbidden if needle in uploaded] == []
    assert sum(w["rows"] for w in result["withheld"]) == len(restricted) == 2
    on_hub = ids_on_hub(hub)["structdamage"]
    assert on_hub == sorted(built.rows.keys() - {row.id for row in restricted})
    for name, copies in (("manifest.parquet", ["free2/1.jpg"]), ("fingerprints.parquet", [])):
        ids = pq.read_table(io.BytesIO(sent(hub)[name]))["id"].to_pylist()
        assert sorted(ids) == sorted(on_hub + copies)
    card = sent(hub)["README.md"].decode()
    assert yaml.safe_load(card.split("---\n")[1])["license"] == "cc-by-4.0"
    assert "only through" not in card


def test_the_manifest_names_only_shards_that_were_sent(hub, tmp_path):
    files = within("free", tiles([1]) | FREE) | {"private/copy.jpg": photo(1, quality=70)}
    push(hub, build(tmp_path, files).out)
    manifest = pq.read_table(io.BytesIO(sent(hub)["manifest.parquet"]))
    assert set(manifest["shard"].to_pylist()) <= set(sent(hub))


def test_the_other_configs_under_their_terms_then_with_a_permission(hub, tmp_path):
    names = ["nccd-pf", "pavementscapes", "crackevo"]
    built = build(
        tmp_path, {f"{n}/{p}": data for n in names for p, data in FIXTURES[n].files.items()}
    )
    expected = {n: sorted(i for i, row in built.rows.items() if row.config == n) for n in names}
    push(hub, built.out)
    assert ids_on_hub(hub) == {"nccd-pf": expected["nccd-pf"]}
    assert "structdamage build pavementscapes" in sent(hub)["README.md"].decode()
    push(
        hub,
        build(tmp_path, within("pavementscapes", PERMISSION) | within("crackevo", PERMISSION)).out,
    )
    assert ids_on_hub(hub) == expected
    assert b"Letter from the authors" in sent(hub)["ATTRIBUTION.md"]


def test_pushing_one_config_leaves_the_others_and_removes_its_stale_shards(hub, tmp_path):
    first = build(
        tmp_path / "1",
        within("a", tiles(range(10, 13)) | FREE) | within("nccd-pf", FIXTURES["nccd-pf"].files),
    )
    push(hub, first.out, "--tag", "v1")
    second = build(tmp_path / "2", within("a", tiles(range(5, 7)) | FREE))
    assert "has the tag v1 already" in push(hub, second.out, "--tag", "v1", status=2)
    push(hub, second.out)
    now = ids_on_hub(hub)
    assert now["structdamage"] == sorted(second.rows)
    assert len(now["nccd-pf"]) == 3
    info = json.loads(sent(hub)["structdamage.json"])
    assert {name for name in sent(hub) if name.startswith("data/")} == {
        s["path"] for s in info["shards"]
    }
    assert len(ids_on_hub(hub, "v1")["structdamage"]) == 3
    push(hub, second.out)
    assert len(hub.repos["dataset", REPO].commits) == 3  # an unchanged push adds none

    hub.log.clear()
    row = now["nccd-pf"][0]
    (tmp_path / "q.png").write_bytes(photo(600, "PNG"))
    for options in ([], ["--id", row], ["--image", tmp_path / "q.png"]):
        findings = json.loads(cli("audit", REPO, "--json", *options, env=hub.env).stdout)[
            "findings"
        ]
        assert ["nccd-pf"] in [finding["sources"] for finding in findings]
    assert not any("/data/" in path for _, path in hub.log)


def test_dropping_a_source_takes_remove(hub, tmp_path):
    push(hub, build(tmp_path / "1", within("a", tiles([1]) | FREE)).out)
    other = build(tmp_path / "2", within("b", tiles([2]) | FREE)).out
    assert "--remove a" in push(hub, other, status=2)
    push(hub, other, "--remove", "a")
    assert not any("/a-" in name for name in sent(hub))


def test_restricted_rows_need_the_flag_and_a_repository_that_is_private(hub, demo):
    assert push(hub, demo, "--dry-run")["rows"] == {"structdamage": 99}
    assert not hub.log
    assert "needs --private" in push(hub, demo, "--include-restricted", status=2)
    hub.repos["dataset", REPO] = Repo(private=False)
    assert "is public" in push(hub, demo, "--include-restricted", "--private", status=2)
    assert not hub.blobs
    del hub.repos["dataset", REPO]
    assert push(hub, demo, "--include-restricted", "--private")["rows"] == {"structdamage": 120}
    assert hub.repos["dataset", REPO].private


def test_someone_elses_repository_is_left_alone(hub, demo):
    hub.repos["dataset", REPO] = Repo(False, [("1" * 40, "theirs", {"train.csv": b"x"})])
    assert "holds other files (train.csv)" in push(hub, demo, status=2)


def test_a_killed_push_leaves_the_earlier_revision_and_resumes(hub, tmp_path):
    before = build(tmp_path, within("a", tiles(range(3)) | FREE))
    push(hub, before.out)
    after = build(tmp_path, within("a", tiles(range(3, 20))))
    halfway = threading.Event()
    lock = threading.Lock()
    allowed = []

    def stall(method, path):
        with lock:
            if method == "PUT" and len(allowed) < 2:
                return allowed.append(path)
        if method == "PUT":
            halfway.set()
            return 503

    hub.fault = stall
    with subprocess.Popen(
        [sys.executable, "-m", "structdamage", "push", after.out, REPO], env=hub.env
    ) as process:
        assert halfway.wait(60)
        process.kill()
    hub.fault = lambda *_: None
    assert ids_on_hub(hub)["structdamage"] == sorted(before.rows)
    hub.log.clear()
    push(hub, after.out)
    assert ids_on_hub(hub)["structdamage"] == sorted(after.rows)
    assert not {path for _, path in hub.log} & set(allowed)


@pytest.mark.parametrize("at_commit", [429, 500, "lose the answer"])
def test_passing_faults_are_retried_into_one_commit(hub, demo, at_commit):
    faults = {"/blobs/": 429, "/commit/": at_commit, "/repos/create": 500}
    hub.fault = lambda _, path: next((faults.pop(key) for key in list(faults) if key in path), None)
    result = push(hub, demo)
    assert not faults
    assert [sha for sha, *_ in hub.repos["dataset", REPO].commits[1:]] == [result["commit"]]


def test_a_refused_token_is_explained(hub, demo):
    hub.fault = lambda *_: 403
    assert "hf auth login" in push(hub, demo, status=2)
