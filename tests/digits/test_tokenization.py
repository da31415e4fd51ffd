import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from numeracy.digits.tokenization import CLOSE, OPEN, Digits
from numeracy.training.learner import pretrained
from numeracy.training.recipe import Recipe


@pytest.fixture(scope="module", params=["google/flan-t5-small", "facebook/bart-base"])
def learner(request, checkpoint):
    return pretrained(Recipe(request.param), checkpoint(request.param), {})


@pytest.fixture(scope="module")
def digits(learner):
    return Digits(learner.tokenizer)


def spelt(learner, tokens):
    special = {learner.tokenizer.bos_token, learner.tokenizer.eos_token}
    return [t for t in learner.tokenizer.convert_ids_to_tokens(tokens) if t not in special]


def test_a_number_is_its_markers_and_its_digits(learner, digits):
    assert spelt(learner, digits.encode("407")) == [OPEN, "4", "0", "7", CLOSE]
    assert spelt(learner, digits.encode("1,200.5")) == [OPEN, *"1,200.5", CLOSE]


def test_text_with_no_number_is_tokenised_as_ever(learner, digits):
    text = "How many apples, pears and figs are left?"
    assert digits.encode(text) == learner.tokenizer(text)["input_ids"]


@pytest.mark.parametrize("text", ["12 34", "Pay £305", "It is .5, or 3rd.", "Type [F] or [/F] 7"])
def test_a_round_trip_loses_nothing(digits, text):
    assert digits.decode(digits.encode(text)) == text


@given(st.lists(st.text("0123456789.,-$%ab", min_size=1, max_size=6), max_size=5).map(" ".join))
def test_no_round_trip_loses_anything(digits, text):
    assert digits.decode(digits.encode(text)) == text


def test_numbers_written_back_to_back_stay_apart(learner, digits):
    tokens = learner.tokenizer.convert_tokens_to_ids([OPEN, "1", "2", CLOSE, OPEN, "3", CLOSE])
    assert digits.decode(tokens) == "12 3"


def test_the_markers_neither_shrink_nor_tie_a_model_and_survive_saving(learner, tmp_path):
    model = learner.model
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path)
    is_t5 = model.config.model_type == "t5"
    for each in (model, loaded):
        inputs, outputs = each.get_input_embeddings().weight, each.get_output_embeddings().weight
        assert len(inputs) == len(outputs) == (32128 if is_t5 else 50267)
        assert torch.equal(inputs, outputs) is not is_t5
        assert not each.generation_config.no_repeat_ngram_size
    batch = {"input_ids": torch.tensor([[5, 6, 7]]), "labels": torch.tensor([[8, 9]])}
    assert torch.allclose(model(**batch).logits, loaded(**batch).logits, atol=1e-4)
