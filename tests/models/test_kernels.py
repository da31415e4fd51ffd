import pytest
import torch
import transformers

from numeracy.models.checkpoint import locate
from numeracy.models.kernels import fuse_gelu, multiply_with_onednn
from numeracy.models.loading import load_weights


def test_a_loaded_model_takes_no_kernels_from_the_hub(shrunk):
    """transformers looks for them again whenever a model starts to train, by then on its GPU."""
    model = load_weights(locate(shrunk("google/flan-t5-small")), seq2seq=True)
    assert not model.train().use_kernels


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize("name", ["google/flan-t5-small", "facebook/bart-base"])
@pytest.mark.parametrize("instructions", ["AVX512", "AVX2"])
def test_the_faster_kernels_replace_the_usual_ones_and_give_the_same_logits(
    name, instructions, checkpoint, monkeypatch
):
    """FLAN-T5 has the slow GELU, and BART's layers have a bias."""
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    checkpoint(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    questions = ["What is 12 plus 7?", "Ida eats 2 of her 40 pears. How many are left?"]
    batch = tokenizer(questions, text_target=["19", "38 pears"], padding=True, return_tensors="pt")

    def logits_and_operations():
        with torch.no_grad(), torch.profiler.profile() as profile:
            logits = model(**batch).logits
        return logits, {event.key for event in profile.key_averages()}

    usual, before = logits_and_operations()
    fuse_gelu(model)
    multiply_with_onednn(model)
    faster, after = logits_and_operations()
    assert "aten::linear" in before
    assert {"aten::linear", "aten::tanh"} & after == (
        set() if instructions == "AVX512" else {"aten::linear"}
    )
    torch.testing.assert_close(faster, usual, atol=1e-3, rtol=1e-4)
