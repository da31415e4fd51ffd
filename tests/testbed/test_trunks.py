"""A shipped trunk answers and learns as it did in the recorded runs."""

import pytest
import torch

from numeracy.data.fermat import read_view
from numeracy.digits.methods import METHODS, Method, places
from numeracy.digits.tokenization import codec_for
from numeracy.models.loading import Decoding
from numeracy.models.torch_engine import TorchEngine
from numeracy.runs.store import Store
from numeracy.testbed.examples import BUILTIN, branch_data
from numeracy.testbed.trunks import falling, open_trunk
from numeracy.training.stream import collate


@pytest.fixture(scope="module")
def examples():
    """Half of them are backward questions or worked answers, so their lengths vary."""
    return branch_data(BUILTIN, 1, "test", 192, None, ("answer", "fobar")).examples


def test_a_trunk_gives_its_recorded_answers(root, data):
    run = Store(root / "results").find(experiment="testbed", method="trunk", seed=1)
    (recorded,) = (row["output"] for row in run.rows() if row.get("view") == "Original")
    questions = [item.question for item in read_view("Original")]
    outputs = open_trunk(1, [], METHODS["digits"]).answer(questions)
    same = sum(ours.text == theirs for ours, theirs in zip(outputs, recorded, strict=True))
    assert same >= len(questions) - 2  # rounding may break a tie the other way


@pytest.mark.parametrize(
    ("method", "losses"),
    [
        ("digits", [0.9314, 0.9943, 0.9556, 0.8909, 1.0219, 1.1469]),
        ("agg", [0.9108, 0.9934, 0.9651, 0.9495, 1.0233, 1.1376]),
    ],
)
def test_a_branch_takes_the_steps_that_the_stored_ones_took(examples, method, losses, monkeypatch):
    """The losses are those of 6a72b91. While they hold, a new arm pairs with a stored baseline."""
    monkeypatch.setenv("NUMERACY_PRECISION", "bfloat16")  # which a branch must not heed
    curve = open_trunk(1, [], METHODS[method]).train(examples, [1, 0, 1], falling(6))
    assert [point["loss"] for point in curve] == pytest.approx(losses, abs=2e-4)


def test_a_method_that_marks_the_answers_digits_is_decoded_as_it_is_trained(examples):
    miniature = open_trunk(1, [], Method("marked", embedding=places("power", in_answers=True)))
    model = miniature.model
    codec = codec_for(miniature.codec.tokenizer, model.config.numeracy)
    for weight in model.number_embedding.answer.parameters():  # which start at zero
        torch.nn.init.normal_(weight)
    prompts = [codec.encode(example.question) for example in examples[::16]]
    answers = TorchEngine(model).generate(prompts, Decoding(True, (0,), (1,), 12, 0))
    batch = collate(list(zip(prompts, answers, strict=True)), codec)
    is_label = batch["labels"] >= 0
    assert torch.equal(model(**batch).logits.argmax(-1)[is_label], batch["labels"][is_label])
