"""Text to tokens and back, with numbers as the tokeniser splits them or one digit at a time."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from numeracy.errors import NumeracyError

OPEN, CLOSE, SLOT = "[F]", "[/F]", "[AGG]"
CHARACTERS = "0123456789.,"
# The label of padding, which no loss counts.
IGNORED = -100
NUMBER = re.compile(r"([0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)")


def token_ids(tokenizer: Any, tokens: Iterable[str]) -> list[int]:
    vocabulary = tokenizer.get_vocab()
    if lacking := [token for token in tokens if token not in vocabulary]:
        raise NumeracyError(f"The tokeniser has no token for {lacking[0]!r}.")
    return [vocabulary[token] for token in tokens]


class Subwords:
    """Turns text into tokens and back, with numbers as the tokeniser splits them."""

    slot: int | None = None

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer(text)["input_ids"])

    def encode_prompt(self, text: str) -> list[int]:
        """A prompt's tokens. With a chat template, the prompt is a user's turn."""
        if not self.tokenizer.chat_template:
            return self.encode(text)
        chat = [{"role": "user", "content": text}]
        encoded = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True)
        return list(encoded["input_ids"])

    def encode_answer(self, text: str) -> list[int]:
        """An answer's tokens, with no [AGG], which would need digits yet to be written."""
        return [token for token in self.encode(text) if token != self.slot]

    def decode(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))


class Digits(Subwords):
    """Turns text into tokens and back, with one token for each digit.

    407 is [F] 4 0 7 [/F], or with a slot [F] [AGG] 4 0 7 [/F].

    The tokens are put together here, and not by the tokeniser from marked text: T5 would add a word
    boundary after each marker, and a user's own "[F]" would become one.
    """

    def __init__(self, tokenizer: Any, skip_unknown: bool = False, slot: bool = False) -> None:
        from tokenizers import Tokenizer, decoders, pre_tokenizers

        super().__init__(tokenizer)
        self._words = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._words.encode_special_tokens = True
        self._first_space = ""
        if isinstance(self._words.decoder, decoders.Metaspace):
            self._words.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
            self._words.decoder = decoders.Metaspace(prepend_scheme="never")
            self._first_space = " "
        self._opening = (OPEN, SLOT) if slot else (OPEN,)
        needed = (*self._opening, CLOSE, *CHARACTERS)
        self._ids = dict(zip(needed, token_ids(tokenizer, needed), strict=True))
        self.slot = self._ids.get(SLOT)
        self._characters = {self._ids[character]: character for character in CHARACTERS}
        self._skipped = tokenizer.unk_token_id if skip_unknown else None
        *self._start, self._end = super().encode("")
        self._piece = lru_cache(maxsize=65536)(self._encode_words)  # templates repeat their words

    def encode(self, text: str) -> list[int]:
        if self._first_space:  # T5 keeps no other white space
            text = " ".join(text.split())
            text = text if NUMBER.match(text) else self._first_space + text
        tokens = list(self._start)
        for place, piece in enumerate(NUMBER.split(text)):
            if place % 2:
                tokens += map(self._ids.__getitem__, (*self._opening, *piece, CLOSE))
            else:
                tokens += self._piece(piece)
        return [*tokens, self._end]

    def decode(self, tokens: list[int]) -> str:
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


TOKENIZATIONS = ("digits", "subword")


def codec_for(tokenizer: Any, notes: Mapping[str, Any]) -> Subwords:
    """The tokenisation that a model was trained with, by the notes in its configuration."""
    if notes.get("tokenization") == "digits":
        return Digits(tokenizer, notes["skip_unknown"], "slot" in notes)
    return Subwords(tokenizer)


# Format 2 adds `slot`, and 3 `embedding`. A release that knew neither would feed a model wrongly.
MODEL_FORMATS = (1, 2, 3)
# Room for an answer of 15 characters, its markers, and a model's start and end tokens.
ANSWER_TOKENS = 24


def notes_for(
    tokenization: str, skip_unknown: bool, slot: str | None = None, **of_method: Any
) -> dict[str, Any]:
    return (
        {
            "format": 3 if "embedding" in of_method else 2 if slot else 1,
            "tokenization": tokenization,
            "skip_unknown": skip_unknown,
            "prompt": "none",
            "max_tokens": ANSWER_TOKENS,
        }
        | ({"slot": slot} if slot else {})
        | of_method
    )


def changes_inputs(notes: Mapping[str, Any]) -> bool:
    """Whether a saved model needs its method's hooks to generate."""
    return "slot" in notes or "embedding" in notes
