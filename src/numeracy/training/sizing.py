"""The arithmetic and memory that a model needs, counted from its shape without its weights."""

import re
from typing import Any, NamedTuple

import torch
import transformers
from transformers.pytorch_utils import Conv1D

from numeracy.digits.attaching import check_family
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.hardware import product_rate, training_type
from numeracy.models.loading import load_config
from numeracy.training.miniature import random_t5
from numeracy.training.recipe import USUAL_QUESTION_TOKENS, USUAL_TOKENS, Recipe, fast_recipe
from numeracy.wording import counted

# The layers of a seq2seq model that are applied to each token of the question.
READS_QUESTION = re.compile(r"(?:^|\.)encoder\.|(?:EncDecAttention|encoder_attn)\.[kv]")
# A step passes forwards once, and backwards for twice as long.
PASSES_IN_TRAINING = 3
# The share of a CPU's matrix rate that an estimate assumes.
PROCESSOR_SHARE = 0.5
_MINIATURES_WORDS = 500
# A weight, its gradient, AdamW's two moments, and a copy in bfloat16.
_BYTES_IN_TRAINING = 18
# For each input and output of a linear layer: itself, and as much again for what lies between.
_BYTES_AN_ACTIVATION = 8


class ModelSize(NamedTuple):
    """A model's weights, and what one pass over a usual word problem takes."""

    parameters: int
    operations: float  # of floating point
    activations: float

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "ModelSize":
        config, auto = load_config(checkpoint), transformers.AutoModelForCausalLM
        kind: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else auto
        with torch.device("meta"):
            model = kind.from_config(config)
        size, table = cls._counted(model), model.get_input_embeddings().weight
        # transformers' own config has FLAN-T5's output layer as tied, which it is not.
        is_tied = checkpoint.weights_source.read_json("config.json").get("tie_word_embeddings")
        if is_tied is False and model.get_output_embeddings().weight is table:
            return size._replace(parameters=size.parameters + table.numel())
        return size

    @classmethod
    def of_miniature(cls, name: str) -> "ModelSize":
        with torch.device("meta"):
            return cls._counted(random_t5(name, _MINIATURES_WORDS))

    @classmethod
    def _counted(cls, model: Any) -> "ModelSize":
        operations = activations = 0
        for name, layer in model.named_modules():
            if isinstance(layer, torch.nn.Linear | Conv1D):
                tokens = USUAL_TOKENS
                if model.config.is_encoder_decoder:
                    asked = USUAL_QUESTION_TOKENS
                    tokens = asked if READS_QUESTION.search(name) else USUAL_TOKENS - asked
                operations += 2 * tokens * layer.weight.numel()
                activations += tokens * sum(layer.weight.shape)
        return cls(model.num_parameters(), operations, activations)

    @property
    def gigabytes(self) -> float:
        return 4 * self.parameters / 1e9

    @property
    def gigabytes_in_training(self) -> float:
        """With a whole batch of usual problems. A step needs less in micro-batches."""
        batch = _BYTES_AN_ACTIVATION * Recipe.batch_size * self.activations
        return (_BYTES_IN_TRAINING * self.parameters + batch) / 1e9


def time_on_cpu(recipe: Recipe, checkpoint: Checkpoint) -> str:
    """The notice for a user with no GPU: how long this recipe and the fast one would take."""
    check_family(load_config(checkpoint), repr(checkpoint.name))
    operations = PASSES_IN_TRAINING * ModelSize.of(checkpoint).operations
    each = operations / (PROCESSOR_SHARE * product_rate(training_type("cpu")))
    # A bare sum has about half the tokens of a story.
    counts = (r.steps * r.batch_size * (1 - r.bare / 2) for r in (recipe, fast_recipe("")))
    own, fast = (_duration(each * count) for count in counts)
    return (
        f"There is no GPU. On this CPU the whole run will take an estimated {own}, unless it "
        f"stops early. --recipe fast is made for a small budget, and would take about {fast}."
    )


def _duration(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    return counted(max(round(seconds / size), 1), name)
