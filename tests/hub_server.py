"""A stand-in for the Hub on loopback, with as much of its API as the real clients use to push and to load."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

OWNER = "someone"
API = re.compile(r"/api/(model|dataset)s/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?")
FILE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)")


def sha(content):
    return hashlib.sha1(content).hexdigest()


def commit_of(files):
    return sha(repr(sorted((name, sha(content)) for name, content in files.copy().items())).encode())


class Hub(ThreadingHTTPServer):
    """`repos` has the files of each (type, id), and `private` their ids. `web` has any other site's files, by name.

    `tags` has the files of each (id, revision) that differ from the latest, and `asked` each method and path.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.web, self.blobs, self.private, self.refusing = {}, {}, {}, set(), False
        self.tags, self.gated, self.asked = {}, set(), []


class Handler(BaseHTTPRequestHandler):
    def send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "ETag": sha(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def received(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        path = unquote(self.path.partition("?")[0])
        self.server.asked.append(f"{self.command} {path}")
        if not (route := API.fullmatch(path) or FILE.fullmatch(path)):
            content = self.server.web.get(path.rpartition("/")[2])
            return self.send(content or b"", 200 if content else 404)
        if (files := self.server.repos.get((route[1] or "model", route[2]))) is None:
            return self.send({}, 404, X_Error_Code="RepoNotFound")
        if route[2] in self.server.gated:
            return self.send({}, 403, X_Error_Code="GatedRepo", X_Error_Message="Access is restricted.")
        revision = route[3 if route.re is FILE else 4]
        for (name, tag), tagged in self.server.tags.items():
            if name == route[2] and revision in (tag, commit_of(tagged)):
                files = tagged
        commit = commit_of(files)
        if route.re is FILE:
            body = files.get(route[4])
        elif route[3] == "tree":
            body = self.tree(files, route[5]) or (None if route[5] else [])
        else:
            body = {"id": route[2], "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            body["private"] = route[2] in self.server.private
        if body is None:
            return self.send({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        return self.send(body, X_Repo_Commit=commit)

    do_HEAD = do_GET

    def tree(self, files, folder):
        prefix, entries = f"{folder}/" if folder else "", {}
        for name in (name for name in files if name.startswith(prefix)):
            top, nested, _ = name.removeprefix(prefix).partition("/")
            if nested:
                entries[top] = {"type": "directory", "path": prefix + top, "oid": sha(b"")}
            if not nested or "recursive=true" in self.path.lower():
                entries[name] = {"type": "file", "path": name, "size": len(files[name]), "oid": sha(files[name])}
        return list(entries.values())

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.received()
        self.send({})

    def do_POST(self):
        hub, path, body = self.server, unquote(self.path.partition("?")[0]), self.received()
        if path == "/api/validate-yaml":
            return self.send({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            kind, name = asked.get("type") or "model", f"{asked.get('organization') or OWNER}/{asked['name']}"
            url = f"{hub.url}/{'datasets/' if kind == 'dataset' else ''}{name}"
            if (kind, name) in hub.repos:
                return self.send({"error": f"You already created this {kind} repo: {name}", "url": url}, 409)
            hub.repos[kind, name] = {}
            if asked.get("private") or asked.get("visibility") == "private":
                hub.private.add(name)
            return self.send({"url": url})
        if path.endswith("/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            for item in objects:
                item["actions"] = {"upload": {"href": f"{hub.url}/blobs/{item['oid']}"}}
            return self.send({"objects": objects})
        kind, name, action, *_ = API.fullmatch(path).groups()
        if action == "preupload":
            paths = [item["path"] for item in json.loads(body)["files"]]
            modes = ["lfs" if path.endswith((".parquet", ".safetensors")) else "regular" for path in paths]
            listed = [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in zip(paths, modes, strict=True)]
            return self.send({"files": listed})
        if action != "commit":
            return self.send([])
        if hub.refusing:
            return self.send({"error": "The storage quota is used up."}, 403, Content_Type="application/json")
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[kind, name][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                hub.repos[kind, name][line["value"]["path"]] = hub.blobs[line["value"]["oid"]]
        return self.send({"commitUrl": f"{hub.url}/{name}/commit/{sha(body)}", "commitOid": sha(body)})

    def log_message(self, *_):
        pass
