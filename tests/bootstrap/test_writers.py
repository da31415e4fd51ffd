import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

from numeracy import NumeracyError
from numeracy.bootstrap.candidates import Bootstrapper, bootstrap
from numeracy.bootstrap.kinds import Generation
from numeracy.bootstrap.originals import Original
from numeracy.bootstrap.writers import LocalWriter
from numeracy.data.problems import Problem
from numeracy.models.catalogue import SMOL
from numeracy.models.completions import Reply
from numeracy.models.replies import Replies
from numeracy.models.sampling import Sampler, drawn
from numeracy.numbers.equations import parse

KEY = "a-made-up-key"
QUESTION = "Al, aged 9, has 3 figs and finds 8. Count the figs."


@pytest.fixture
def scripted(monkeypatch, tmp_path):
    """Runs the command against our own server, which plays a script of replies and statuses."""
    script, calls, sent = [], [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(self.headers["Authorization"])
            sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            step = script.pop(0)
            status, body = step, {"error": {"message": f"no luck for {KEY}"}}
            if isinstance(step, str):
                ending = "length" if step.endswith("...") else "stop"
                status, body = (
                    200,
                    {"choices": [{"message": {"content": step}, "finish_reason": ending}]},
                )
            elif isinstance(step, tuple):
                status, body = step
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def call(steps, kinds, samples):
        script[:], calls[:], out = steps, [], tmp_path / "o.jsonl"
        url = f"http://127.0.0.1:{server.server_port}/v1"
        options = {"model": "m", "base_url": url, "max_tokens": 9, "limit": None, "seed": 0}
        summary = bootstrap(str(tmp_path / "p.csv"), out, kinds=kinds, samples=samples, **options)
        assert calls == [f"Bearer {KEY}"] * len(steps)
        return summary, list(map(json.loads, out.read_text().splitlines()))

    monkeypatch.setenv("NUMERACY_API_KEY", KEY)
    (tmp_path / "p.csv").write_text(f'question,equation\n"{QUESTION}",3+8\n')
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        call.sent = sent
        yield call
        server.shutdown()


def test_only_distinct_finished_right_solutions_are_kept(scripted):
    replies = [429, 500, "3 + 8 = 11.", "3+8 = 11", "It is 12.", "So 11...", ""]
    summary, (row,) = scripted(replies, "answer", 5)
    assert (row["type"], row["query"], row["generator"]) == ("AnsAug", QUESTION, "m")
    assert row["response"] == "3 + 8 = 11.\nThe answer is: 11"
    for cause in ("a duplicate", "the solution misses", "the reply was cut off", "no reply"):
        assert f"1: {cause}" in summary


def test_a_rephrasing_keeps_the_needed_numbers_and_is_solved(scripted):
    good, misleading = "Al finds eight figs beside his 3. Total?", "Al eats 3 of 8 figs. Total?"
    wordings = [QUESTION.upper(), "Al has 3. Total?", "Al has 3 and 8, so 11.", good, misleading]
    summary, (row,) = scripted([*wordings, "11", "5"], "rephrase", 5)
    assert (row["query"], row["original_question"]) == (good, QUESTION)
    for cause in ("is the original", "loses a number", "adds a number", "misses the answer"):
        assert cause in summary


@pytest.mark.parametrize(
    ("said", "kept"),
    [("The count of figs is 11.", 2), ("The count of figs is 12.", 0), ("Count the figs? 11", 0)],
)
def test_a_model_makes_the_statement_that_no_rule_can(scripted, said, kept):
    _, rows = scripted([said], "sv", 1)
    assert [(said in row["query"], row["generator"]) for row in rows] == [(True, "m")] * kept


def test_an_interrupted_run_repeats_no_call_and_stores_no_key(scripted, tmp_path):
    with pytest.raises(NumeracyError, match="401") as error:
        scripted(["It is 11.", 401], "answer", 2)
    assert KEY not in str(error.value)
    assert not (tmp_path / "o.jsonl").exists()
    assert len(scripted(["11 figs"], "answer", 2)[1]) == 2
    assert len(scripted([], "answer", 2)[1]) == 2
    assert not any(KEY in file.read_text() for file in tmp_path.iterdir())


def reply(**message):
    return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}


def test_a_fault_is_counted_and_kept_and_a_failure_is_asked_again(scripted, capsys):
    aborted = 200, {"choices": [{"message": {"content": "So 11"}, "finish_reason": "abort"}]}
    steps = [aborted, "It is 11.", reply(content=None), reply(refusal="No."), 400, "2"]
    summary, (row,) = scripted(steps, "answer", 4)
    assert row["response"].startswith("It is 11.")
    for fault in ("empty", "refused by the model", "rejected by the server"):
        assert f"1: no reply: {fault}" in summary
    assert len(scripted(["11 figs"], "answer", 4)[1]) == 2
    assert "Reused 3 stored replies" in capsys.readouterr().err


def test_an_earlier_releases_replies_are_reused(scripted, tmp_path):
    scripted(["It is 11."], "answer", 1)
    file = tmp_path / "o.jsonl.replies"
    (key,) = json.loads(file.read_text())
    file.write_text(json.dumps({key: ["11 figs", False]}) + "\n")
    assert scripted([], "answer", 1)[1][0]["response"].startswith("11 figs")


def test_another_writer_behind_the_name_is_refused(scripted):
    first, second = ((200, reply(content="11")[1] | {"model": model}) for model in ("m-1", "m-2"))
    scripted([first], "answer", 1)
    with pytest.raises(NumeracyError, match="named m-1, and now m-2"):
        scripted([second], "answer", 1)


def test_a_newer_model_gets_the_options_that_it_takes_and_may_reply_in_parts(scripted):
    refusals = [
        (400, {"error": {"message": f"Unsupported {what} with this model."}})
        for what in ("parameter: 'max_tokens'", "value: 'temperature'")
    ]
    parts = [
        {"type": "thinking", "text": "12"},
        *({"type": "text", "text": t} for t in ("It is ", "11.")),
    ]
    _, rows = scripted([*refusals, reply(content=parts), "11 figs"], "answer", 2)
    assert rows[0]["response"].startswith("It is 11.\n")
    assert scripted.sent[-1].keys() == {"model", "messages", "seed", "max_completion_tokens"}


@pytest.mark.parametrize(
    "wrapping",
    [
        "Sure! Here is the paraphrase: {}",
        "<think>The total is 11.</think>\n\n{}",
        'Certainly. Here\u2019s a reworded version:\n\n"{}"\n\nLet me know if you want another!',
        "**Paraphrase:** {}",
    ],
)
def test_a_writers_thinking_and_chat_stay_out_of_the_data(scripted, wrapping):
    good = "Al finds eight figs beside his 3. Total?"
    _, (row,) = scripted([wrapping.format(good), "<think>12?</think>It is 11."], "rephrase", 1)
    assert (row["query"], row["response"]) == (good, "It is 11.\nThe answer is: 11")


def test_a_wrong_marked_answer_is_not_saved_by_a_later_number(scripted):
    summary, rows = scripted([r"It is \boxed{12}, and not 11."], "answer", 1)
    assert (rows, "misses the answer" in summary) == ([], True)


@pytest.mark.parametrize("model", [SMOL, "google/flan-t5-small"])
def test_a_local_model_samples_by_its_seed(checkpoint, model):
    writer = LocalWriter(checkpoint(model).name)
    first, again, other = (
        Replies(writer, seed, 6, None).to("Write a long poem.", 4) for seed in (0, 0, 1)
    )
    assert first == again != other
    assert len({reply.text for reply in first}) > 1
    assert any(reply.cut_off for reply in first)


@pytest.mark.parametrize("model", ["distilbert/distilgpt2", "google/flan-t5-small"])
def test_a_reply_is_the_same_in_any_batch(checkpoint, model):
    sampler = Sampler(checkpoint(model), 0.7)
    asks = [("Write a long poem.", 1), ("Name two red fruits, and then a green one.", 2)]
    asks += [("Write a long poem.", 3), ("Hi.", 4), ("word " * 1100 * ("gpt2" in model) + "A", 5)]
    together = sampler.sample(asks, 6)
    assert together == [reply for ask in asks for reply in sampler.sample([ask], 6)]
    assert (together[-1] == ("", True)) == ("gpt2" in model)


def test_tokens_are_drawn_as_often_as_they_are_likely():
    logits = torch.tensor([0.2, 0.0, 0.5, 0.3]).log().expand(100, 4)
    tokens = drawn(logits, [(i + 0.5) / 100 for i in range(100)])
    assert tokens.bincount().tolist() == [20, 0, 50, 30]


def test_the_replies_for_many_problems_are_asked_for_together():
    calls = []

    class Echo:
        name = revision = "echo"
        may_differ = False

        def write(self, asks, max_tokens):
            calls.append(len(asks))
            rewordings = (prompt.rpartition("Text: ")[2].split("\n")[0] for prompt, _ in asks)
            texts = (f"Well, {text}" if len(calls) == 1 else "9" for text in rewordings)
            yield {i: Reply(text, False) for i, text in enumerate(texts)}

    problems = [Problem("", n, f"Add {n} and {9 - n}.", parse(f"{n}+{9 - n}")) for n in (2, 3, 4)]
    bootstrapper = Bootstrapper(["rephrase"], Generation(Replies(Echo(), 0, 9, None), 2))
    rows = list(bootstrapper.rows(list(map(Original.of, problems))))
    assert calls == [6, 3]
    assert [row["query"] for row in rows] == [f"Well, {each.question}" for each in problems]
    assert bootstrapper.counts["rephrase"] == {"": 3, "a duplicate": 3}
