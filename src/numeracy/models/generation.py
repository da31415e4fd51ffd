"""From prompts to outputs: chat templates, the choice of engine, and length-sorted batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numeracy.digits.tokenization import changes_inputs, codec_for
from numeracy.errors import NumeracyError
from numeracy.models import loading
from numeracy.models.checkpoint import Checkpoint
from numeracy.models.ct2_engine import Ct2Engine, converted
from numeracy.models.hardware import BatchSize, best_device, device_name
from numeracy.models.loading import Engine
from numeracy.models.torch_engine import TorchEngine

_PROBES = (
    "A shelf holds 12 jars and 7 are sold. How many are left?",
    "Question: what is 4,306.5 divided by three? Answer:",
)


class Output(NamedTuple):
    """What a model wrote, and whether the token limit cut it off."""

    text: str
    truncated: bool


class Generator:
    """A loaded model that answers prompts greedily. `as_talk` keeps a ban on repeated n-grams."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        max_tokens: int,
        precision: str = "float32",
        as_talk: bool = False,
    ) -> None:
        self.checkpoint = checkpoint
        self.config = loading.load_config(checkpoint)
        self.tokenizer = loading.load_tokenizer(checkpoint)
        self.codec = codec_for(self.tokenizer, checkpoint.notes)
        self.decoding = loading.load_decoding(
            checkpoint, self.config, self.tokenizer, max_tokens, as_talk
        )
        self.engine = self._fastest_engine(precision)

    def describe(self) -> dict[str, Any]:
        """How it generates, for a run's provenance."""
        return {
            "engine": self.engine.name,
            "device": device_name(self.engine.device),
            "threads": self.engine.threads,
            "chat_template": bool(self.tokenizer.chat_template),
            "decoding": asdict(self.decoding),
        }

    def encode(self, prompt: str) -> list[int]:
        return self.codec.encode_prompt(prompt)

    def answer(self, prompts: Iterable[str], batch_size: int) -> Iterator[dict[str, Output]]:
        """The outputs of each batch as it ends. A repeated prompt is answered once."""
        tokens = {prompt: self.encode(prompt) for prompt in prompts}
        self._check_length(max(map(len, tokens.values()), default=0))
        # Longest first, so that a batch too large for memory fails at once.
        ordered = sorted(tokens, key=lambda prompt: -len(tokens[prompt]))

        def outputs(batch: Sequence[str]) -> list[Output]:
            written = self.engine.generate([tokens[prompt] for prompt in batch], self.decoding)
            return list(map(self._decode, written))

        yield from BatchSize(batch_size).batches(ordered, outputs)

    def _decode(self, tokens: list[int]) -> Output:
        ended = bool(tokens) and tokens[-1] in self.decoding.stop
        return Output(self.codec.decode(tokens[:-1] if ended else tokens), truncated=not ended)

    def _check_length(self, longest: int) -> None:
        positions = getattr(self.config, "max_position_embeddings", None)
        written = len(self.decoding.start) + self.decoding.steps
        needed = max(longest, written) if self.decoding.seq2seq else longest + written
        if positions is not None and needed > positions:
            raise NumeracyError(
                f"{self.checkpoint.name!r} has room for {positions} tokens, but the longest prompt "
                f"and its output need {needed}. Lower the token limit."
            )

    def _fastest_engine(self, precision: str) -> Engine:
        seq2seq = self.decoding.seq2seq
        # Each use loads afresh, since the converter takes apart the model that it is given.
        load = partial(loading.load_weights, self.checkpoint, seq2seq)
        if precision == "float32" and best_device() == "cuda":
            return TorchEngine(load(), "cuda")

        def same_text(folder: Path) -> bool:
            engines = (
                TorchEngine(load(), "cpu"),
                Ct2Engine(folder, self.tokenizer, seq2seq, "float32"),
            )
            probe = replace(self.decoding, steps=8)
            slow, fast = ([e.generate([self.encode(p)], probe) for p in _PROBES] for e in engines)
            return slow == fast

        # CTranslate2 has no hooks, so it would look up [AGG] like any other token.
        if not changes_inputs(self.checkpoint.notes) and (
            folder := converted(self.checkpoint, self.tokenizer, load, same_text)
        ):
            return Ct2Engine(folder, self.tokenizer, seq2seq, precision)
        model = load()
        if precision != "float32":
            raise NumeracyError(
                f"{precision} needs CTranslate2, which does not support {self.checkpoint.name!r}."
            )
        return TorchEngine(model, "cpu")
