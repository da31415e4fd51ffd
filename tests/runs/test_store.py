import json
import shutil
import signal
from pathlib import Path

import pytest

from numeracy import NumeracyError, accuracy
from numeracy.analysis.evaluations import StoredEvaluation
from numeracy.files import Journal
from numeracy.runs.evaluation import ZeroShot
from numeracy.runs.prompting import Prompting
from numeracy.runs.store import Run, Store, finish

# A run as the first release wrote it. It must open in every later one, so never regenerate it.
FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def stored(tmp_path):
    return Store(shutil.copytree(FORMAT_1, tmp_path / "store")).runs()[0]


def test_a_format_1_run_opens_whole(stored):
    assert stored.manifest["model"] == "google/flan-t5-small"
    assert stored.manifest["provenance"][0]["engine"] == "ctranslate2"
    assert len(stored.rows()) == 18
    found = accuracy(StoredEvaluation.read(stored).rows, "view")
    assert dict(zip(found["view"], found["n"], strict=True)) == {"Original": 9, "Worded": 9}


def test_a_format_1_run_is_still_found_by_its_settings(stored):
    spec = ZeroShot("google/flan-t5-small", {"Original": 9, "Worded": 9})
    store = Store(stored.folder.parents[1])
    identity = spec.description | {"revision": stored.manifest["revision"]}
    assert store.folder(identity) == stored.folder


def test_a_later_format_is_refused(stored):
    (stored.folder / "run.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(NumeracyError, match="Upgrade"):
        Store(stored.folder.parents[1]).runs()


@pytest.mark.parametrize("name", ["run.json", "predictions.jsonl.gz"])
@pytest.mark.parametrize("keep", [0, 100])
def test_a_damaged_file_is_named(stored, name, keep):
    file = stored.folder / name
    file.write_bytes(file.read_bytes()[:keep])
    for read in (Run.rows, Run.records):
        with pytest.raises(NumeracyError, match=f"{name} is damaged"):
            read(Store(stored.folder.parents[1]).runs()[0])


KILLED = """
import os, sys
from pathlib import Path
from numeracy.runs.store import Run, finish

run, syncs = Run.open(Path(sys.argv[1])), iter(range(int(sys.argv[3]), -1, -1))
os.fsync = lambda _: next(syncs) or os.kill(os.getpid(), 9)
finish(Path(sys.argv[2]), run.manifest, run.rows())
"""


@pytest.mark.parametrize("files_written", [0, 1])
def test_a_kill_during_a_write_leaves_no_finished_run_and_harms_none(stored, run, files_written):
    store, rows = Store(stored.folder.parents[1]), stored.rows()
    other = stored.folder.with_name("other")
    for folder in (other, stored.folder):
        done = run("python", "-c", KILLED, stored.folder, folder, files_written)
        assert done.returncode == -signal.SIGKILL, done.stderr
        assert [found.rows() for found in store.runs()] == [rows]
    finish(other, stored.manifest, rows)
    assert [found.rows() for found in store.runs()] == [rows, rows]


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines(tmp_path):
    file, entries = tmp_path / "journal", [{"a": "one\n\u2028"}, {"b": "£2"}]
    for entry in entries:
        Journal(file).append(entry)
    content = file.read_bytes()
    for cut in range(len(content) + 1):
        file.write_bytes(content[:cut])
        Journal(file).append({"c": 3})
        assert Journal(file).entries == [*entries[: content[:cut].count(b"\n")], {"c": 3}]


def test_a_damaged_journal_is_named_and_kept(tmp_path):
    (tmp_path / "journal").write_text("{}\nnonsense\n{}\n")
    with pytest.raises(NumeracyError, match="journal is damaged"):
        Journal(tmp_path / "journal")
    assert (tmp_path / "journal").read_text() == "{}\nnonsense\n{}\n"


def test_every_setting_has_its_own_run_and_every_variant_its_own_method(tmp_path):
    specs = [
        ZeroShot("google/flan-t5-base"),
        ZeroShot("google/flan-t5-base", {"Original": None}),
        ZeroShot("google/flan-t5-base", {"Original": 5}),
        ZeroShot("google/flan-t5-base", prompting=Prompting("none")),
        ZeroShot("google/flan-t5-base", max_tokens=96),
        ZeroShot("google/flan-t5-base", prompting=Prompting("qa"), precision="int8"),
        ZeroShot("google-t5/t5-base", prompting=Prompting("flan")),
    ]
    folders = {
        Store(tmp_path).folder(spec.description | {"revision": revision})
        for spec in specs
        for revision in "ab"
    }
    assert len(folders) == 2 * len(specs)
    assert [spec.method for spec in specs] == [
        *["talk"] * 3,
        *["prompt-none", "tokens-96", "prompt-qa+int8", "prompt-flan"],
    ]
