"""`download`, against a host on loopback that misbehaves as the real ones do."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import build, cli, tiles, write, zipped

from structdamage import download
from structdamage.builders import transfer

ARCHIVE = zipped(tiles(range(4)))
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers["Range"])
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = self.server.pages.get(self.path)
        if body is None or isinstance(fault, int) or "Python" in self.headers["User-Agent"]:
            return self.send_error(fault or 404)
        start = 0 if fault == "no ranges" else int((self.headers["Range"] or "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("ETag", '"1"')
        self.send_header(
            "Content-Type", "text/html" if fault == "html" else "application/octet-stream"
        )
        self.end_headers()
        self.wfile.write(body[start : start + 1000] if fault == "cut" else body[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_WAITS_S", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.pages, server.faults, server.requests = {"/a": ARCHIVE}, [], []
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
    assert download("mine", raw=folder.parent)[0].status == "present" and len(host.requests) == 5
    assert sorted(path.name for path in folder.iterdir()) == ["a.zip", "source.toml"]
    assert len(build(tmp_path).rows) == 4


@pytest.mark.parametrize("then", [None, "no ranges"])
def test_a_second_run_finishes_the_first(tmp_path, host, then):
    host.faults += ["cut", 500, 500, then]
    blob = hashlib.sha1(b"blob %d\0" % len(ARCHIVE) + ARCHIVE).hexdigest()
    folder = declare(tmp_path, f"{host.url}/a", f"git:{blob}")
    assert [download("metu", raw=tmp_path)[0].status for _ in range(2)] == ["failed", "downloaded"]
    assert (folder / "a.zip").read_bytes() == ARCHIVE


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
    assert (
        outcome.status == "failed" and message in outcome.message and str(folder) in outcome.message
    )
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
    assert "Request a login" in gated["message"] and str(tmp_path / "gaps-v1") in gated["message"]
