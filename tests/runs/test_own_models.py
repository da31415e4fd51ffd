"""Endpoints, loaded models and prompting. Every server here is one that the test itself starts."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import transformers

import numeracy
from numeracy import NumeracyError
from numeracy.data.views import Item
from numeracy.fermat.sets import items_of, open_set
from numeracy.models.catalogue import SMOL
from numeracy.runs.prompting import MOST_SHOTS, Prompting
from numeracy.runs.store import Run

KEY = "a-made-up-key"
GOLDS = {item.question: item.gold for item in items_of(open_set("builtin"), {"Original": 18})}


@pytest.fixture
def evaluate(tmp_path):
    def call(model, **options):
        asked = {"views": "Original", "limit": 18, "out": tmp_path} | options
        return numeracy.evaluate(model, "builtin", **asked)

    return call


def outputs(result):
    return [row["output"] for row in Run.open(result.folder).rows()]


def right(body):
    said = GOLDS[body["messages"][-1]["content"].removeprefix("Q: ")]
    return 200, {"choices": [{"message": {"content": said}, "finish_reason": "stop"}]}


@pytest.fixture
def server(monkeypatch):
    """Replies by its `rule`. It keeps the requests that it `paid` out, and its `busiest` count."""
    state, lock = SimpleNamespace(rule=right, paid=[], busy=0, busiest=0), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with lock:
                state.busy += 1
                state.busiest = max(state.busiest, state.busy)
            status, reply = state.rule(body)
            with lock:
                state.busy -= 1
                state.paid += [body] * (status == 200)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        state.url = f"http://127.0.0.1:{running.server_port}/v1"
        yield state
        running.shutdown()


def test_requests_run_together_up_to_the_bound(evaluate, server):
    meeting = threading.Barrier(3, timeout=60)

    def rule(body):
        meeting.wait()
        return right(body)

    server.rule = rule
    assert evaluate("m", base_url=server.url, concurrency=3).accuracy() == 100
    assert server.busiest == 3


def test_a_failing_server_is_paid_once_for_each_question(evaluate, server, tmp_path):
    tries, doomed = Counter(), list(GOLDS)[7]

    def rule(body):
        tries[question := body["messages"][-1]["content"]] += 1
        if question == doomed or tries[question] == 1:
            return 503 if question == doomed else 429, {"error": {"message": f"Not for {KEY}."}}
        return right(body)

    server.rule = rule
    with pytest.raises(NumeracyError, match=r"503.*\[the key\]"):
        evaluate("m", base_url=server.url)
    assert server.paid
    server.rule = right
    for _ in range(2):
        assert evaluate("m", base_url=server.url, concurrency=2).accuracy() == 100
    assert len(server.paid) == len(GOLDS)
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_one_bad_reply_is_one_wrong_item_and_sampling_is_told(evaluate, server):
    bad = [
        (400, {"error": {"message": "Refused.", "code": "content_filter"}}),
        (200, {"choices": [{"message": {"content": "1 " * 60_000}}]}),
        (200, {"choices": [{"message": None, "finish_reason": "length"}]}),
    ]
    replies = dict(zip(GOLDS, bad, strict=False))

    def rule(body):
        if refused := {"temperature", "max_tokens"} & body.keys():
            return 400, {"error": {"message": f"Unsupported parameter: {min(refused)}"}}
        return replies.get(body["messages"][-1]["content"]) or right(body)

    server.rule = rule
    result = evaluate("m", base_url=server.url)
    assert result.accuracy() == pytest.approx(100 * 15 / 18)
    assert "over 100,000 characters: 1 output" in str(result) and "were sampled" in str(result)


def test_each_part_of_the_prompting_is_sent_and_names_the_run(evaluate, server):
    ways = [
        {},
        {"prompt": "Q: {question}"},
        {"system": "Be brief."},
        {"system": "Be."},
        {"shots": 2},
    ]
    assert len({evaluate("m", base_url=server.url, limit=1, **way).folder for way in ways}) == 5
    result = evaluate("m", base_url=server.url, limit=1, **ways[1] | ways[2] | ways[4])
    assert "endpoint+prompt-own+system+shots-2+tokens-512" in str(result)
    system, *turns = server.paid[-1]["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert [turn["role"][0] for turn in turns] == list("uauau")
    assert all(turn["content"].startswith("Q: ") for turn in turns[::2])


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
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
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
