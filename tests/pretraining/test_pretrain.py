import json
import math

import pytest
import torch

import numeracy
from numeracy.digits.contrast import Contrast
from numeracy.digits.tokenization import OPEN, codec_for
from numeracy.experiments.pretraining import Pipeline
from numeracy.models.checkpoint import locate
from numeracy.models.embeddings import retrieve
from numeracy.models.loading import load_tokenizer
from numeracy.pretraining.command import inp, pretrain
from numeracy.pretraining.inputs import FILL_IN, MARKERS, TaskData, prompt
from numeracy.pretraining.masking import MASK
from numeracy.runs.store import Store
from numeracy.training.learner import pretrained
from numeracy.training.recipe import Recipe
from numeracy.training.stream import collate

TEXTS = ["<R> <C> Pay $1234 or 7.50 now <C> 88", "Then 1,234 came, and [MASK] left.", "None."]


@pytest.fixture(scope="module", params=["google/flan-t5-small", "facebook/bart-base"])
def tiny(request, shrunk):
    return shrunk(request.param)


def test_the_loss_is_half_of_each_by_a_plain_calculation(tiny):
    model, tokenizer, *_ = pretrained(Recipe(tiny), locate(tiny), MARKERS)
    codec = codec_for(tokenizer, model.config.numeracy)
    batch = collate([(codec.encode(t), codec.encode("5")) for t in TEXTS], codec)

    def vector(ids, written):
        """The mean state of the shortest run of tokens that holds the number."""
        states = model.get_encoder()(torch.tensor([ids])).last_hidden_state[0]
        spans = [(a, a + n) for n in range(1, 7) for a in range(len(ids))]
        a, b = next(
            s for s in spans if written in tokenizer.decode(ids[slice(*s)]).replace(" ", "")
        )
        return states[a:b].mean(0)

    numbers = [(0, "1234", 1234), (0, "7.50", 7.5), (0, "88", 88), (1, "1,234", 1234)]
    digits = [vector(codec.encode(TEXTS[row]), written) for row, written, _ in numbers]
    subwords = [vector(tokenizer(TEXTS[row]).input_ids, written) for row, written, _ in numbers]
    losses = []
    for i, (*_, value) in enumerate(numbers):
        rivals = [j for j, other in enumerate(numbers) if j == i or other[2] != value]
        odds = {
            j: math.exp(20 * torch.cosine_similarity(digits[i], subwords[j], 0).item())
            for j in rivals
        }
        losses.append(-math.log(odds[i] / sum(odds.values())))
    expected = (sum(losses) / len(losses) + model(**batch).loss.item()) / 2
    assert Contrast(codec, 0.5).loss(model, batch).item() == pytest.approx(expected, rel=1e-4)

    no_number = {name: tensor[2:] for name, tensor in batch.items()}
    assert Contrast(codec, 1).loss(model, no_number).item() == 0


def test_only_the_context_is_cut(tiny):
    question, context = f"Were there {MASK} or 1234 of them?", "<R> <C> 12 apples " * 40
    assert prompt(tiny, "Ask:", question, context, 2000) == (
        f"Ask: Were there [MASK] or 1234 of them? Context: {context.strip()}",
        False,
    )
    short, none = (prompt(tiny, "Ask:", question, context, tokens) for tokens in (60, 3))
    assert short.is_cut and none == ("Ask: Were there [MASK] or 1234 of them? Context:", True)
    assert short.text.startswith(f"{none.text} <R> <C> 12 apples")
    model, tokenizer, *_ = pretrained(Recipe(tiny), locate(tiny), MARKERS)
    tokens = codec_for(tokenizer, model.config.numeracy).encode(short.text)
    assert 54 <= len(tokens) <= 60
    assert tokenizer.unk_token_id not in tokens


def test_a_users_table_trains_a_model_and_the_contrastive_loss_raises_retrieval(tiny, tmp_path):
    (tmp_path / "table").write_text("Town,People\n" + "".join(f"T,{n}\n" for n in range(11, 20)))
    (tmp_path / "text").write_text(" ".join(f"One town has {n} people." for n in range(11, 20)))
    assert "Wrote 9 examples" in inp(
        "table", *(tmp_path / n for n in ("table", "text", "rows")), None
    )
    row = json.loads((tmp_path / "rows").read_text().splitlines()[0])
    text, found = prompt(tiny, FILL_IN, row["text"], row["context"], 512).text, {}
    for name, rate in {"before": 1e-9, "after": 0.01}.items():
        recipe = {"epochs": 1 + 39 * (name == "after"), "learning_rate": rate, "batch_size": 8}
        said = pretrain(tiny, tmp_path / "rows", tmp_path / name, "contrastive", 512, **recipe)
        assert said.startswith("0 of 9 contexts were cut.")
        (batch,) = retrieve(locate(str(tmp_path / name)), [text], 16)
        found[name] = batch[text]
    assert found["after"]["numbers"] == 9
    assert found["after"]["retrieved"] >= found["before"]["retrieved"] + 3


@pytest.mark.parametrize("tiny", ["facebook/bart-base"], indirect=True)
def test_descriptions_and_drop_reach_their_figures(tiny, data, tmp_path, monkeypatch):
    """The smoke book takes a T5 this way."""
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    recipe = Recipe(tiny, 4, epochs=1, batch_size=4, keep="loss")
    drop, scigen = (Pipeline(recipe, TaskData(task, 2, 64, 3), 4) for task in ("drop", "scigen"))
    control = scigen.out_of_domain("words", drop.data)
    for spec in (drop.on_task("none"), scigen.on_task("both"), control):
        Store(tmp_path).ensure(spec, "smoke")
    rows = numeracy.predictions("pretraining", store=tmp_path)
    assert set(numeracy.accuracy(rows, measure="baseline")["problems"]) == {
        "drop",
        "scigen",
        "drop-masked",
    }
    found = set(numeracy.results(tmp_path)[["test_set", "metric"]].itertuples(index=False))
    assert {
        ("drop: test", "f1"),
        ("scigen: CL", "bleu"),
        ("drop: INP, after scigen", "em"),
    } <= found


def test_out_of_domain_even_a_model_that_would_write_a_word_opens_a_number(
    flan, data, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path / "cache"))
    pipeline = Pipeline(Recipe(flan, 4, batch_size=4), TaskData("infotabs", 2, 64, 6), 4)
    specs = (pipeline.on_masks("none"), pipeline.out_of_domain("none", pipeline.data))
    free, opened = (Store(tmp_path).ensure(spec, "smoke") for spec in specs)
    starts = [run.manifest["provenance"][0]["decoding"]["start"] for run in (free, opened)]
    tokenizer = load_tokenizer(specs[1].checkpoint())
    assert starts[1] == [*starts[0], tokenizer.convert_tokens_to_ids(OPEN)]
    assert [row["output"] for row in free.rows()] != [row["output"] for row in opened.rows()]


def test_the_control_has_the_same_sentences_with_most_masks_on_words(flan, data):
    asked = TaskData("infotabs", 3, 128, None).asked
    numbers, words = (asked(flan, ["dev"], masked, None) for masked in (True, "words"))

    def filled(items):
        texts = (each.example for each in items)
        return {e.question.partition("Context:")[0].replace("[MASK]", e.answer) for e in texts}

    assert filled(numbers) == filled(words)
    on_words = [each for each in words if each.reason == "word"]
    assert 0.6 < len(on_words) / len(words) < 0.9
    assert all(each.example.answer.lower() in str(each.context).lower() for each in on_words)


def test_a_full_sets_examples_are_made_once_and_are_those_of_each_seed(
    flan, data, tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMERACY_CACHE", str(tmp_path))
    full = TaskData("scigen", None, 64, None, full=True)
    wanted = [[it.example for it in full.asked(flan, ["train"], True, 64, seed)] for seed in (1, 2)]
    assert full.texts(Recipe(flan, 64, seed=1), True).examples == wanted[0] != wanted[1]
    monkeypatch.setattr(TaskData, "_items", lambda *_: iter(()))
    assert full.texts(Recipe(flan, 64, seed=2), True).examples == wanted[1]
