import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from numeracy import NumeracyError
from numeracy.data.archives import Archive
from numeracy.data.sources import Source

CONTENT = b"some data\n" * 1000
PATH = "sets/1000+.q"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(server, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMERACY_DATA", raising=False)
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path))
    checksums = {PATH: hashlib.sha256(CONTENT).hexdigest()}
    return Source(
        "set", "owner/repo", "abc123", checksums, f"http://127.0.0.1:{server.server_port}"
    )


def test_a_file_is_downloaded_once_from_its_commit(source, server):
    assert source.fetch(PATH).read_bytes() == source.fetch(PATH).read_bytes() == CONTENT
    assert server.asked == ["/owner/repo/abc123/sets/1000%2B.q"]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, CONTENT.upper(), "wrong checksum"),
        (200, CONTENT[:500], "downloading .* failed"),
        (404, CONTENT, "downloading .* failed"),
    ],
    ids=["wrong checksum", "cut connection", "not found"],
)
def test_a_bad_download_is_not_kept(source, server, tmp_path, status, body, message):
    server.status, server.body = status, body
    with pytest.raises(NumeracyError, match=message):
        source.fetch(PATH)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]
    server.status, server.body = 200, CONTENT
    assert source.fetch(PATH).read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(source):
    source.fetch(PATH).write_bytes(b"damaged")
    assert source.fetch(PATH).read_bytes() == CONTENT


def test_with_no_network_it_says_what_to_supply(source, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(NumeracyError, match=r"set/sets/1000\+.q is missing.*abc123.*NUMERACY_DATA"):
        source.fetch(PATH)


def test_a_local_copy_is_checked_and_nothing_is_downloaded(source, server, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_DATA", str(tmp_path))
    with pytest.raises(NumeracyError, match="is missing"):
        source.fetch(PATH)
    file = tmp_path / "set" / PATH
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT.replace(b"\n", b"\r\n"))
    with pytest.raises(NumeracyError, match="line endings"):
        source.fetch(PATH)
    file.write_bytes(CONTENT)
    assert source.fetch(PATH) == file
    assert server.asked == []


def test_an_archive_is_checked_unpacked_and_downloaded_once(source, server, monkeypatch):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as made:
        made.writestr("set/train.json", "{}")
    server.body = content.getvalue().rjust(len(CONTENT), b" ")
    archive = Archive("set", f"{source.host}/set.zip", hashlib.sha256(server.body).hexdigest())
    with pytest.raises(NumeracyError, match="wrong checksum"):
        Archive("set", archive.url, "0" * 64).fetch("train.json")
    assert (
        archive.fetch("train.json").read_text() == archive.fetch("train.json").read_text() == "{}"
    )
    assert len(server.asked) == 2
    with pytest.raises(NumeracyError, match=r"is missing\. Unpack"):
        archive.fetch("test.json")
