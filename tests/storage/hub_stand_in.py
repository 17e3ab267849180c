"""As much of the Hub's HTTP API as a push and a download use, on loopback."""

import json
from base64 import b64decode
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

REPOSITORY = "an-owner/a-block"


def digest(content):
    return sha1(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *message):
        pass

    def reply(self, content, status=200, **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def do_GET(self):
        files, path = self.server.files, unquote(urlsplit(self.path).path)
        commit = digest(repr(files).encode())
        if path.startswith(f"/{REPOSITORY}/resolve/"):
            content = files[path.split("/", 5)[5]]
            self.reply(content, ETag=f'"{digest(content)}"', X_Repo_Commit=commit)
        elif path.startswith(f"/api/models/{REPOSITORY}/tree/"):
            entries = ({"path": n, "size": len(c), "oid": digest(c)} for n, c in files.items())
            self.reply([{"type": "file", **entry} for entry in entries])
        elif path.startswith(f"/api/models/{REPOSITORY}"):
            siblings = [{"rfilename": name} for name in files]
            self.reply({"id": REPOSITORY, "sha": commit, "private": False, "siblings": siblings})
        else:
            self.reply({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")

    do_HEAD = do_GET

    def do_POST(self):
        body, files = self.rfile.read(int(self.headers["Content-Length"])), self.server.files
        url = f"http://{self.headers['Host']}/{REPOSITORY}"
        if "/preupload/" in self.path:
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            self.reply({"files": [plain | file for file in json.loads(body)["files"]]})
        elif "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            self.reply({"commitOid": "0" * 40, "commitUrl": f"{url}/commit/{'0' * 40}"})
        else:  # making a repository, and checking a card
            self.reply({"url": url})


@contextmanager
def hub_stand_in(files):
    """Yields its URL. It holds one repository, whose files are this dict."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = files
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
