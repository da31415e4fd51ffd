import hashlib
import io
import re
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from numeracy import NumeracyError, train
from numeracy.data.sources import EXPERT_TEMPLATES, Archive, Source
from numeracy.data.templates import RELEASED
from numeracy.training.corpus import usable_templates

CONTENT = b"some data\n" * 1000
PATH = "sets/1000+.q"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        trouble = self.server.troubles.pop(0) if self.server.troubles else None
        if trouble == "hang up":
            return
        self.send_response(trouble if isinstance(trouble, int) else self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        if trouble == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(self.server.body[: 500 if trouble == "cut" else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.troubles, server.status, server.body = [], [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=(slept := []).append))
    return slept


@pytest.fixture
def source(server, waits, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMERACY_OFFLINE", raising=False)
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


def test_a_busy_server_and_a_cut_connection_are_waited_out(source, server, waits):
    server.troubles = [503, "cut", 429, "hang up"]
    assert source.fetch(PATH).read_bytes() == CONTENT
    assert waits == [1, 2, 7, 8]


@pytest.mark.parametrize(("status", "tries"), [(503, 6), (404, 1)])
def test_only_a_passing_fault_is_tried_again_and_not_for_ever(source, server, status, tries):
    server.status = status
    with pytest.raises(NumeracyError, match=f"HTTP {status}"):
        source.fetch(PATH)
    assert len(server.asked) == tries


def test_a_source_of_many_files_is_one_request(source, server):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        for path in (PATH, "tables/1.json", "tables/2.json"):
            made.writestr(f"repo-abc123/{path}", CONTENT)
    server.body, server.troubles = content.getvalue().rjust(len(CONTENT), b" "), ["cut"]
    archived = replace(source, archived=True)
    for path in (PATH, "tables/1.json", "tables/2.json"):
        assert archived.fetch(path).read_bytes() == CONTENT
    assert server.asked == ["/owner/repo/archive/abc123.zip"] * 2
    archived.fetch(PATH).write_bytes(b"damaged")
    assert archived.fetch(PATH).read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(source):
    source.fetch(PATH).write_bytes(b"damaged")
    assert source.fetch(PATH).read_bytes() == CONTENT


def test_with_no_network_it_says_what_to_supply(source, server, waits):
    server.shutdown()
    server.server_close()
    with pytest.raises(NumeracyError, match=r"set/sets/1000\+.q is missing.*abc123.*NUMERACY_DATA"):
        source.fetch(PATH)
    assert waits == []


def test_what_a_local_copy_lacks_is_downloaded(source, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_DATA", str(tmp_path / "partial"))
    assert source.fetch(PATH).read_bytes() == CONTENT


def test_a_local_copy_is_checked_and_nothing_is_downloaded(source, server, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_DATA", str(tmp_path))
    monkeypatch.setenv("NUMERACY_OFFLINE", "1")
    with pytest.raises(NumeracyError, match=r"is missing.*NUMERACY_OFFLINE"):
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


@pytest.fixture
def withdrawn(source, server, monkeypatch):
    """The teachers' templates, at a server that no longer has them."""
    server.status = 404
    monkeypatch.setitem(RELEASED, "expert", (replace(EXPERT_TEMPLATES, host=source.host), 100))


def test_training_stops_if_the_teachers_templates_are_withdrawn(withdrawn, tmp_path, monkeypatch):
    with pytest.raises(NumeracyError, match=r"no longer serves.*--templates builtin") as error:
        train("miniature", tmp_path / "model")
    assert not (tmp_path / "model").exists()
    file = tmp_path / "data" / re.search(r"as DIR/(\S+),", str(error.value))[1]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("templates,answers\n" + "Add num1 and num2.,num1+num2\n" * 100)
    monkeypatch.setenv("NUMERACY_DATA", str(tmp_path / "data"))
    assert usable_templates(None, keep_faulty=True)[0] == "expert"


def test_no_other_templates_are_recorded_as_the_teachers(withdrawn, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMERACY_OFFLINE", "1")
    with pytest.warns(UserWarning, match="built-in ones.*expert_templates.csv"):
        assert usable_templates(None, keep_faulty=False) == usable_templates("builtin", False)
    (tmp_path / "expert").write_text("template,formula\nAdd num1 and num2.,num1+num2")
    assert usable_templates(str(tmp_path / "expert"), keep_faulty=False)[0] == "./expert"
