"""`download`, against a host on loopback that misbehaves as the real ones do."""

import gzip
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import build, cli, tiles, write, zipped

from structdamage import download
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
            return self.send_error(fault or 404)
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


@pytest.mark.parametrize("kind", ["zenodo", "mendeley"])
def test_records_that_list_their_files(tmp_path, host, kind):
    url, size = f"{host.url}/a", len(ARCHIVE)
    details = {"download_url": url, "sha256_hash": SHA256, "size": size}
    zenodo = {
        "key": "../a.zip",
        "links": {"self": url},
        "checksum": f"sha256:{SHA256}",
        "size": size,
    }
    listing = (
        {"files": [zenodo]}
        if kind == "zenodo"
        else [{"filename": "a.zip", "content_details": details}]
    )
    host.pages["/record"] = json.dumps(listing).encode()
    folder = declare(tmp_path, f"{host.url}/record", "", file="")
    download("metu", raw=tmp_path)
    assert (folder / "a.zip").read_bytes() == ARCHIVE


def test_one_failure_does_not_stop_the_rest(tmp_path, host):
    declare(tmp_path, f"{host.url}/gone")
    declare(tmp_path, f"{host.url}/a", name="cracksc")
    done = cli("download", "metu", "gaps-v1", "cracksc", "--raw", tmp_path, "--json")
    failed, gated, fetched = json.loads(done.stdout)
    assert (done.returncode, failed["status"], fetched["status"]) == (2, "failed", "downloaded")
    assert "Request a login" in gated["message"]
    assert str(tmp_path / "gaps-v1") in gated["message"]
