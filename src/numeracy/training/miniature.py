"""A small T5, from scratch. docs/training.md explains its design."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from numeracy.data.templates import PLACE, Template
from numeracy.digits.attaching import attach_method
from numeracy.digits.methods import PLAIN
from numeracy.digits.tokenization import CHARACTERS, CLOSE, OPEN
from numeracy.training.learner import Learner
from numeracy.training.muon import Muon
from numeracy.training.recipe import LARGE_MINIATURE, MINIATURE, Recipe

_SIZES = {
    MINIATURE: {"d_model": 96, "num_heads": 4, "d_kv": 24, "num_layers": 2, "d_ff": 256},
    LARGE_MINIATURE: {"d_model": 256, "num_heads": 8, "d_kv": 32, "num_layers": 4, "d_ff": 1024},
}
_FIXED = ("<pad>", "</s>", "<unk>", OPEN, CLOSE, *CHARACTERS)
_LEAST_TEMPLATES = 2
_WORDS_DROPPED = 0.45
_WORDS_REPLACED = 0.2


def miniature(recipe: Recipe, templates: list[Template], spared: Sequence[str]) -> Learner:
    tokenizer = _tokenizer(templates)
    size: dict[str, Any] = _SIZES[recipe.model]
    config = transformers.T5Config(vocab_size=len(tokenizer), dropout_rate=0.0, **size)
    config.decoder_start_token_id = config.pad_token_id
    model = transformers.T5ForConditionalGeneration(config)
    first, words = len(_FIXED), len(tokenizer) - len(_FIXED)
    opening, closing = _FIXED.index(OPEN), _FIXED.index(CLOSE)
    safe = set(tokenizer.convert_tokens_to_ids(list(spared)))

    def noise(tokens: list[int], random: Random) -> list[int]:
        """Without it, the model knows each template by heart and fails on any other wording."""
        kept, in_number = [], False
        for token in tokens[:-1]:
            in_number = in_number or token == opening
            chance = 1 if in_number or token in safe else random.random()
            if chance >= _WORDS_DROPPED + _WORDS_REPLACED:
                kept.append(token)
            elif chance < _WORDS_REPLACED and words:
                other = first + int(random.random() * words)
                if other not in safe:
                    kept.append(other)
            in_number = in_number and token != closing
        return [*kept, tokens[-1]]

    attach_method(model, tokenizer, recipe.method or PLAIN, recipe.ce_weight, skip_unknown=True)
    return Learner(model, tokenizer, noise, _optimizer(model, recipe))


def _tokenizer(templates: list[Template]) -> Any:
    """A tokeniser of whole words. A word that a single template has is left out, since it could
    only tell the model which template that is.
    """
    splitter = pre_tokenizers.BertPreTokenizer()
    counts = Counter(
        word
        for template in templates
        for word in {w for w, _ in splitter.pre_tokenize_str(PLACE.sub(" ", template.text).lower())}
    )
    common = sorted(word for word, count in counts.items() if count >= _LEAST_TEMPLATES)
    vocabulary = {word: i for i, word in enumerate(dict.fromkeys([*_FIXED, *common]))}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), splitter
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def _optimizer(model: Any, recipe: Recipe) -> Muon:
    """Muon, with a learning rate for each kind of weight.

    Each rate follows the scale at which T5 starts those weights.
    """
    groups: dict[tuple[bool, float], list[Any]] = {}
    for name, weight in model.named_parameters():
        if "shared" in name or "relative_attention_bias" in name:
            kind = (False, 3.0)
        elif weight.ndim == 1:
            kind = (False, 0.3)
        else:
            kind = (True, model.config.d_kv**-0.5 if name.endswith(".q.weight") else 1.0)
        groups.setdefault(kind, []).append(weight)
    return Muon(
        [
            {"params": weights, "orthogonal": orthogonal, "lr": recipe.learning_rate * factor}
            for (orthogonal, factor), weights in groups.items()
        ],
        betas=(0.9, 0.98),
        weight_decay=recipe.weight_decay,
    )
