import gc
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from numeracy import NumeracyError
from numeracy.data import sources
from numeracy.models.checkpoint import ModelUnavailable, locate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if os.environ.get("NUMERACY_DATA"):  # tests change folder
    os.environ["NUMERACY_DATA"] = str(Path(os.environ["NUMERACY_DATA"]).expanduser().resolve())

SLOWEST = ("test_build.py", "test_paper.py", "test_pages.py", "test_recorded.py", "test_sweep.py")


def pytest_collection_modifyitems(items):
    """The slow files start first, so that the processes end together."""
    items.sort(key=lambda item: item.path.name not in SLOWEST)


def pytest_collection_finish():
    """Each training collects garbage, which is slow if it must look through all of torch."""
    import numeracy.training.job  # noqa: F401

    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def lacking():
    """Skips a test that needs something this machine lacks, but fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data(lacking):
    try:
        for source in vars(sources).values():
            for path in source.checksums if isinstance(source, sources.Source) else ():
                source.fetch(path)
    except NumeracyError as error:
        lacking(str(error))


@pytest.fixture(scope="session")
def checkpoint(lacking):
    def find(name):
        try:
            return locate(name)
        except ModelUnavailable as error:
            lacking(str(error))

    return find


@pytest.fixture(scope="session")
def flan(checkpoint):
    return checkpoint("google/flan-t5-small").name


@pytest.fixture(scope="session")
def shrunk(checkpoint, tmp_path_factory):
    """A real tokeniser on small random weights, which test plumbing alone.

    A T5 may keep only so many of its commonest `pieces`, and its single characters.
    """

    @cache
    def make(name, pieces=None):
        import torch
        import transformers

        name, folder = checkpoint(name).name, tmp_path_factory.mktemp("tiny")
        config = transformers.AutoConfig.from_pretrained(name)
        sizes = {"num_layers": 1, "num_decoder_layers": 1, "d_ff": 32, "d_kv": 4}
        if config.model_type == "bart":
            parts = {"layers": 1, "ffn_dim": 32, "attention_heads": 2}
            sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in parts.items()}
        auto, sizes = transformers.AutoModelForSeq2SeqLM, sizes | {"d_model": 16}
        if not config.is_encoder_decoder:
            auto, sizes = transformers.AutoModelForCausalLM, {"num_hidden_layers": 1}
            if config.model_type == "llama":
                sizes |= {"hidden_size": 18, "head_dim": 2, "intermediate_size": 32}
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if pieces:
            whole = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"]
            kept = [
                p for i, p in enumerate(whole) if i < pieces or len(p[0]) == 1 or "extra_id" in p[0]
            ]
            tokenizer = transformers.T5Tokenizer(vocab=list(map(tuple, kept)))
            sizes["vocab_size"] = len(tokenizer) + 28  # as many spare rows as T5 has
        config.update(sizes)
        torch.manual_seed(0)
        auto.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def run(root):
    """Runs an installed command, as a user would."""

    def call(command, *arguments, cwd=root, **environment):
        return subprocess.run(
            [Path(sys.executable).parent / command, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    return call


@pytest.fixture(scope="session")
def install(root, run, tmp_path_factory):
    """Puts the wheel in a new environment, which borrows only its dependencies from this one.

    Gives the package's folder, and its command, which must change nothing in that environment.
    """

    def call():
        home = tmp_path_factory.mktemp("installed")
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home]
        subprocess.run(build, cwd=root, check=True)
        venv.create(home / "env", symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", home / "env/bin/python"]
        subprocess.run([*pip, "install", "--no-deps", *home.glob("*.whl")], check=True)
        (packages,) = home.glob("env/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

        def state():
            return {file: file.stat().st_mtime_ns for file in home.rglob("*") if file.is_file()}

        def numeracy(*arguments, **options):
            before, alone = state(), {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": ""}
            done = run(home / "env/bin/numeracy", *arguments, **alone, **options)
            assert state() == before
            return done

        return packages / "numeracy", numeracy

    return call


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """The environment of a machine with no data set and no model."""
    empty = str(tmp_path_factory.mktemp("empty"))
    return {
        "NUMERACY_DATA": empty,
        "NUMERACY_OFFLINE": "1",
        "NUMERACY_CACHE": empty,
        "HF_HOME": empty,
        "HF_HUB_OFFLINE": "1",
    }


@pytest.fixture(scope="session")
def printed_results(run, bare, tmp_path_factory):
    """The file that `numeracy results` prints with no data or model, and what it imported."""
    done, file = (
        run("numeracy", "results", PYTHONPROFILEIMPORTTIME="1", **bare),
        tmp_path_factory.mktemp("csv") / "results.csv",
    )
    file.write_text(done.stdout, encoding="utf-8")
    return file, done


@pytest.fixture
def browser(lacking):
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or lacking("no chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
