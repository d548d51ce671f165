"""Commits of a size that the Hub takes, its checksums, and its failures, over LFS and Xet."""

import itertools
import json

import pytest
from helpers import build, cli, contents, photo, tiles, within
from loopback_hub import Repo
from pushing import FREE, REPO, everything_in, ids_on_hub, push, rows_in

from structdamage import UserError
from structdamage.publish.sending import plan_commits

every_storage = pytest.mark.parametrize("lasting_hub", ["lfs", "xet", "xet-v2"], indirect=True)
over_xet = pytest.mark.parametrize("lasting_hub", ["xet"], indirect=True)
GATEWAY_PAGE = (502, b"<html><body>Bad Gateway</body></html>")


def files_of(seeds):
    return within("a", tiles(seeds) | FREE) | within("b", tiles(seed + 50 for seed in seeds) | FREE)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """It has six shards."""
    return build(tmp_path_factory.mktemp("built"), files_of(range(20)))


def fail_from_commit(number):
    """A fault that refuses this commit, counted from 0, and all after it."""
    counter = itertools.count()
    return lambda _, path: 403 if "/commit/" in path and next(counter) >= number else None


def fail_once(part, fault):
    faults = [fault]
    return lambda _, path: faults.pop() if part in path and faults else None


@pytest.mark.parametrize("counts", [(0, 0, 0), (40, 40, 0), (81, 0, 0), (0, 81, 0), (250, 250, 99)])
def test_no_commit_has_100_files_and_the_description_divides_new_from_stale(counts):
    new, stale, leftovers = (
        [f"{kind}{n}" for n in range(count)] for kind, count in zip("nsl", counts)
    )
    description = list("ABCDEF")
    commits = plan_commits(new, description, stale=stale, leftovers=leftovers)
    assert max(len(commit.add + commit.delete) for commit in commits) < 100
    assert [name for commit in commits for name in commit.add] == new + description
    assert sorted(name for commit in commits for name in commit.delete) == sorted(stale + leftovers)
    release = next(at for at, commit in enumerate(commits) if "A" in commit.add)
    assert not set(stale) & {name for commit in commits[:release] for name in commit.delete}


@every_storage
def test_every_commit_leaves_a_whole_revision(remote, built, tmp_path):
    before = build(tmp_path, files_of(range(20, 40)))
    remote.push(before.out)
    result = remote.push(built.out, shards_per_commit=2, tag="v2")
    revisions = [files for *_, files in remote.repo.commits[1:]]
    assert len(revisions) == 1 + 3 + 3
    for files in revisions:
        dataset = built if files["README.md"] == remote.files["README.md"] else before
        shards = {n: data for n, data in contents(dataset.out).items() if n.startswith("data/")}
        assert shards.items() <= files.items()
    assert rows_in(remote.files).keys() == built.rows.keys()
    assert remote.repo.tags["v2"] == result["commit"] == remote.repo.commits[-1][0]
    assert remote.push(built.out, shards_per_commit=2, tag="v2")["commit"] == result["commit"]


def test_a_first_push_that_is_cut_short_offers_no_rows_and_resumes(remote, built):
    remote.hub.fault = fail_from_commit(2)
    with pytest.raises(UserError):
        remote.push(built.out, shards_per_commit=2)
    assert sum(name.startswith("data/") for name in remote.files) == 4
    assert b"holds no dataset at present" in remote.files["README.md"]
    remote.hub.fault = lambda *_: None
    assert remote.push(built.out, shards_per_commit=2)["clear_history"] == []
    assert len(remote.repo.commits) == 1 + 2 + 1
    assert rows_in(remote.files).keys() == built.rows.keys()


@pytest.mark.parametrize("commits", range(1, 6))
@pytest.mark.parametrize("license", ["CC-BY-4.0", "proprietary"])
def test_leftovers_of_a_push_that_was_cut_short_are_cleared(remote, tmp_path, commits, license):
    remote.push(build(tmp_path, files_of(range(20)), trace=False).out)
    new = files_of(range(20, 40)) | {"a/Cracked/SECRET.jpg": photo(200)}
    remote.hub.fault = fail_from_commit(commits)
    with pytest.raises(UserError):
        remote.push(build(tmp_path, new, trace=False).out, shards_per_commit=2)
    remote.hub.fault = lambda *_: None
    settings = f'license = "{license}"\nexclude = ["Cracked/SECRET.jpg"]'
    after = build(tmp_path, {"a/source.toml": settings, "b/source.toml": settings}, trace=False)
    was_sent = b"SECRET" in everything_in(remote.files)
    result = remote.push(after.out, shards_per_commit=2)
    assert rows_in(remote.files).keys() == {n for n, r in after.rows.items() if r.redistributable}
    assert b"SECRET" not in everything_in(remote.files)
    assert result["clear_history"] or not was_sent


def test_the_owners_own_files_are_no_leftovers(remote, built):
    remote.push(built.out)
    remote.files["data/structdamage/train/mine.parquet"] = b"mine"
    remote.push(built.out)
    assert "data/structdamage/train/mine.parquet" in remote.files


@every_storage
@pytest.mark.parametrize("configs", [[], "survey"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: bytes(9) + data[9:], None])
def test_a_bad_shard_on_the_hub_is_sent_again(remote, tmp_path, configs, damage):
    survey = tiles([3]) | {"source.toml": 'license = "MIT"\nconfig = "survey"'}
    out = build(tmp_path, within("a", tiles([1]) | FREE) | within("b", survey), trace=False).out
    remote.push(out)
    before = dict(remote.files)
    (name,) = (name for name in before if name.startswith("data/structdamage"))
    del remote.files[name]
    if damage:
        remote.files[name] = damage(before[name])
    remote.push(out, configs=configs)
    assert remote.files[name] == before[name]
    assert len(rows_in(remote.files)) == 2


def test_a_bad_shard_that_cannot_be_sent_again_is_dropped_with_a_warning(hub, tmp_path):
    survey = tiles([3]) | {"source.toml": 'license = "MIT"\nconfig = "survey"'}
    push(hub, build(tmp_path / "1", within("b", survey)).out)
    files = hub.repos["dataset", REPO].files
    files.update({name: b"" for name in files if name.startswith("data/")})
    done = cli("push", build(tmp_path / "2", within("a", tiles([1]) | FREE)).out, REPO, env=hub.env)
    assert "Push the config survey again" in done.stderr
    assert list(rows_in(hub.repos["dataset", REPO].files)) == ["a/Cracked/1.jpg"]


def test_a_shard_that_arrives_damaged_stops_the_push_before_the_description(remote, built):
    def damage_arrivals(_, path):
        if "/tree/" in path:
            remote.files.update({name: b"x" for name in remote.files if name.startswith("data/")})

    remote.hub.fault = damage_arrivals
    with pytest.raises(UserError, match="as it was sent"):
        remote.push(built.out, shards_per_commit=2)
    assert json.loads(remote.files["structdamage.json"])["shards"] == []


@over_xet
def test_datasets_loads_what_went_over_xet(remote, built):
    remote.push(built.out)
    assert not any("/lfs/" in path for _, path in remote.hub.log)
    remote.hub.repos["dataset", REPO] = remote.repo
    assert ids_on_hub(remote.hub)["structdamage"] == sorted(built.rows)


@over_xet
def test_a_passing_failure_of_xet_is_retried(remote, built):
    statuses = [503] * 5  # more than Xet's own tries
    remote.hub.fault = lambda _, path: statuses.pop() if "/xet-" in path and statuses else None
    remote.push(built.out)
    assert not statuses
    assert rows_in(remote.files).keys() == built.rows.keys()


@over_xet
@pytest.mark.parametrize("route", ["/xet-write-token/", "/store/"])
@pytest.mark.parametrize(("status", "advice"), [(503, "Run the command again"), (403, "hf auth")])
def test_a_lasting_failure_of_xet_is_the_hubs(remote, built, monkeypatch, route, status, advice):
    monkeypatch.setattr(remote.hub, "xet_url", f"{remote.hub.url}/store")
    remote.hub.fault = lambda _, path: status if route in path else None
    with pytest.raises(UserError, match=f"The Hub failed .*{status}.*{advice}"):
        remote.push(built.out)


@pytest.mark.parametrize("shards_per_commit", [2, 80])
class TestCardValidation:
    def test_a_refused_card_is_explained_before_any_upload(self, remote, built, shards_per_commit):
        refusal = (400, {"errors": [{"message": '"license" must be one of'}]})
        remote.hub.fault = lambda _, path: refusal if "validate-yaml" in path else None
        with pytest.raises(UserError, match="did not take the push .*must be one of"):
            remote.push(built.out, shards_per_commit=shards_per_commit)
        assert not any("/preupload/" in path for _, path in remote.hub.log)

    def test_a_gateways_page_is_retried(self, remote, built, shards_per_commit):
        remote.hub.fault = fail_once("validate-yaml", GATEWAY_PAGE)
        remote.push(built.out, shards_per_commit=shards_per_commit)
        assert rows_in(remote.files).keys() == built.rows.keys()

    def test_a_gateway_that_stays_down_is_explained(self, remote, built, shards_per_commit):
        remote.hub.fault = lambda _, path: GATEWAY_PAGE if "validate-yaml" in path else None
        with pytest.raises(UserError, match="The Hub failed .*Run the command again"):
            remote.push(built.out, shards_per_commit=shards_per_commit)


def test_a_gated_repository_is_called_so(hub, built):
    hub.repos["dataset", REPO] = Repo(False, [("1" * 40, "", contents(built.out))], gated=True)
    done = cli("audit", REPO, env=hub.env)
    assert done.returncode == 2
    assert f"Access to {REPO} is gated" in done.stderr
