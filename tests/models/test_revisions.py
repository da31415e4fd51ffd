"""Finding a model's files and its revision. The hub is the test's own."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

REVISION = """
from numeracy.models.checkpoint import locate
found = locate("we/model")
found.file("model.safetensors"), found.file("generation_config.json")
print(found.revision[0])
"""
LIMIT = """
from numeracy.models.protocol import protocol_of
print(protocol_of("we/model").max_tokens)
"""
FILES = {"config.json": b"{}", "model.safetensors": b"weights", "README.md": b"Hello"}


def git_checksum(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@pytest.fixture
def commits():
    return {"a" * 40: FILES | {"tokenizer.json": b"{}"}}


@pytest.fixture
def python(run, commits, tmp_path):
    """Runs some code with a hub that serves `commits`, and a cache that starts empty."""

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            *_, commit, name = self.path.partition("?")[0].split("/")
            commit = commit if commit in commits else max(commits)
            files = commits[commit]
            self.content = files.get(name, b"")
            if "/tree/" in self.path:
                tree = [
                    {"type": "file", "path": path, "size": len(held), "oid": git_checksum(held)}
                    for path, held in files.items()
                ]
                self.content = json.dumps(tree).encode()
            elif self.path.startswith("/api/"):
                self.content = json.dumps({"id": "we/model", "sha": commit}).encode()
            is_large, large = name.endswith(".safetensors"), hashlib.sha256(self.content)
            self.send_response(200 if self.content else 404)
            self.send_header("X-Repo-Commit", commit)
            if not self.content and not name.startswith("adapter"):  # a mirror's 404 is bare
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("ETag", large.hexdigest() if is_large else git_checksum(self.content))
            self.send_header("Content-Length", len(self.content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        own |= {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        yield lambda code, **more: run("python", "-c", code, **own | more)
        hub.shutdown()


@pytest.mark.parametrize("cache", ["blobs", "blobs that are links", "no links"])
def test_only_a_change_to_a_models_files_gives_it_a_new_revision(python, commits, tmp_path, cache):
    options = {"HF_HUB_DISABLE_SYMLINKS": str(int(cache == "no links"))}
    found = [python(REVISION, **options).stdout]
    if cache == "blobs that are links":
        for number, blob in enumerate(list(tmp_path.glob("models--*/blobs/*"))):
            blob.symlink_to(blob.rename(tmp_path / f"shared-{number}"))
    changes = ({"README.md": b"Hi"}, {"generation_config.json": b"{}"}, {"model.safetensors": b"2"})
    for letter, change in zip("bcd", changes, strict=True):
        commits[letter * 40] = commits[max(commits)] | change
        found.append(python(REVISION, **options).stdout)
    assert "".join(found).split() == list("aacd")


@pytest.mark.parametrize(
    ("download", "is_whole"),
    [
        ("hf_hub_download('we/model', 'config.json')", False),
        ("[hf_hub_download('we/model', f) for f in ('config.json', 'model.safetensors')]", False),
        ("snapshot_download('we/model', ignore_patterns='*.jinja')", False),
        ("snapshot_download('we/model')", True),
        ("[hf_hub_download('we/model', f) for f in {files}]", True),
    ],
)
def test_with_the_hub_down_a_chat_model_is_asked_as_one_or_not_at_all(
    python, commits, download, is_whole
):
    commits["a" * 40] |= {"chat_template.jinja": b"{{ messages }}"}
    download = download.format(files=list(commits["a" * 40]))
    python(f"from huggingface_hub import *; {download}").check_returncode()
    offline = python(LIMIT, HF_HUB_OFFLINE="1")
    assert offline.stdout == ("512\n" if is_whole else "")
    assert is_whole or "only part of 'we/model'" in offline.stderr
    assert python(LIMIT).stdout == "512\n"


def test_an_adapter_gets_the_commit_that_it_was_trained_on(python, commits, tmp_path):
    commits["b" * 40] = FILES | {"model.safetensors": b"new"}
    adapter = {
        "adapter_config.json": {"base_model_name_or_path": "we/model"},
        "numeracy.json": {"format": 1},
        "training.json": {"settings": {"revision": "a" * 40}},
    }
    for name, content in adapter.items():
        (tmp_path / name).write_text(json.dumps(content))
    base = f"{REVISION}print(locate({str(tmp_path)!r}).base.file('model.safetensors').read_text())"
    assert python(base).stdout.split() == ["b", "weights"]
