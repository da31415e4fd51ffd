"""A small T5, from scratch. docs/training.md explains its design."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import Any

import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from numeracy.data.templates import PLACE, Template
from numeracy.digits.attaching import EMBEDDING, attach_method
from numeracy.digits.methods import PLAIN
from numeracy.digits.tokenization import CHARACTERS, CLOSE, OPEN
from numeracy.training.learner import Learner
from numeracy.training.muon import Muon
from numeracy.training.recipe import LARGE_MINIATURE, MINIATURE, Recipe

_SIZES = {
    MINIATURE: {"d_model": 96, "num_heads": 4, "d_kv": 24, "num_layers": 2, "d_ff": 256},
    LARGE_MINIATURE: {"d_model": 256, "num_heads": 8, "d_kv": 32, "num_layers": 4, "d_ff": 1024},
}
FIXED = ("<pad>", "</s>", "<unk>", OPEN, CLOSE, *CHARACTERS)
_LEAST_TEMPLATES = 2
WORDS_DROPPED = 0.45
WORDS_REPLACED = 0.2


def miniature(recipe: Recipe, templates: list[Template]) -> Learner:
    tokenizer = word_tokenizer(common_words(templates))
    model = random_t5(recipe.model, len(tokenizer))
    first, words = len(FIXED), len(tokenizer) - len(FIXED)
    opening, closing = FIXED.index(OPEN), FIXED.index(CLOSE)

    def noise(tokens: list[int], random: Random) -> list[int]:
        """Without it, the model knows each template by heart and fails on any other wording."""
        kept, in_number = [], False
        for token in tokens[:-1]:
            in_number = in_number or token == opening
            chance = 1 if in_number else random.random()
            if chance >= WORDS_DROPPED + WORDS_REPLACED:
                kept.append(token)
            elif chance < WORDS_REPLACED and words:
                kept.append(first + int(random.random() * words))
            in_number = in_number and token != closing
        return [*kept, tokens[-1]]

    attach_method(model, tokenizer, recipe.method or PLAIN, recipe.ce_weight, skip_unknown=True)
    return Learner(model, tokenizer, noise, optimizer_for(model, recipe))


def random_t5(size: str, vocabulary: int, **settings: Any) -> Any:
    """A miniature of this size with random weights. `settings` go in its configuration."""
    shape: dict[str, Any] = _SIZES[size]
    config = transformers.T5Config(vocab_size=vocabulary, dropout_rate=0.0, **shape, **settings)
    config.decoder_start_token_id = config.pad_token_id
    return transformers.T5ForConditionalGeneration(config)


def common_words(templates: Iterable[Template]) -> list[str]:
    """The words of several templates. One that a single template has could only tell the model
    which template that is."""
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    counts = Counter(
        word
        for template in templates
        for word in {w for w, _ in split(PLACE.sub(" ", template.text).lower())}
    )
    return sorted(word for word, count in counts.items() if count >= _LEAST_TEMPLATES)


def word_tokenizer(words: Iterable[str]) -> Any:
    """A tokeniser of whole words, which come after the tokens that every miniature has."""
    vocabulary = {word: i for i, word in enumerate(dict.fromkeys([*FIXED, *words]))}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    backend.normalizer, backend.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.BertPreTokenizer(),
    )
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )


def optimizer_for(model: Any, recipe: Recipe) -> Muon:
    """Muon, with a learning rate for each kind of weight.

    Each rate follows the scale at which T5 starts those weights.
    """
    groups: dict[tuple[bool, float], list[Any]] = {}
    for name, weight in model.named_parameters():
        if any(part in name for part in ("shared", "relative_attention_bias", EMBEDDING)):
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
