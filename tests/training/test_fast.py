"""The fast recipe. The shrunk models have random weights, so they test its plumbing alone."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest
import torch
import transformers
from safetensors.torch import load_file

import numeracy
from numeracy import NumeracyError
from numeracy.digits.sending import with_whole_mask
from numeracy.digits.tokenization import IGNORED
from numeracy.numbers.equations import solve
from numeracy.training import fast
from numeracy.training.corpus import Corpus
from numeracy.training.job import prepare
from numeracy.training.loop import _Watch, arguments_for
from numeracy.training.packing import skip_padding
from numeracy.training.recipe import fast_recipe
from numeracy.training.stream import Stream, collate, encoded

QUICK = {"recipe": "fast", "examples": 40, "batch_size": 4, "learning_rate": 0.05}


@pytest.fixture(scope="module")
def t5(shrunk, flan):
    return shrunk(flan, 500)


def weights(done):
    return load_file(done.folder / "model.safetensors")


def test_a_bare_sum_has_its_answer_and_comes_before_the_stories():
    recipe = replace(fast_recipe("m"), examples=1600)
    _, examples = Corpus.open(recipe, "builtin", False).training()
    bare = {i for i, e in enumerate(examples) if not any(map(str.isalpha, e.question))}
    assert all(solve(examples[i].question) == Fraction(examples[i].answer) for i in bare)
    assert 0.8 < len(bare) / recipe.warm_up_examples < 0.95
    stream = Stream([([0], [i]) for i in range(1600)], recipe, None)
    assert bare < {stream[place][1][0] for place in range(recipe.warm_up_examples)}


def test_simplifying_flan_keeps_its_logits_and_ends_its_dropout(flan):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(flan)
    batch = {"input_ids": torch.tensor([[363, 19, 305, 1]]), "labels": torch.tensor([[305, 1]])}
    with torch.no_grad():
        before = model(**batch).logits
        fast.simplify(model)
        assert torch.allclose(model.train()(**batch).logits, before, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "method"),
    [("t5", "agg"), ("t5", "places"), ("facebook/bart-base", "aux"), ("llama", "ntl")],
)
def test_the_saved_model_is_whole_and_only_its_answers_tokens_have_moved(
    t5, shrunk, checkpoint, tmp_path, name, method
):
    names = {"llama": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    model = t5 if name == "t5" else shrunk(names.get(name, name))
    options = QUICK | {"examples": 12, "method": method}
    done = numeracy.train(model, tmp_path, "builtin", **options)
    recipe = replace(fast_recipe(model), examples=32, method=method)
    start = prepare(Corpus.open(recipe, "builtin", False), checkpoint(model))[0]
    auto = (
        transformers.AutoModelForCausalLM if name in names else transformers.AutoModelForSeq2SeqLM
    )
    saved = auto.from_pretrained(done.folder)
    for table in ("get_input_embeddings", "get_output_embeddings"):
        old, new = (getattr(each, table)().weight for each in (start.model, saved))
        moved = start.tokenizer.convert_ids_to_tokens((old != new).any(1).nonzero()[:, 0])
        assert {"[F]", "1", "2"} <= set(moved) and len(moved) < 25


@pytest.mark.parametrize(
    ("name", "method"), [("t5", "agg"), ("t5", "places"), ("facebook/bart-base", "aux")]
)
def test_skipping_padding_changes_no_logit_gradient_or_answer(t5, shrunk, checkpoint, name, method):
    recipe = replace(fast_recipe(t5 if name == "t5" else shrunk(name)), examples=64, method=method)
    learner, _, examples = prepare(Corpus.open(recipe, "builtin", False), checkpoint(recipe.model))
    codec = learner.codec
    model, batch = learner.model, collate(encoded(examples[::8], codec), codec)
    is_label, tokens_read = batch["labels"] != IGNORED, []
    assert not is_label.all() and not batch["attention_mask"].all()
    fast.simplify(model)
    *_, last = (m for m in model.get_encoder().modules() if isinstance(m, torch.nn.Linear))
    last.register_forward_hook(lambda _, __, out: tokens_read.append(out[..., 0].numel()))

    def computed():
        output = model.train()(**with_whole_mask(model, batch))
        gradients = torch.autograd.grad(output.loss, list(model.parameters()))
        answers = model.eval().generate(
            batch["input_ids"][1:],
            attention_mask=batch["attention_mask"][1:],
            max_length=4,
            num_beams=1,
        )
        return output.logits[is_label], torch.cat([g.flatten() for g in gradients]), answers.float()

    before = computed()
    skip_padding(model)
    assert all((a - b).norm() <= 1e-4 * a.norm() for a, b in zip(before, computed(), strict=True))
    assert tokens_read[2] == batch["attention_mask"].sum() < tokens_read[0]


@pytest.mark.parametrize(("steady", "falls_after"), [(0, 30), (0.7, 700), (1, 999)])
def test_the_rate_holds_for_the_steady_share_of_the_steps(tmp_path, steady, falls_after):
    given = arguments_for(replace(fast_recipe("m"), steady=steady), tmp_path)
    (share,) = transformers.get_scheduler(
        given.lr_scheduler_type,
        torch.optim.SGD([torch.zeros(1)], lr=1),
        given.warmup_steps,
        given.max_steps,
        given.lr_scheduler_kwargs,
    ).lr_lambdas
    assert [step for step in range(1000) if share(step) == 1] == list(range(30, falls_after + 1))


def test_damping_evens_out_a_gradients_strong_directions_and_leaves_the_others():
    random = torch.Generator().manual_seed(0)
    axes, _ = torch.linalg.qr(torch.randn(256, 256, generator=random))
    spreads, state = torch.tensor([50.0, 20, 10, *[1] * 253]), {}
    for _ in range(20):
        gradient = torch.randn(512, 256, generator=random) * spreads @ axes
        fast.damp(gradient, state, updates=True)
    assert (gradient @ axes.T).std(0).tolist() == pytest.approx([1] * 256, abs=0.25)

    fast.damp(nothing := torch.zeros(8, 8), {}, updates=True)
    assert not nothing.any()


@pytest.fixture
def deterministic():
    """Otherwise a GPU adds up some gradients in whatever order its threads finish."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_a_stopped_run_resumes_to_the_same_weights(t5, tmp_path, monkeypatch, deterministic):
    """The uninterrupted run is checked on development data at every step, to show that it learns.

    The stopped run is checked only at its end, so it resumes from a save that the timer made.
    """
    with monkeypatch.context() as patch:
        patch.setattr("numeracy.training.recipe._FAST_STEPS_BETWEEN_CHECKS", 1)
        whole = numeracy.train(t5, tmp_path / "whole", "builtin", **QUICK)
    curve = json.loads((whole.folder / "training.json").read_text())["curve"]
    first, *_, last = (row["dev_loss"] for row in curve if "dev_loss" in row)
    assert last < first

    def stop(self, args, state, control, **_):
        if state.global_step == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("numeracy.training.loop._SECONDS_BETWEEN_SAVES", -1)
        patch.setattr(_Watch, "on_save", stop)
        numeracy.train(t5, tmp_path / "cut", "builtin", **QUICK)

    resumed_steps = []

    def note_step(self, args, state, control, **_):
        resumed_steps.append(state.global_step)

    monkeypatch.setattr(_Watch, "on_step_begin", note_step)
    resumed = weights(numeracy.train(t5, tmp_path / "cut", "builtin", **QUICK))
    assert resumed_steps == [5, 6, 7, 8, 9]
    assert all(torch.equal(resumed[name], tensor) for name, tensor in weights(whole).items())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("miniature", {"recipe": "fast"}, "for pretrained models"),
        ("m", {"recipe": "fast", "lora": True}, "takes no adapter"),
        ("m", {"recipe": "fats"}, "Did you mean 'fast'"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(tmp_path, model, options, message):
    with pytest.raises(NumeracyError, match=message):
        numeracy.train(model, tmp_path, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it is said only on a CPU")
def test_the_talks_recipe_first_says_how_long_it_will_take(flan, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("numeracy.training.sizing.product_rate", lambda _: 100e9)
    monkeypatch.setattr("numeracy.training.train.train_on", lambda *_: None)
    numeracy.train(flan, tmp_path, "builtin")
    # Six million examples, of 8.2 GFLOP each, at 50 GFLOP/s.
    assert all(map(capsys.readouterr().err.count, ("estimated 11 days", "--recipe fast")))
    numeracy.train(flan, tmp_path, "builtin", recipe="fast")
    assert not capsys.readouterr().err
