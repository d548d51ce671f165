"""`download`, against a host on loopback that misbehaves as the real ones do."""

import gzip
import hashlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
from helpers import build, build_own, cli, tarred, tiles, write, zipped

from structdamage import UserError, download, sources
from structdamage.builders import hosts
from structdamage.hub import retries

ARCHIVE = zipped(tiles(range(4)))
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers["Range"])
        self.server.headers.append(self.headers)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if self.path in self.server.redirects:
            self.send_response(302)
            self.send_header("Location", self.server.redirects[self.path])
            return self.end_headers()
        body = self.server.pages.get(self.path)
        if body is None or isinstance(fault, int) or "Python" in self.headers["User-Agent"]:
            self.send_response(fault or 404)
            self.send_header("Retry-After", self.server.sent_headers.get("Retry-After", "0"))
            return self.end_headers()
        start = 0 if fault == "no ranges" else int((self.headers["Range"] or "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        for name, value in self.server.sent_headers.items():
            self.send_header(name, value)
        self.send_header(
            "Content-Type", "text/html" if fault == "html" else "application/octet-stream"
        )
        self.end_headers()
        self.wfile.write(body[start : start + 1000] if fault == "cut" else body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr(retries, "RETRY_WAITS_S", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.pages = {"/a": ARCHIVE}
        server.redirects = {}
        server.sent_headers = {"ETag": '"1"'}
        server.faults = []  # one for each request to come
        server.requests = []  # the Range of each
        server.headers = []  # of each request
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def declare(raw, url, checksum=f"sha256:{SHA256}", name="metu", file="a.zip"):
    entry = f'[[downloads]]\nurl = "{url}"\nfile = "{file}"\nchecksum = "{checksum}"'
    return write(raw / name, {"source.toml": entry})


def test_a_cut_transfer_is_resumed_and_builds(tmp_path, host):
    host.faults += ["cut", 503, "cut", 429]
    folder = declare(tmp_path / "raw", f"{host.url}/a", name="mine")
    assert download("mine", raw=folder.parent)[0].status == "downloaded"
    assert host.requests == [None, "bytes=999-", "bytes=999-", "bytes=1998-", "bytes=1998-"]
    assert download("mine", raw=folder.parent)[0].status == "present"
    assert len(host.requests) == 5
    assert sorted(path.name for path in folder.iterdir()) == ["a.zip", "source.toml"]
    assert len(build(tmp_path).rows) == 4


@pytest.mark.parametrize("then", [None, "no ranges"])
def test_a_second_run_finishes_the_first(tmp_path, host, then):
    host.faults += ["cut", 500, 500, then]
    blob = hashlib.sha1(b"blob %d\0" % len(ARCHIVE) + ARCHIVE).hexdigest()
    folder = declare(tmp_path, f"{host.url}/a", f"git:{blob}")
    assert [download("metu", raw=tmp_path)[0].status for _ in range(2)] == ["failed", "downloaded"]
    assert (folder / "a.zip").read_bytes() == ARCHIVE


DATE = "Wed, 21 Oct 2015 07:28:00 GMT"


@pytest.mark.parametrize(
    ("sent", "expected_range", "expected_version"),
    [
        ({"ETag": '"1"', "Last-Modified": DATE}, "bytes=999-", '"1"'),
        ({"ETag": '"é"'}, "bytes=999-", '"é"'),
        ({"ETag": 'W/"1"', "Last-Modified": DATE}, "bytes=999-", DATE),
        ({"Last-Modified": DATE}, "bytes=999-", DATE),
        ({"ETag": 'W/"1"'}, None, None),
        ({}, None, None),
    ],
)
def test_without_a_checksum_only_the_same_version_is_resumed(
    tmp_path, host, sent, expected_range, expected_version
):
    host.sent_headers = sent
    host.faults.append("cut")
    folder = declare(tmp_path, f"{host.url}/a", checksum="")
    download("metu", raw=tmp_path)
    assert host.headers[1]["Range"] == expected_range
    assert host.headers[1]["If-Range"] == expected_version
    assert (folder / "a.zip").read_bytes() == ARCHIVE


@pytest.mark.parametrize(
    ("faults", "expected_waits_s", "status"),
    [
        ([503, 503], [1, 2], "downloaded"),
        ([503, 503, 503], [1, 2], "failed"),
        ([503, 503, "cut", 503], [1, 2, 1, 2], "downloaded"),
        (["cut", "cut", "cut"], [1, 1, 1], "downloaded"),
        ([404], [], "failed"),
    ],
)
def test_progress_restores_the_retries(
    tmp_path, host, monkeypatch, faults, expected_waits_s, status
):
    waits_s = []
    monkeypatch.setattr(retries, "RETRY_WAITS_S", (1, 2))
    monkeypatch.setattr(time, "sleep", waits_s.append)
    host.faults += faults
    declare(tmp_path, f"{host.url}/a")
    assert download("metu", raw=tmp_path)[0].status == status
    assert waits_s == expected_waits_s


def test_a_transfer_is_resumed_through_a_redirect(tmp_path, host):
    host.redirects["/moved"] = "/a"
    host.faults += [None, "cut"]
    folder = declare(tmp_path, f"{host.url}/moved")
    download("metu", raw=tmp_path)
    assert host.requests == [None, None, "bytes=999-", "bytes=999-"]
    assert (folder / "a.zip").read_bytes() == ARCHIVE


def test_a_circle_of_redirects_fails(tmp_path, host):
    host.redirects["/circle"] = "/circle"
    declare(tmp_path, f"{host.url}/circle")
    assert download("metu", raw=tmp_path)[0].status == "failed"


def test_a_file_that_the_host_calls_encoded_stays_packed(tmp_path, host):
    packed = gzip.compress(bytes(3 << 20), compresslevel=0)  # several steps of the progress bar
    host.pages["/a"] = packed
    host.sent_headers["Content-Encoding"] = "gzip"
    folder = declare(tmp_path, f"{host.url}/a", checksum="", file="a.tar.gz")
    download("metu", raw=tmp_path)
    assert host.headers[0]["Accept-Encoding"] == "identity"
    assert (folder / "a.tar.gz").read_bytes() == packed


def test_an_unusable_proxy_setting_is_reported(tmp_path, host, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("all_proxy", host.url.replace("http", "gopher"))
    declare(tmp_path, f"{host.url}/a")
    (outcome,) = download("metu", raw=tmp_path)
    assert outcome.status == "failed"
    assert "The proxy that the environment sets" in outcome.message


@pytest.mark.parametrize(
    ("page", "fault", "checksum", "message"),
    [
        (b"Quota exceeded", "html", "", "a web page"),
        (b"\n<!DOCTYPE html>Quota", None, "", "a web page"),
        (b"<?xml version='1.0'?><Error>AccessDenied</Error>", None, "", "a web page"),
        (ARCHIVE, None, "md5:00", "its checksum is"),
        (ARCHIVE, 403, "", "403"),
    ],
    ids=range(5),
)
def test_a_refusal_is_never_stored(tmp_path, host, page, fault, checksum, message):
    host.pages["/a"], host.faults = page, [fault]
    folder = declare(tmp_path, f"{host.url}/a", checksum)
    (outcome,) = download("metu", raw=tmp_path)
    assert outcome.status == "failed"
    assert message in outcome.message
    assert str(folder) in outcome.message
    assert [path.name for path in folder.iterdir()] == ["source.toml"]


def test_a_users_own_file_is_not_overwritten(tmp_path, host):
    folder = write(declare(tmp_path, f"{host.url}/a"), {"a.zip": "mine"})
    assert "Move it away" in download("metu", raw=tmp_path)[0].message
    assert (folder / "a.zip").read_text() == "mine"


def record_of(kind, host, data=ARCHIVE):
    """What each host's API answers for a record that holds `data` as a.zip."""
    url = f"{host.url}/a"
    size = len(data)
    md5 = hashlib.md5(data).hexdigest()
    if kind == "zenodo":
        file = {"key": "a.zip", "links": {"self": url}, "checksum": f"md5:{md5}", "size": size}
        return {"files": [file]}
    if kind == "figshare":
        file = {"name": "../a.zip", "download_url": url, "computed_md5": md5, "size": size}
        link = {"name": "page", "download_url": f"{host.url}/gone", "is_link_only": True}
        return {"files": [file, link]}
    if kind == "dataverse":
        host.pages["/api/access/datafile/7"] = ARCHIVE
        checksum = {"type": "SHA-1", "value": hashlib.sha1(data).hexdigest()}
        file = {"id": 7, "filename": "a.zip", "filesize": size, "checksum": checksum}
        return {"status": "OK", "data": {"latestVersion": {"files": [{"dataFile": file}]}}}
    details = {"download_url": url, "sha256_hash": hashlib.sha256(data).hexdigest(), "size": size}
    return [{"filename": "a.zip", "content_details": details}]


def declare_record(raw, host, record):
    host.pages["/record"] = json.dumps(record).encode()
    return declare(raw, f"{host.url}/record", "", file="")


OTHER_BYTES = ARCHIVE[::-1]
HOSTS = ["zenodo", "figshare", "dataverse", "mendeley"]


@pytest.mark.parametrize("kind", HOSTS)
def test_records_that_list_their_files(tmp_path, host, kind):
    folder = declare_record(tmp_path, host, record_of(kind, host))
    download("metu", raw=tmp_path)
    assert (folder / "a.zip").read_bytes() == ARCHIVE


@pytest.mark.parametrize("kind", HOSTS)
def test_a_records_checksum_is_verified(tmp_path, host, kind):
    declare_record(tmp_path, host, record_of(kind, host, OTHER_BYTES))
    assert "its checksum is" in download("metu", raw=tmp_path)[0].message


def test_dataverse_keeps_folders_and_original_tables(tmp_path, host):
    table = {
        "id": 8,
        "filename": "labels.tab",
        "filesize": 1,
        "checksum": {"type": "MD5", "value": hashlib.md5(b"a,b").hexdigest()},
        "originalFileFormat": "text/csv",
        "originalFileName": "labels: all.csv",
        "originalFileSize": 3,
    }
    host.pages["/api/access/datafile/8?format=original"] = b"a,b"
    record = {"data": {"files": [{"directoryLabel": "train", "dataFile": table}]}}
    folder = declare_record(tmp_path, host, record)
    download("metu", raw=tmp_path)
    assert (folder / "train/labels_ all.csv").read_bytes() == b"a,b"


@pytest.mark.parametrize(
    ("listed", "status", "message"),
    [
        (ARCHIVE, "downloaded", ""),
        (OTHER_BYTES, "failed", "its checksum is"),
        (None, "downloaded", "a.zip is unverified"),
    ],
    ids=["right", "wrong", "no record"],
)
def test_zenodo_is_asked_for_the_checksum_of_one_file(tmp_path, host, listed, status, message):
    host.pages["/records/5/files/a.zip?download=1"] = ARCHIVE
    if listed:
        host.pages["/api/records/5"] = json.dumps(record_of("zenodo", host, listed)).encode()
    declare(tmp_path, f"{host.url}/records/5/files/a.zip?download=1", checksum="")
    (outcome,) = download("metu", raw=tmp_path)
    assert outcome.status == status
    assert message in outcome.message


def test_no_catalogued_file_of_these_hosts_goes_unverified(monkeypatch):
    monkeypatch.setattr(hosts, "listed_files", Mock(side_effect=UserError("asked")))
    for source in sources():
        for entry in source.downloads:
            assert "/ndownloader/" not in entry.url  # a portal's, which refuses scripts
            is_of_these = re.search("zenodo|figshare|dataverse", entry.url)
            if is_of_these and entry.file and not entry.checksum:
                with pytest.raises(UserError, match="asked"):
                    hosts.with_published_checksum(entry)


@pytest.mark.parametrize(
    "line",
    [
        "a.zip (application/zip)  skipped because the total size of the download bundle exceeded"
        " the limit of 104857600 bytes.",
        "a.zip IS RESTRICTED AND CANNOT BE DOWNLOADED",
    ],
)
def test_a_dataverse_bundle_that_omits_files(tmp_path, host, line):
    bundle = zipped(tiles([1]) | {"MANIFEST.TXT": f"1.jpg (image/jpeg) 9 bytes.\r\n{line}\r\n"})
    host.pages["/a"] = bundle
    declare(tmp_path, f"{host.url}/a", checksum="")
    (outcome,) = download("metu", raw=tmp_path)
    assert outcome.status == "failed"
    assert "Dataverse left 1 of the files out (a.zip" in outcome.message
    assert "Dataverse left 1" in build_own(tmp_path / "by-hand", {"b.zip": bundle}).advice


def test_a_whole_dataverse_bundle(tmp_path, host):
    host.pages["/a"] = zipped(tiles([1]) | {"MANIFEST.TXT": "1.jpg (image/jpeg) 9 bytes.\r\n"})
    declare(tmp_path, f"{host.url}/a", checksum="")
    assert download("metu", raw=tmp_path)[0].status == "downloaded"


def test_a_challenge_for_browsers_costs_nothing_that_was_fetched(tmp_path, host):
    host.faults += ["cut", 202]
    folder = declare(tmp_path, f"{host.url}/a")
    assert "does not serve scripts" in download("metu", raw=tmp_path)[0].message
    assert (folder / ".a.zip.part").stat().st_size == 1000


@pytest.mark.parametrize(
    ("asked", "expected_waits_s", "message"), [("7", [7], ""), ("3600", [], "pause of 60 minutes")]
)
def test_the_host_says_how_long_to_wait(
    tmp_path, host, monkeypatch, asked, expected_waits_s, message
):
    waits_s = []
    monkeypatch.setattr(time, "sleep", waits_s.append)
    host.faults.append(429)
    host.sent_headers["Retry-After"] = asked
    declare(tmp_path, f"{host.url}/a")
    assert message in download("metu", raw=tmp_path)[0].message
    assert waits_s == expected_waits_s


def test_a_browsers_copy_is_known_by_its_checksum(tmp_path, host):
    write(declare(tmp_path, f"{host.url}/a"), {"Downloads/a (1).zip": ARCHIVE})
    (outcome,) = download("metu", raw=tmp_path)
    assert outcome.status == "present"
    assert outcome.message == "Downloads/a (1).zip is a.zip, by its checksum."
    assert host.requests == []


def own_source(raw, files, *entries):
    """Of four images, with downloads that are each an address and a file name."""
    lines = [f'[[downloads]]\nurl = "{url}"\nfile = "{name}"' for url, name in entries]
    return write(raw / "mine", files | {"Source.toml": "\n".join(["images = 4", *lines])})


@pytest.mark.parametrize("name", ["a.zip", ""], ids=["file", "record"])
@pytest.mark.parametrize(
    ("files", "status"),
    [
        (tiles(range(4)), "present"),
        ({"other.tar.gz": tarred(tiles(range(4)))}, "present"),
        ({"download-all.zip": zipped({"a.zip": ARCHIVE})}, "present"),
        (tiles(range(3)), "failed"),
        ({"cut.zip": ARCHIVE[:-50]}, "failed"),
    ],
    ids=["unpacked", "packed anew", "wrapped", "partial", "cut"],
)
def test_any_other_copy_is_known_by_its_images(tmp_path, host, name, files, status):
    folder = own_source(tmp_path, files, (f"{host.url}/gone", name))
    before = sorted(folder.rglob("*"))
    assert download("mine", raw=tmp_path)[0].status == status
    assert sorted(folder.rglob("*")) == before


def test_labels_are_fetched_although_all_images_are_there(tmp_path, host):
    host.pages["/labels"] = b"1.jpg crack"
    entries = [(f"{host.url}/a", "a.zip"), (f"{host.url}/labels", "train.txt")]
    folder = own_source(tmp_path, {"copy.zip": ARCHIVE}, *entries)
    download("mine", raw=tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == [
        "Source.toml",
        "copy.zip",
        "train.txt",
    ]


def test_one_failure_does_not_stop_the_rest(tmp_path, host):
    declare(tmp_path, f"{host.url}/gone")
    declare(tmp_path, f"{host.url}/a", name="cracksc")
    done = cli("download", "metu", "gaps-v1", "cracksc", "--raw", tmp_path, "--json")
    failed, gated, fetched = json.loads(done.stdout)
    assert (done.returncode, failed["status"], fetched["status"]) == (2, "failed", "downloaded")
    assert "Request a login" in gated["message"]
    assert str(tmp_path / "gaps-v1") in gated["message"]
