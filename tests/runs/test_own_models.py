"""Loaded models, prompting, and a real server, which the test itself starts."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import transformers

import numeracy
from numeracy import NumeracyError
from numeracy.data.views import Item
from numeracy.models.catalogue import SMOL
from numeracy.runs.prompting import MOST_SHOTS, Prompting
from numeracy.runs.store import Run


@pytest.fixture
def evaluate(tmp_path):
    def call(model, **options):
        asked = {"views": "Original", "limit": 18, "out": tmp_path} | options
        return numeracy.evaluate(model, "builtin", **asked)

    return call


def outputs(result):
    return [row["output"] for row in Run.open(result.folder).rows()]


def test_a_function_gets_the_shots_as_text_and_other_braces_as_they_are(evaluate):
    result = evaluate(list, limit=1, prompt=r"{question} In \boxed{}:", shots=1, system="Hi.")
    ((question, answer),) = Run.open(result.folder).settings["shots"]
    (text,) = outputs(result)
    assert text.startswith(f"Hi.\n\n{question} In \\boxed{{}}:\n{answer}\n\n")
    assert text.endswith(" In \\boxed{}:\n")


def test_no_shot_resembles_a_test_problem():
    shots = Prompting(shots=MOST_SHOTS).settings([])["shots"]
    assert Prompting(shots=3).settings([])["shots"] == shots[:3]
    tested = Item(1, "Original", "a+b", shots[0][0].replace("1", "2") + " Why?", "", "1")
    assert Prompting(shots=3).settings([tested])["shots"] == shots[1:4]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("m", {"prompt": "Solve {problem}"}, "needs a {question}"),
        ("m", {"shots": 33}, "from 1 to 32"),
        ("m", {"system": " "}, "system message"),
        ("m", {"base_url": "localhost:1"}, "http://"),
        ("m", {"base_url": "http://me:secret@localhost:1"}, "password"),
        ("m", {"base_url": "http://localhost:1", "concurrency": 0}, "concurrent"),
        ("m", {"base_url": "http://localhost:1", "precision": "int8"}, "takes no precision"),
        ("m", {"concurrency": 2}, "takes no concurrency"),
    ],
)
def test_a_wrong_option_is_refused(evaluate, model, options, message, tmp_path):
    with pytest.raises(NumeracyError, match=message):
        evaluate(model, **options)
    assert not list(tmp_path.iterdir())


def test_a_loaded_model_answers_as_its_checkpoint_does_and_is_left_as_it_was(evaluate, checkpoint):
    name, options = checkpoint("distilbert/distilgpt2").name, {"limit": 4, "shots": 2}
    model = transformers.AutoModelForCausalLM.from_pretrained(name).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    written = outputs(evaluate(model, tokenizer=tokenizer, **options))
    assert written == outputs(evaluate(name, **options))
    assert all(written) and not any("\n" in output for output in written)
    assert all(module.training for module in model.modules())
    with pytest.raises(NumeracyError, match="needs its tokeniser"):
        evaluate(model)


def test_a_real_server_answers_as_the_checkpoint_does(evaluate, checkpoint, monkeypatch):
    monkeypatch.delenv("NUMERACY_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).parent / "transformers", "serve", checkpoint(SMOL).name]
    where = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    options = {"limit": 3, "max_tokens": 6, "system": "Think step by step."}
    with subprocess.Popen([*command, *where]) as running:
        try:
            local = evaluate(SMOL, **options)
            while running.poll() is None and not _listens(port):
                time.sleep(0.2)
            served = evaluate(SMOL, base_url=f"http://127.0.0.1:{port}/v1", **options)
        finally:
            running.kill()
    assert outputs(served) == outputs(local)
    assert all(row["truncated"] for row in Run.open(served.folder).rows())


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
