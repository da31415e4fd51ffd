"""The testbed's fast forward pass against transformers' own, on a shipped trunk."""

from random import Random

import pytest
import torch
from transformers import T5ForConditionalGeneration as T5

from numeracy.digits.methods import METHODS
from numeracy.digits.tokenization import IGNORED
from numeracy.testbed.examples import BUILTIN, branch_data
from numeracy.testbed.network import END, PAD, WRITTEN
from numeracy.testbed.training import ANSWER_TOKENS
from numeracy.testbed.trunks import open_trunk


@pytest.fixture(scope="module")
def examples():
    """Half of them are backward questions or worked answers, so their lengths vary."""
    data = branch_data(BUILTIN, 1, "dev", 600, None, ("answer", "fobar"))
    return Random(0).sample(data.examples, 64)


def trunk_with(method):
    miniature = open_trunk(1, [], METHODS[method])
    for name, weight in miniature.model.named_parameters():
        if "number_embedding" in name:  # which start at zero, and would then test nothing
            torch.nn.init.normal_(weight, std=0.1)
    return miniature


@pytest.mark.parametrize("method", ["digits", "agg", "places"])
def test_logits_and_gradients_are_those_of_transformers(examples, method):
    miniature = trunk_with(method)
    model, (batch,) = miniature.model.eval(), miniature.batches(examples, [0], miniature.has_slot)
    kept = batch["labels"] != IGNORED
    ours = model(**batch)
    theirs = T5.forward(model, **batch, attention_mask=batch["input_ids"] != PAD).logits
    assert torch.allclose(ours.logits[kept], theirs[kept][:, :WRITTEN], atol=1e-4)
    loss = torch.nn.functional.cross_entropy(theirs[kept][:, :WRITTEN], batch["labels"][kept])
    weights = list(model.parameters())
    pairs = zip(*(torch.autograd.grad(each, weights) for each in (ours.loss, loss)), strict=True)
    assert all((a - b).norm() <= 1e-3 * b.norm() for a, b in pairs)


@pytest.mark.parametrize("method", ["agg", "places"])
def test_greedy_decoding_takes_the_likeliest_token_whatever_the_batch(examples, method):
    miniature = trunk_with(method)
    model, (batch,) = miniature.model.eval(), miniature.batches(examples, [0], miniature.has_slot)
    answers = model.greedy(batch["input_ids"], ANSWER_TOKENS)
    assert len(set(map(len, answers))) > 3
    for question, answer in zip(batch["input_ids"], answers, strict=True):
        alone = model(input_ids=question[question != PAD][None], labels=torch.tensor([answer]))
        assert alone.logits[0].argmax(-1).tolist() == answer
        assert answer.index(END) == len(answer) - 1
    assert model.greedy(batch["input_ids"], 2) == [answer[:2] for answer in answers]
