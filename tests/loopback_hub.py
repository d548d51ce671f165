"""A stand-in for the Hugging Face Hub, driven by the real clients. It shows what they send and
that they can read it back, not what the real server accepts."""

import base64
import hashlib
import json
import os
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


@dataclass
class Repo:
    private: bool
    commits: list = field(default_factory=lambda: [("0" * 40, "initial commit", {})])
    tags: dict = field(default_factory=dict)

    def at(self, revision="main"):
        """The id and the files of a commit, or None twice."""
        if revision in (None, "main"):
            revision = self.commits[-1][0]
        wanted = self.tags.get(revision, revision)
        for sha, _, files in self.commits:
            if sha == wanted:
                return sha, files
        return None, None

    @property
    def files(self):
        return self.commits[-1][2]


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.home = home
        self.repos = {}  # by (kind, name)
        self.blobs = {}  # large files, by SHA-256
        self.log = []  # the method and path of each request
        self.fault = lambda method, path: None  # a status to answer with, or "lose the answer"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass  # clients get killed on purpose

    @property
    def env(self):
        return os.environ | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(self.home),
            "HF_TOKEN": "hf_loopbackToken",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "DISABLE_SAFETENSORS_CONVERSION": "1",
        }


# Or `datasets` would also ask a datasets-server subdomain of the endpoint.
NO_VIEWER = "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"
_API = re.compile(r"/api/(dataset|model)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/([^/]+)(?:/(.*))?)?)?")
_FILE = re.compile(r"/(datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/(.*)")


def _is_large(name):
    return name.endswith((".parquet", ".safetensors"))


def _oid(name, data):
    if _is_large(name):
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        hub = self.server
        url = urlsplit(self.path)
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.query = parse_qs(url.query)
        hub.log.append((self.command, url.path))
        fault = hub.fault(self.command, url.path)
        if isinstance(fault, int):
            status, body, headers = fault, {"error": "planted"}, {}
        elif fault == "lose the answer":
            self.route(url.path)
            status, body, headers = 500, {"error": "lost"}, {}
        else:
            status, body, headers = self.route(url.path)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for key, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def log_message(self, *_):
        pass

    def route(self, path):
        hub = self.server
        if path == "/api/repos/create":
            return self.create_repo()
        if path == "/api/validate-yaml":
            return 200, {"errors": [], "warnings": []}, {}
        if path.endswith("/info/lfs/objects/batch"):
            objects = json.loads(self.body)["objects"]
            for entry in objects:
                if entry["oid"] not in hub.blobs:
                    entry["actions"] = {"upload": {"href": f"{hub.url}/blobs/{entry['oid']}"}}
            return 200, {"objects": objects}, {}
        if path.startswith("/blobs/"):
            assert hashlib.sha256(self.body).hexdigest() == path[7:]
            hub.blobs[path[7:]] = self.body
            return 200, {}, {}
        if found := _API.fullmatch(path):
            kind, name, action, revision, rest = (part and unquote(part) for part in found.groups())
        elif found := _FILE.fullmatch(path):
            kind = "dataset" if found[1] else "model"
            action = "resolve"
            name, revision, rest = map(unquote, found.groups()[1:])
        if not found or (kind, name) not in hub.repos:
            return missing("RepoNotFound")
        repo = hub.repos[kind, name]
        sha, files = repo.at(revision)
        if sha is None:
            return missing("RevisionNotFound")
        if action in (None, "revision"):
            siblings = [{"rfilename": file} for file in files]
            return 200, {"id": name, "sha": sha, "private": repo.private, "siblings": siblings}, {}
        handler = getattr(self, f"on_{action}".replace("-", "_"), None)
        return handler(repo, sha, files, rest) if handler else missing("EntryNotFound")

    def create_repo(self):
        hub = self.server
        asked = json.loads(self.body)
        kind = asked.get("type") or "model"
        name = f"{asked['organization']}/{asked['name']}"
        is_private = bool(asked.get("private") or asked.get("visibility") == "private")
        status = 409 if (kind, name) in hub.repos else 200
        hub.repos.setdefault((kind, name), Repo(is_private))
        prefix = "datasets/" if kind == "dataset" else ""
        return status, {"url": f"{hub.url}/{prefix}{name}"}, {}

    def on_resolve(self, repo, sha, files, name):
        if name not in files:
            return missing("EntryNotFound")
        data = files[name]
        headers = {"ETag": f'"{_oid(name, data)}"', "X-Repo-Commit": sha}
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""):
            return 206, data[int(asked[1]) : int(asked[2] or len(data)) + 1], headers
        return 200, data, headers

    def on_tree(self, repo, sha, files, folder):
        prefix = f"{folder}/" if folder else ""
        entries = [e for e in _entries(files) if e["path"].startswith(prefix)]
        if self.query.get("recursive", [""])[0].lower() != "true":
            entries = [e for e in entries if "/" not in e["path"].removeprefix(prefix)]
        return (200, entries, {}) if entries or not folder else missing("EntryNotFound")

    def on_paths_info(self, repo, sha, files, _):
        asked = parse_qs(self.body.decode())["paths"]
        return 200, [entry for entry in _entries(files) if entry["path"] in asked], {}

    def on_preupload(self, repo, sha, files, _):
        answers = [
            {
                "path": (name := entry["path"]),
                "uploadMode": "lfs" if _is_large(name) else "regular",
                "shouldIgnore": False,
                "oid": _oid(name, files[name]) if name in files else None,
            }
            for entry in json.loads(self.body)["files"]
        ]
        return 200, {"files": answers}, {}

    def on_commit(self, repo, sha, files, _):
        header, *changes = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", sha) != sha:
            return 412, {"error": "the branch has moved"}, {}
        files = dict(files)
        for change in changes:
            value = change["value"]
            if change["key"] == "deletedFile":
                del files[value["path"]]
            elif change["key"] == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        new = hashlib.sha1(sha.encode() + self.body).hexdigest()
        repo.commits.append((new, header["value"]["summary"], files))
        return 200, {"commitOid": new, "commitUrl": f"{self.server.url}/org/name/commit/{new}"}, {}

    def on_commits(self, repo, *_):
        when = {"authors": [], "date": "2027-01-01T00:00:00.000Z", "message": ""}
        return (
            200,
            [{"id": sha, "title": title, **when} for sha, title, _ in reversed(repo.commits)],
            {},
        )

    def on_refs(self, repo, *_):
        tags = [
            {"name": n, "ref": f"refs/tags/{n}", "targetCommit": sha}
            for n, sha in repo.tags.items()
        ]
        return 200, {"branches": [], "converts": [], "tags": tags}, {}

    def on_tag(self, repo, sha, *_):
        repo.tags[json.loads(self.body)["tag"]] = sha
        return 200, {}, {}


def missing(code):
    return 404, {"error": code}, {"X-Error-Code": code}


def _entries(files):
    folders = {name[: at.start()] for name in files for at in re.finditer("/", name)}
    return [{"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)] + [
        {"type": "file", "path": name, "oid": _oid(name, data), "size": len(data)}
        for name, data in files.items()
    ]
