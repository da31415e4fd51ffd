"""The miniature's forward pass and greedy decoding, written for speed on a processor.

The weights and the hooks are those of transformers' T5, and a test holds the logits equal to its.
At this width T5's own code spends more time between the matrix products than in them.
"""

from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor
from torch.nn.functional import cross_entropy, linear
from transformers.modeling_outputs import Seq2SeqLMOutput

from numeracy.digits.tokenization import IGNORED
from numeracy.training.miniature import FIXED
from numeracy.training.packing import Rows

# What a worked answer has besides numbers. They follow the fixed tokens in the vocabulary.
SIGNS = "+-*/=()"
# The model writes only the first tokens of its vocabulary, so it needs no logits for words.
WRITTEN = len(FIXED) + len(SIGNS)
PAD, END = FIXED.index("<pad>"), FIXED.index("</s>")
_MASKED = -1e9


class _Normalise(torch.autograd.Function):
    """T5's layer norm without its weight, in fewer passes over memory than autograd would take."""

    @staticmethod
    def forward(context: Any, states: Tensor, epsilon: float) -> Tensor:
        squares = torch.linalg.vector_norm(states, dim=-1, keepdim=True).square_()
        scale = squares.div_(states.shape[-1]).add_(epsilon).rsqrt_()
        context.save_for_backward(normed := states * scale, scale)
        return normed  # type: ignore[no-any-return]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        (normed, scale), (gradient,) = context.saved_tensors, gradients
        along = (gradient * normed).mean(-1, keepdim=True)
        return torch.addcmul(gradient, normed, along, value=-1).mul_(scale), None


def _project(states: Tensor, norm: Any, *layers: Any) -> Tensor:
    """A layer norm and then some linear layers, side by side, as one matrix product."""
    weights = torch.cat([layer.weight for layer in layers]) * norm.weight
    return linear(_Normalise.apply(states, norm.variance_epsilon), weights)


def _heads(rows: Rows, packed: Tensor, attention: Any) -> tuple[Tensor, ...]:
    """Projections that lie side by side, each as (rows, heads, length, head's width)."""
    shape = (rows.size, rows.length, -1, attention.n_heads, attention.key_value_proj_dim)
    return rows.pad(packed).view(shape).permute(2, 0, 3, 1, 4).contiguous().unbind()


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """(rows, length, heads, head's width). T5 does not scale its scores."""
    return ((query @ key.mT).add_(bias).softmax(-1) @ value).transpose(1, 2)


def _feed_forward(states: Tensor, layer: Any) -> Tensor:
    dense = layer.DenseReluDense
    hidden = _project(states, layer.layer_norm, dense.wi).relu_()
    return torch.addmm(states, hidden, dense.wo.weight.T)


class _Question(NamedTuple):
    """An encoded batch, as the decoder reads it: a key and a value for each of its layers."""

    keys_and_values: tuple[Tensor, ...]
    padding: Tensor


class FastT5(transformers.T5ForConditionalGeneration):
    """A T5 without dropout that writes only the first `WRITTEN` tokens of its vocabulary."""

    def forward(self, input_ids: Tensor, labels: Tensor) -> Any:
        is_counted = labels != IGNORED
        rows = Rows.of(is_counted)
        states = rows.pack(self.decoder.embed_tokens(self._shift_right(labels)))
        logits = self._decode(states, rows, self._encode(input_ids), [])
        loss: Any = cross_entropy(logits, labels[is_counted])
        return Seq2SeqLMOutput(loss=loss, logits=rows.pad(logits))

    @torch.inference_mode()
    def greedy(self, input_ids: Tensor, most_tokens: int) -> list[list[int]]:
        """Each question's answer, with its end token if one came. Finished rows drop out."""
        question, earlier = self._encode(input_ids), list[Tensor]()
        answers: list[list[int]] = [[] for _ in input_ids]
        alive, tokens = torch.arange(len(input_ids)), torch.full((len(input_ids), 1), PAD)
        while len(alive):
            states = self.decoder.embed_tokens(tokens)[:, -1]
            chosen = self._decode(states, Rows(len(alive), 1), question, earlier).argmax(-1)
            tokens = torch.cat([tokens, chosen[:, None]], dim=1)
            if (ends := (chosen == END) | (tokens.shape[1] > most_tokens)).any():
                for row, answer in zip(
                    alive[ends].tolist(), tokens[ends, 1:].tolist(), strict=True
                ):
                    answers[row] = answer
                rest = (~ends).nonzero()[:, 0]
                alive, tokens, *earlier = (
                    t.index_select(0, rest) for t in (alive, tokens, *earlier)
                )
                kept = tuple(each.index_select(0, rest) for each in question.keys_and_values)
                question = _Question(kept, question.padding[rest])
        return answers

    def _encode(self, input_ids: Tensor) -> _Question:
        encoder: Any = self.encoder
        rows, padding = Rows(*input_ids.shape), (input_ids == PAD)[:, None, None] * _MASKED
        bias = encoder.block[0].layer[0].SelfAttention.compute_bias(rows.length, rows.length)
        states, bias = rows.pack(encoder.embed_tokens(input_ids)), bias.contiguous() + padding
        for own, dense in (block.layer for block in encoder.block):
            layer = own.SelfAttention
            parts = _heads(rows, _project(states, own.layer_norm, layer.q, layer.k, layer.v), layer)
            states = torch.addmm(states, rows.pack(_attend(*parts, bias)), layer.o.weight.T)  # type: ignore[call-arg]
            states = _feed_forward(states, dense)
        decoder: Any = self.decoder
        readers = [block.layer[1].EncDecAttention for block in decoder.block]
        layers = [each for reader in readers for each in (reader.k, reader.v)]
        read = _heads(rows, _project(states, encoder.final_layer_norm, *layers), readers[0])
        return _Question(read, padding)

    def _decode(
        self, states: Tensor, rows: Rows, question: _Question, earlier: list[Tensor]
    ) -> Tensor:
        """The logits of some more places. `earlier` has the keys and values of those before them,
        and gains theirs."""
        decoder: Any = self.decoder
        before, earlier[:] = earlier[:], []
        length = rows.length + (before[0].shape[2] if before else 0)
        bias = decoder.block[0].layer[0].SelfAttention.compute_bias(length, length)
        bias = (bias + torch.full((length, length), _MASKED).triu(1))[:, :, -rows.length :]
        for i, (own, cross, dense) in enumerate(block.layer for block in decoder.block):
            layer, pair = own.SelfAttention, slice(2 * i, 2 * i + 2)
            query, *new = _heads(
                rows, _project(states, own.layer_norm, layer.q, layer.k, layer.v), layer
            )
            if before:
                new = [torch.cat(both, dim=2) for both in zip(before[pair], new, strict=True)]
            earlier += new
            states = torch.addmm(
                states, rows.pack(_attend(query, new[0], new[1], bias)), layer.o.weight.T
            )
            layer, (key, value) = cross.EncDecAttention, question.keys_and_values[pair]
            (query,) = _heads(rows, _project(states, cross.layer_norm, layer.q), layer)
            read = _attend(query, key, value, question.padding)
            states = _feed_forward(torch.addmm(states, rows.pack(read), layer.o.weight.T), dense)
        norm = decoder.final_layer_norm
        output = self.shared.weight[:WRITTEN] * (norm.weight * self.model_dim**-0.5)
        return linear(_Normalise.apply(states, norm.variance_epsilon), output)
