"""Evaluating at an endpoint. Every server here is one that the test itself starts on loopback."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import numeracy
from numeracy import NumeracyError
from numeracy.fermat.sets import items_of, open_set
from numeracy.files import Journal
from numeracy.models import endpoint
from numeracy.models.replies import PROBES
from numeracy.runs.store import Run, Store

KEY, OPENAI_KEY = "a-made-up-key", "another-made-up-key"
GOLDS = {item.question: item.gold for item in items_of(open_set("builtin"), {"Original": 18})}
ODD_ONE = list(GOLDS)[7]


def completion(content, ending="stop", model="m-1", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": ending}
    return 200, {"model": model, "choices": [choice]}


def refusal(message, status=400, **error):
    return status, {"error": {"message": message, **error}}


def question(body):
    return body["messages"][-1]["content"].removeprefix("Q: ")


def right(body, **options):
    return completion(GOLDS.get(question(body), "2"), **options)


def but_for_one(response):
    return lambda body: response if question(body) == ODD_ONE else right(body)


def rows(result):
    return Run.open(result.folder).rows()


@pytest.fixture
def serve(monkeypatch):
    """Starts a server that replies by its `rule`, and keeps what it was `asked` and the `keys`."""

    def start():
        state = SimpleNamespace(rule=right, asked=[], keys=set(), busy=0, busiest=0, location="")
        lock = threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                with lock:
                    state.asked.append(body)
                    state.keys.add(self.headers["Authorization"])
                    state.busy += 1
                    state.busiest = max(state.busiest, state.busy)
                status, reply = state.rule(body)
                with lock:
                    state.busy -= 1
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.send_header("Location", state.location)
                    self.end_headers()
                    self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        running = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        running.socket.listen(64)
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(running.shutdown)
        state.url = f"http://127.0.0.1:{running.server_port}/v1"
        return state

    monkeypatch.setenv("NUMERACY_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0)
    with ExitStack() as stack:
        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def evaluate(server, tmp_path):
    def call(problems="builtin", **options):
        server.asked.clear()
        usual = {"views": "Original", "limit": 18, "out": tmp_path, "base_url": server.url}
        return numeracy.evaluate("m", problems, **usual | options)

    return call


def test_requests_run_together_up_to_the_bound(evaluate, server):
    meeting = threading.Barrier(3, timeout=60)

    def rule(body):
        meeting.wait()
        return right(body)

    server.rule = rule
    assert evaluate(concurrency=3).accuracy() == 100
    assert server.busiest == 3


def test_each_part_of_the_prompting_is_sent_and_names_the_run(evaluate, server):
    ways = [
        {},
        {"prompt": "Q: {question}"},
        {"system": "Be brief."},
        {"system": "Be."},
        {"shots": 2},
    ]
    assert len({evaluate(limit=1, **way).folder for way in ways}) == 5
    result = evaluate(limit=1, **ways[1] | ways[2] | ways[4])
    assert "endpoint+prompt-own+system+shots-2+tokens-512" in str(result)
    system, *turns = server.asked[-1]["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert [turn["role"][0] for turn in turns] == list("uauau")
    assert all(turn["content"].startswith("Q: ") for turn in turns[::2])


@pytest.mark.parametrize(
    "failure",
    [
        *(completion("It is 1", ending) for ending in ("error", "abort", "novel", None)),
        (200, {"choices": []}),
        (200, {"choices": [{}]}),
        (200, "<html>"),
        (200, completion("1")[1] | {"error": {"message": "The provider failed."}}),
        *(refusal(f"Not for {KEY}.", status) for status in (200, 429, 503)),
    ],
)
def test_a_failure_is_tried_again_and_then_left_to_the_next_run(
    evaluate, server, tmp_path, failure, capsys
):
    server.rule = but_for_one(failure)
    with pytest.raises(NumeracyError, match="The endpoint failed") as error:
        evaluate()
    tries = Counter(map(question, server.asked))
    assert (tries.pop(ODD_ONE), set(tries.values())) == (endpoint.TRIES, {1})
    assert not Store(tmp_path).runs()
    server.rule = right
    assert evaluate().accuracy() == 100
    assert len(server.asked) == PROBES + len(GOLDS) - len(tries)
    assert KEY not in f"{error.value}{capsys.readouterr()}"
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    ("response", "fault", "is_cut_off"),
    [
        (completion(None), "empty", False),
        (completion(None, refusal="No."), "refused by the model", False),
        (completion("It is 1", "content_filter"), "filtered", False),
        (refusal("Refused.", code="content_filter"), "filtered", False),
        (completion(7), "not text", False),
        (completion("1 " * 60_000), "over 100,000 characters", False),
        (completion(None, "length"), None, True),
        (completion("<think>" + "1 " * 60_000, "length"), None, True),
        (refusal("Could not finish: max_tokens or model output limit was reached."), None, True),
    ],
)
def test_a_fault_is_one_wrong_item_and_is_paid_for_once(
    evaluate, server, response, fault, is_cut_off
):
    server.rule = but_for_one(response)
    (wrong,) = (row for row in rows(evaluate()) if not row["correct_strict"])
    assert (wrong["output"], wrong.get("fault"), wrong["truncated"]) == ("", fault, is_cut_off)
    evaluate(limit=19)
    assert len(server.asked) == PROBES + 1


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        ("The request exceeds the available context size.", "too long for the model's context"),
        ("No questions on temperature, please.", "rejected by the server"),
    ],
)
def test_a_prompt_that_alone_is_rejected_is_a_fault_until_it_is_taken(
    evaluate, server, said, fault
):
    server.rule = but_for_one(refusal(said))
    first = evaluate(concurrency=1)
    assert [row["fault"] for row in rows(first) if not row["correct_strict"]] == [fault]
    assert not any("sampled" in row for row in rows(first))
    server.rule = right
    assert (evaluate().accuracy(), len(server.asked)) == (100, PROBES + 1)


def test_a_server_that_starts_to_reject_everything_gives_no_run(evaluate, server, tmp_path):
    server.rule = lambda body: right(body) if len(server.asked) < 5 else refusal("No credit.")
    with pytest.raises(NumeracyError, match="No credit"):
        evaluate(concurrency=1)
    assert not Store(tmp_path).runs()


@pytest.mark.parametrize("words", ["`{}` is deprecated", "Unsupported: {}", "{} must be 1"])
def test_an_option_that_a_rejection_names_is_left_out(evaluate, server, words):
    def rule(body):
        named = {"temperature", "max_tokens"} & body.keys()
        return refusal(words.format(max(named)).capitalize()) if named else right(body)

    server.rule = rule
    result = evaluate(concurrency=1, max_tokens=32_768)
    assert (result.accuracy(), len(server.asked)) == (100, len(GOLDS) + 2)
    assert server.asked[-1]["max_completion_tokens"] == 32_768
    assert all(row["sampled"] for row in rows(result))


def test_a_rejection_that_repeats_the_request_does_not_cost_the_temperature(evaluate, server):
    server.rule = lambda body: refusal(json.dumps(body)) if "max_tokens" in body else right(body)
    assert not any("sampled" in row for row in rows(evaluate()))


def test_an_answer_after_very_long_thinking_is_scored(evaluate, server):
    server.rule = but_for_one(completion(f"<think>{'1 ' * 60_000}</think>{GOLDS[ODD_ONE]}"))
    assert evaluate().accuracy() == 100


@pytest.fixture
def hanging(server):
    """The server answers four requests, and then no more. The event tells when it hangs."""
    hangs, release = threading.Event(), threading.Event()

    def rule(body):
        if len(server.asked) > 4:
            hangs.set()
            release.wait()
        return right(body)

    server.rule = rule
    yield hangs
    release.set()


def test_a_server_that_hangs_is_given_up_with_a_notice(
    evaluate, server, hanging, monkeypatch, capsys
):
    monkeypatch.setattr(endpoint, "NOTICE_AFTER", 0.1)
    monkeypatch.setattr(endpoint, "TIMEOUT", 3)
    with pytest.raises(NumeracyError, match="no reply in 3 seconds"):
        evaluate(concurrency=1, max_tokens=8)
    assert "slow to reply" in capsys.readouterr().err
    assert len(server.asked) == 5


def test_one_interrupt_ends_the_command_and_keeps_its_replies(evaluate, server, hanging, tmp_path):
    command = [Path(sys.executable).parent / "numeracy", "evaluate", "--model=m", "--limit=18"]
    command += ["--problems=builtin", "--views=Original", "--concurrency=1", f"--out={tmp_path}"]
    with subprocess.Popen(
        [*command, f"--base-url={server.url}"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        try:
            assert hanging.wait(120)
            running.send_signal(signal.SIGINT)
            assert running.wait(120) != 0
        finally:
            running.kill()
    server.rule = right
    assert evaluate().accuracy() == 100
    assert len(server.asked) == len(GOLDS)  # the four that were kept are the probes


def test_only_new_prompts_are_paid_for(evaluate, server, tmp_path):
    file = tmp_path / "problems.csv"
    file.write_text(
        "question,equation\n" + "".join(f"Add {n} and 50.,{n}+50\n" for n in range(2, 20))
    )
    evaluate(file, limit=10)
    evaluate(file)
    assert len(server.asked) == PROBES + 8
    file.write_text(file.read_text().replace("Add 7 and", "Sum 7 and"))
    assert len(rows(evaluate(file))) == 18
    assert list(map(question, server.asked[PROBES:])) == ["Sum 7 and 50."]
    evaluate(file, max_tokens=9)
    assert len(server.asked) == 18


@pytest.mark.parametrize("limit", [10, 18])
@pytest.mark.parametrize(
    "other", [lambda body: right(body, model="m-2"), lambda _: completion("No idea.")]
)
def test_another_model_behind_the_name_is_refused(evaluate, server, tmp_path, other, limit):
    first = evaluate(limit=10)
    assert Run.open(first.folder).manifest["served_model"] == "m-1"
    assert "name the model 'm-1'" in str(first)
    server.rule = other
    with pytest.raises(NumeracyError, match="Another model"):
        evaluate(limit=limit)
    server.rule = right
    assert evaluate().accuracy() == 100


def test_a_model_that_changes_during_a_run_is_not_mixed_in(evaluate, server):
    server.rule = lambda body: right(body, model="m-1" if len(server.asked) < 9 else "m-2")
    with pytest.raises(NumeracyError, match="named m-1, and now m-2"):
        evaluate(concurrency=1)


def test_a_server_whose_replies_vary_is_not_taken_for_another_model(evaluate, server):
    counts = iter(range(1000))
    server.rule = lambda body: completion(f"Try {next(counts)} gives {GOLDS[question(body)]}")
    assert rows(evaluate()) == rows(evaluate())


def test_a_finished_run_opens_while_its_server_is_down_but_gains_nothing(evaluate, server, capsys):
    evaluate(limit=10)
    server.rule = lambda _: refusal("Down.", 503)
    assert evaluate(limit=10).accuracy() == 100
    assert "not known whether its model has changed" in capsys.readouterr().err
    with pytest.raises(NumeracyError, match="Down"):
        evaluate()


@pytest.fixture
def earlier_run(evaluate, tmp_path):
    """A run as release 0.2.0 stored it, in which the server failed on the last item."""
    run = Run.open(evaluate(limit=10).folder)
    shutil.rmtree(tmp_path / "replies")
    del run.manifest["served_model"]
    *good, last = run.rows()
    run.update([*good, last | {"output": "", "correct_strict": False}], finished="2026")
    return run


@pytest.mark.parametrize("limit", [10, 18])
def test_an_earlier_releases_run_is_not_paid_for_again(evaluate, server, earlier_run, limit):
    result = evaluate(limit=limit)
    assert (result.accuracy(), len(server.asked)) == (100, PROBES + limit - 9)
    assert (result.folder == earlier_run.folder) == (limit == 10)


def test_an_earlier_releases_unfinished_run_resumes(evaluate, server, earlier_run):
    stored = {
        f"Original/{row['index']}": {"output": row["output"], "truncated": False}
        for row in earlier_run.rows()
    }
    (earlier_run.folder / "run.json").unlink()
    journal = Journal(earlier_run.folder / "journal.jsonl")
    journal.append({"sitting": earlier_run.manifest["provenance"][0]})
    journal.append({"outputs": stored, "seconds": 1})
    assert (evaluate(limit=10).accuracy(), len(server.asked)) == (100, PROBES + 1)


def test_an_earlier_releases_run_of_another_model_is_left_alone(evaluate, server, earlier_run):
    before, server.rule = earlier_run.rows(), lambda _: completion("No idea.")
    assert evaluate().accuracy() == 0
    with pytest.raises(NumeracyError, match="Another model"):
        evaluate(limit=10)
    assert earlier_run.rows() == before


def test_a_server_gets_only_its_own_key(evaluate, server, serve, monkeypatch):
    openai = serve()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{openai.url}/")
    evaluate(limit=1)
    evaluate(limit=1, base_url=openai.url)
    monkeypatch.delenv("NUMERACY_API_KEY")
    evaluate(limit=1)
    assert (server.keys, openai.keys) == ({f"Bearer {KEY}", None}, {f"Bearer {OPENAI_KEY}"})


def test_no_redirect_is_followed(evaluate, server, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    elsewhere = serve()
    server.rule, server.location = lambda _: (307, {}), f"{elsewhere.url}/chat/completions"
    with pytest.raises(NumeracyError, match=f"redirects to {elsewhere.url}"):
        evaluate()
    assert not elsewhere.asked


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("HTTPS://EU.API.OPENAI.COM:443/v1/", True),
        ("https://gateway.example/openai/", True),
        ("https://gateway.example/other", False),
        ("http://gateway.example/openai", False),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://example/api.openai.com", False),
    ],
)
def test_openais_key_is_chosen_by_the_whole_address(url, is_openai):
    """Only the choice is tested: nothing is sent."""
    variables = {"OPENAI_API_KEY": "a", "OPENAI_ORG_ID": "o", "NUMERACY_API_KEY": "b"}
    variables["OPENAI_BASE_URL"] = "https://gateway.example/openai"
    _, headers = endpoint.credentials(url, variables)
    assert set(headers.values()) == ({"Bearer a", "o"} if is_openai else {"Bearer b"})
