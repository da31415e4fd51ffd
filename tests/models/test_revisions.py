"""A model's revision follows its files, and not the hub's commits. The hub is the test's own."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

ASK = """
from numeracy.models.checkpoint import locate
found = locate("we/model")
found.file("model.safetensors"), found.file("generation_config.json")
print(found.revision[0])
"""


def test_only_a_change_to_a_models_files_gives_it_a_new_revision(run, tmp_path):
    first = {"config.json": b"{}", "model.safetensors": b"weights", "README.md": b"Hello"}
    commits = {"a" * 40: first}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            *_, commit, name = self.path.split("/")
            commit = commit if commit in commits else max(commits)
            self.content = commits[commit].get(name, b"")
            self.send_response(200 if self.content else 404)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("X-Error-Code", "" if self.content else "EntryNotFound")
            self.send_header("ETag", hashlib.sha1(self.content).hexdigest())
            self.send_header("Content-Length", len(self.content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        own |= {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        found = [run("python", "-c", ASK, **own).stdout]
        changes = (
            {"README.md": b"Hi"},
            {"generation_config.json": b"{}"},
            {"model.safetensors": b"new"},
        )
        for letter, change in zip("bcd", changes, strict=True):
            commits[letter * 40] = commits[max(commits)] | change
            found.append(run("python", "-c", ASK, **own).stdout)
        hub.shutdown()
    assert "".join(found).split() == list("aacd")
