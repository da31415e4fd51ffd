"""Text to tokens and back, with numbers as the tokeniser splits them or one digit at a time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from numeracy.errors import NumeracyError

OPEN, CLOSE, SLOT = "[F]", "[/F]", "[AGG]"
# In a causal model, these end a question. With digit tokens, ANSWER follows the cue.
CUE, ANSWER = "\nAnswer:", "[ANS]"
CHARACTERS = "0123456789.,"
# The label of padding, which no loss counts.
IGNORED = -100
NUMBER = re.compile(r"([0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)")


def token_ids(tokenizer: Any, tokens: Iterable[str]) -> list[int]:
    vocabulary = tokenizer.get_vocab()
    if lacking := [token for token in tokens if token not in vocabulary]:
        raise NumeracyError(f"The tokeniser has no token for {lacking[0]!r}.")
    return [vocabulary[token] for token in tokens]


def number_tokens(tokenizer: Any) -> list[int]:
    """The digits, and those of the markers that a tokeniser has."""
    vocabulary = tokenizer.get_vocab()
    return [vocabulary[t] for t in (OPEN, CLOSE, SLOT, ANSWER, *CHARACTERS) if t in vocabulary]


# One turn of a chat: its `role` and its `content`.
Message = dict[str, str]


def as_text(earlier: Sequence[Message], prompt: str) -> str:
    """A chat for a model that has no template: each answer on the line below its question."""
    turns = (
        turn["content"].rstrip() + ("\n" if turn["role"] == "user" else "\n\n") for turn in earlier
    )
    has_shots = any(turn["role"] == "user" for turn in earlier)
    return "".join(turns) + (prompt.rstrip() + "\n" if has_shots else prompt)


class Subwords:
    """Turns text into tokens and back, with numbers as the tokeniser splits them.

    A `causal` model that numeracy trains reads a question and a cue, and then writes its answer.
    """

    slot: int | None = None
    is_chat = False

    def __init__(self, tokenizer: Any, causal: bool = False) -> None:
        self.tokenizer, self.causal = tokenizer, causal

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer(text + CUE if self.causal else text)["input_ids"])

    def encode_prompt(self, text: str, earlier: Sequence[Message] = ()) -> list[int]:
        """A prompt's tokens, after those of the `earlier` turns."""
        return self.encode(as_text(earlier, text))

    def encode_answer(self, text: str) -> list[int]:
        if not self.causal:
            return self.encode(text)
        tokens = self.tokenizer(f" {text}", add_special_tokens=False)["input_ids"]
        return [*tokens, self.tokenizer.eos_token_id]

    def example(self, question: list[int], answer: list[int]) -> tuple[list[int], list[int]]:
        """An example's inputs and labels. A causal model's loss covers its answer alone."""
        if self.causal:
            return question + answer, [IGNORED] * len(question) + answer
        return question, answer

    def decode(self, tokens: list[int], prompt: Sequence[int] = ()) -> str:
        """The text of the tokens that a model wrote after a `prompt`."""
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))


class Digits(Subwords):
    """Turns text into tokens and back, with one token for each digit.

    407 is [F] 4 0 7 [/F], or with a slot [F] [AGG] 4 0 7 [/F].

    The tokens are put together here, and not by the tokeniser from marked text: T5 would add a word
    boundary after each marker, and a user's own "[F]" would become one.
    """

    def __init__(
        self, tokenizer: Any, skip_unknown: bool = False, slot: bool = False, causal: bool = False
    ) -> None:
        super().__init__(tokenizer, causal)
        self._words, self._first_space = _without_first_space(tokenizer)
        self._opening = (OPEN, SLOT) if slot else (OPEN,)
        needed = (*self._opening, CLOSE, *CHARACTERS, *([ANSWER] if causal else []))
        self._ids = dict(zip(needed, token_ids(tokenizer, needed), strict=True))
        self.slot = self._ids.get(SLOT)
        self._characters = {self._ids[character]: character for character in CHARACTERS}
        self._skipped = tokenizer.unk_token_id if skip_unknown else None
        self._piece = lru_cache(maxsize=65536)(self._encode_words)  # templates repeat their words
        special = list(tokenizer("")["input_ids"])
        if causal:
            self._start = [token for token in special[:1] if token == tokenizer.bos_token_id]
            self._end = [*self._piece(CUE), self._ids[ANSWER]]
        else:
            self._start, self._end = special[:-1], special[-1:]

    def encode(self, text: str) -> list[int]:
        return [*self._start, *self._text(text), *self._end]

    def encode_answer(self, text: str) -> list[int]:
        """An answer's tokens, with no [AGG], which would need digits yet to be written."""
        tokens = (
            [*self._text(text), self.tokenizer.eos_token_id] if self.causal else self.encode(text)
        )
        return [token for token in tokens if token != self.slot]

    def _text(self, text: str) -> list[int]:
        if self._first_space:  # T5 keeps no other white space
            text = " ".join(text.split())
            text = text if NUMBER.match(text) else self._first_space + text
        tokens: list[int] = []
        for place, piece in enumerate(NUMBER.split(text)):
            if place % 2:
                tokens += map(self._ids.__getitem__, (*self._opening, *piece, CLOSE))
            else:
                tokens += self._piece(piece)
        return tokens

    def decode(self, tokens: list[int], prompt: Sequence[int] = ()) -> str:
        """The text of some tokens. Of a causal model's, only what follows the question."""
        if self._ids.get(ANSWER) in tokens:
            tokens = tokens[tokens.index(self._ids[ANSWER]) + 1 :]
        words: list[int] = []
        text, inside = "", False
        for token in tokens:
            if inside and token in self._characters and not words:
                text += self._characters[token]
            elif token in (self._ids[OPEN], self._ids[CLOSE]):
                text += self._words.decode(words)
                words, inside = [], token == self._ids[OPEN]
                text += " " if inside and text[-1:].isdigit() else ""  # two numbers stay two
            elif token != self.slot:
                words.append(token)
        return str(text + self._words.decode(words)).removeprefix(self._first_space)

    def _encode_words(self, piece: str) -> list[int]:
        tokens = self._words.encode(piece, add_special_tokens=False).ids
        return [token for token in tokens if token != self._skipped]


def _without_first_space(tokenizer: Any) -> tuple[Any, str]:
    """A copy of a tokeniser for the pieces of a text, and the space that T5 puts before the whole.

    SentencePiece tokenisers, such as T5's and Llama 2's, would put a space before every piece.
    """
    from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers

    words, first_space = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()), ""
    words.encode_special_tokens = True
    if isinstance(words.decoder, decoders.Metaspace):
        words.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
        words.decoder, first_space = decoders.Metaspace(prepend_scheme="never"), " "
    elif getattr(words.model, "byte_fallback", False):
        words.normalizer, words.pre_tokenizer = normalizers.Replace(" ", "\u2581"), None
        steps = [decoders.Replace("\u2581", " "), decoders.ByteFallback(), decoders.Fuse()]
        words.decoder = decoders.Sequence(steps)
    return words, first_space


TOKENIZATIONS = ("digits", "subword")


def codec_for(tokenizer: Any, notes: Mapping[str, Any]) -> Subwords:
    """The tokenisation that a model was trained with, by the notes in its configuration."""
    if notes.get("tokenization") == "digits":
        return Digits(tokenizer, notes["skip_unknown"], "slot" in notes, "causal" in notes)
    return Subwords(tokenizer, "causal" in notes)


# Format 2 adds `slot`, 3 `embedding` and 4 `causal`. An earlier release would feed a model wrongly.
MODEL_FORMATS = (1, 2, 3, 4)
# Room for an answer of 15 characters, its markers, and a model's start and end tokens.
ANSWER_TOKENS = 24


def notes_for(
    tokenization: str,
    skip_unknown: bool,
    slot: str | None = None,
    causal: bool = False,
    **of_method: Any,
) -> dict[str, Any]:
    return (
        {
            "format": 4 if causal else 3 if "embedding" in of_method else 2 if slot else 1,
            "tokenization": tokenization,
            "skip_unknown": skip_unknown,
            "prompt": "none",
            "max_tokens": ANSWER_TOKENS,
        }
        | ({"slot": slot} if slot else {})
        | ({"causal": True} if causal else {})
        | of_method
    )


def changes_inputs(notes: Mapping[str, Any]) -> bool:
    """Whether a saved model needs its method's hooks to generate."""
    return "slot" in notes or "embedding" in notes
