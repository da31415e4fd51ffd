"""Asking a model through its chat template, with a fixed date and with its thinking marked."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from numeracy.digits.tokenization import Message, Subwords, codec_for
from numeracy.errors import NumeracyError
from numeracy.scoring.answers import without_thinking

# What a template is told is today. Llama 3's templates have this date where they have no clock.
TODAY = date(2024, 7, 26)
# A template's call for today's date, and the quoted format that it gives.
_CLOCK = re.compile(r"""strftime_now\(\s*((["']).*?\2)\s*\)""")
_LAST_TAG = re.compile(r"(<[^<>]+>|\[[^\[\]]+\])\s*\Z")


def template_settings(template: object) -> dict[str, Any]:
    """What a run's settings must say about a chat template. Most need nothing."""
    text = str(template)
    dated = {"date": str(TODAY)} if _CLOCK.search(text) else {}
    return dated | ({"thinking_tags": "kept"} if _marks_thinking(text) else {})


def prompt_codec(
    tokenizer: Any, notes: Mapping[str, Any], chat: bool = True, thinking: bool | None = None
) -> Subwords:
    """How to ask a model: as numeracy trained it, or else through any chat template."""
    is_chat = chat and tokenizer.chat_template and not notes
    return Chat(tokenizer, thinking) if is_chat else codec_for(tokenizer, notes)


class Chat(Subwords):
    """Turns a chat into tokens, and a reply into text. `thinking` overrides the template's own."""

    is_chat = True

    def __init__(self, tokenizer: Any, thinking: bool | None = None) -> None:
        super().__init__(tokenizer)
        self.thinking, added = thinking, tokenizer.added_tokens_decoder.items()
        self._skipped = {i for i, tag in added if tag.special and not _marks_thinking(tag.content)}
        self._template = _CLOCK.sub(lambda at: TODAY.strftime(at[1]), tokenizer.get_chat_template())
        hello = [{"role": "user", "content": "Hello"}]
        if thinking is not None and self._rendered(hello, True) == self._rendered(hello, False):
            raise NumeracyError("The model's chat template cannot turn thinking on or off.")

    def encode_prompt(self, text: str, earlier: Sequence[Message] = ()) -> list[int]:
        rendered = self._rendered([*earlier, {"role": "user", "content": text}], self.thinking)
        return list(self.tokenizer(rendered, add_special_tokens=False)["input_ids"])

    def decode(self, tokens: list[int], prompt: Sequence[int] = ()) -> str:
        """A reply with the tags around its thinking, even one that was opened in its `prompt`.

        Without them, thinking that was cut off would read as an answer.
        """
        reply: str = self.tokenizer.decode([t for t in tokens if t not in self._skipped])
        return _open_thinking(self.tokenizer.decode(prompt[-16:])) + reply

    def _rendered(self, chat: list[Message], thinking: bool | None) -> str:
        from jinja2 import TemplateError

        options: dict[str, Any] = {"chat_template": self._template, "add_generation_prompt": True}
        if thinking is not None:  # Qwen's templates read the first, and DeepSeek's the second
            options |= {"enable_thinking": thinking, "thinking": thinking}
        try:
            text: str = self.tokenizer.apply_chat_template(chat, tokenize=False, **options)
        except TemplateError as error:
            raise NumeracyError(f"The model's chat template refuses this chat: {error}") from error
        # A template with no switch, such as DeepSeek-R1's, has its thinking closed at once.
        if thinking is False and re.fullmatch(r".[\w:]+.", tag := _open_thinking(text).strip()):
            text += f"\n{tag[0]}/{tag[1:]}\n\n"
        return text


def _marks_thinking(text: str) -> bool:
    return without_thinking(text) != text


def _open_thinking(prompt: str) -> str:
    """The tag with which a prompt ends, if it opens the model's thinking."""
    tag = _LAST_TAG.search(prompt)
    return tag[0] if tag and not without_thinking(f"{tag[0]}thoughts") else ""
