"""From prompts to outputs: chat templates, the choice of engine, and length-sorted batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numeracy.digits.tokenization import OPEN, Message, Subwords, changes_inputs, token_ids
from numeracy.errors import NumeracyError
from numeracy.models import loading
from numeracy.models.allocator import keep_freed_memory
from numeracy.models.chat import prompt_codec
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.ct2_engine import Ct2Engine, converted
from numeracy.models.hardware import BatchSize, best_device, device_name, needing_memory
from numeracy.models.kernels import fuse_gelu, multiply_with_onednn
from numeracy.models.loading import Decoding, Engine
from numeracy.models.torch_engine import TorchEngine, is_full_attention_causal

_PROBES = (
    "A shelf holds 12 jars and 7 are sold. How many are left?",
    "Question: what is 4,306.5 divided by three? Answer:",
)


class Output(NamedTuple):
    """What a model wrote, and whether the token limit cut it off."""

    text: str
    truncated: bool


@dataclass
class Generator:
    """A loaded model that answers prompts."""

    config: Any
    codec: Subwords
    decoding: Decoding
    engine: Engine
    opening: tuple[int, ...] = ()  # tokens that are written for it, at the start of each output

    @classmethod
    def open(
        cls,
        checkpoint: Checkpoint,
        max_tokens: int,
        precision: str = "float32",
        as_talk: bool = False,
        **template: bool,
    ) -> "Generator":
        """A checkpoint in the fastest engine. `as_talk` keeps a ban on repeated n-grams, and
        `template` has the options of `prompt_codec`."""
        keep_freed_memory()
        config, tokenizer = loading.load_config(checkpoint), loading.load_tokenizer(checkpoint)
        codec = prompt_codec(tokenizer, checkpoint.notes, **template)
        decoding = loading.load_decoding(checkpoint, config, tokenizer, max_tokens, as_talk)
        engine = _fastest_engine(checkpoint, config, codec, decoding, precision)
        return cls(config, codec, decoding, engine)

    @classmethod
    def of_loaded(
        cls, model: Any, tokenizer: Any, max_tokens: int, **template: bool
    ) -> "Generator":
        """A model that is in memory, which is neither moved nor changed."""
        config = model.config
        codec = prompt_codec(tokenizer, getattr(config, "numeracy", {}), **template)
        decoding = loading.decoding_of(model.generation_config, config, tokenizer, max_tokens)
        return cls(config, codec, decoding, TorchEngine(model))

    def starting_a_number(self) -> "Generator":
        """The same encoder-decoder with digit tokens, made to open each output with a number."""
        opening = tuple(token_ids(self.codec.tokenizer, [OPEN]))
        decoding = replace(self.decoding, start=(*self.decoding.start, *opening))
        return replace(self, decoding=decoding, opening=opening)

    def describe(self) -> dict[str, Any]:
        """How it generates, for a run's provenance."""
        return {
            "engine": self.engine.name,
            "device": device_name(self.engine.device),
            "threads": self.engine.threads,
            "chat_template": self.codec.is_chat,
            "decoding": asdict(self.decoding),
        }

    def answer(
        self, prompts: Iterable[str], batch_size: int, earlier: Sequence[Message] = ()
    ) -> Iterator[dict[str, Output]]:
        """The outputs of each batch as it ends. Every prompt follows the `earlier` turns."""
        tokens = {prompt: self.codec.encode_prompt(prompt, earlier) for prompt in prompts}
        self._check_length(max(map(len, tokens.values()), default=0))
        # Longest first, so that a batch too large for memory fails at once.
        ordered = sorted(tokens, key=lambda prompt: -len(tokens[prompt]))
        yield from BatchSize(batch_size).batches(
            ordered, lambda batch: self.outputs([tokens[prompt] for prompt in batch])
        )

    def outputs(self, prompts: list[list[int]]) -> list[Output]:
        """The outputs for one batch of encoded prompts."""
        return list(map(self._decode, self.engine.generate(prompts, self.decoding), prompts))

    def _decode(self, tokens: list[int], prompt: list[int]) -> Output:
        ended = bool(tokens) and tokens[-1] in self.decoding.stop
        text = self.codec.decode([*self.opening, *(tokens[:-1] if ended else tokens)], prompt)
        return Output(text, truncated=not ended)

    def _check_length(self, longest: int) -> None:
        positions = getattr(self.config, "max_position_embeddings", None)
        written = len(self.decoding.start) + self.decoding.steps
        needed = max(longest, written) if self.decoding.seq2seq else longest + written
        if positions is not None and needed > positions:
            raise NumeracyError(
                f"The model has room for {positions} tokens, but the longest prompt and its output "
                f"need {needed}. Lower the token limit, or the number of shots."
            )


def _fastest_engine(
    checkpoint: Checkpoint, config: Any, codec: Subwords, decoding: Decoding, precision: str
) -> Engine:
    seq2seq, tokenizer = decoding.seq2seq, codec.tokenizer
    # Each use loads afresh, since the converter takes apart the model that it is given.
    load = partial(loading.load_weights, checkpoint, seq2seq)
    # With its in-place cache, TorchEngine writes a causal model's answers faster than CTranslate2.
    if precision == "float32" and (best_device() == "cuda" or is_full_attention_causal(config)):
        with needing_memory("the model's weights"):
            return TorchEngine(load().to(best_device()))

    def same_text(folder: Path) -> bool:
        engines = (TorchEngine(load()), Ct2Engine(folder, tokenizer, seq2seq, "float32"))
        probe, prompts = replace(decoding, steps=8), list(map(codec.encode_prompt, _PROBES))
        slow, fast = ([engine.generate([p], probe) for p in prompts] for engine in engines)
        return slow == fast

    # CTranslate2 has no hooks, so it would look up [AGG] like any other token.
    if not changes_inputs(checkpoint.notes) and (
        folder := converted(checkpoint, tokenizer, load, same_text)
    ):
        return Ct2Engine(folder, tokenizer, seq2seq, precision)
    model = load()
    if precision != "float32":
        raise NumeracyError(
            f"{precision} needs CTranslate2, which does not support {checkpoint.name!r}."
        )
    fuse_gelu(model)
    multiply_with_onednn(model)
    return TorchEngine(model)
