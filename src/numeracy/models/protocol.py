"""How a model is asked unless the user says otherwise: its prompt, token limit and stop tokens.

Commands and notebooks both decide here. Only a checkpoint's small files are read, so that a stored
run can be found without loading torch.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from numeracy.errors import NumeracyError, unknown
from numeracy.models import catalogue
from numeracy.models.chat import template_settings
from numeracy.models.checkpoint import Checkpoint, locate

PROMPTS = {
    "none": "{question}",
    "flan": "Please answer this question: {question}",
    "qa": "Question: {question} Answer: ",
    "t0": "Answer the following question. {question}",
    "nt5": "answer_me: {question}",
}
_QUESTION = "{question}"


def template_of(prompt: str) -> str:
    """The text of a prompt, which is given by its name or is a user's own."""
    if isinstance(prompt, str) and (prompt in PROMPTS or _QUESTION in prompt):
        return PROMPTS.get(prompt, prompt)
    raise NumeracyError(f"{unknown('prompt', prompt, PROMPTS)} Your own needs a {_QUESTION}.")


def filled(template: str, question: str) -> str:
    """Other braces stay as they are, since a prompt may ask for a boxed answer in LaTeX."""
    return template.replace(_QUESTION, question)


TALK_TOKENS = 16
MOST_TOKENS = 32_768
# A chat model explains before it answers.
CHAT_TOKENS = 512


@dataclass(frozen=True)
class Protocol:
    """A model's defaults, and the ways in which its checkpoint needs care.

    `prompt` is a key of PROMPTS. With `adds_stop_tokens`, it may end on a token that its generation
    settings do not name. With `bans_repeats`, those settings forbid a repeated n-gram, and so some
    numbers. With `spaces_digits`, it writes 407 as "4 0 7". `template` has the settings of a run
    that say how a chat template is used.
    """

    prompt: str = "none"
    max_tokens: int = TALK_TOKENS
    is_chat: bool = False
    adds_stop_tokens: bool = False
    bans_repeats: bool = False
    spaces_digits: bool = False
    template: dict[str, Any] = field(default_factory=dict)

    def with_options(self, chat: bool | None, thinking: bool | None) -> "Protocol":
        """The protocol if the user turns the chat template, or the thinking in it, on or off."""
        if any(not isinstance(option, bool | None) for option in (chat, thinking)):
            raise NumeracyError("Each of chat and thinking must be True, False or None.")
        if chat is False and thinking is not None:
            raise NumeracyError("Thinking is set in the chat template, which --no-chat leaves out.")
        if not self.is_chat and (chat or thinking is not None):
            raise NumeracyError(
                "--chat and --thinking are for chat models. This one has no chat template, or "
                "numeracy trained it without one."
            )
        if self.is_chat and chat is False:
            return replace(self, max_tokens=TALK_TOKENS, is_chat=False, template={"chat": False})
        chosen = {} if thinking is None else {"thinking": thinking}
        return replace(self, template=self.template | chosen)

    @property
    def options(self) -> dict[str, bool]:
        """What `with_options` changed."""
        return {name: on for name, on in self.template.items() if isinstance(on, bool)}

    def changes(self) -> list[str]:
        """The same, for a run's method."""
        return [name if on else f"no-{name}" for name, on in self.options.items()]


# The book's models, so that reading their runs needs no network. A test checks them.
KNOWN = {
    **dict.fromkeys((catalogue.FLAN_SMALL, *catalogue.TALK_MODELS.values()), Protocol()),
    **dict.fromkeys((catalogue.BART_BASE, catalogue.BART_LARGE), Protocol(bans_repeats=True)),
    **dict.fromkeys(
        (catalogue.SMOL, catalogue.SMOL_360M), Protocol(max_tokens=CHAT_TOKENS, is_chat=True)
    ),
}
# The families for which FERMAT's authors have a prompt, by a word of the model's name or path.
_FAMILIES = {
    "flan": r"(?i)(?<![a-z])flan(?![a-z])",
    "t0": r"(?:^|/)T0(?:p{1,2}|_\w+)?/?$",
    "nt5": r"(?i)(?<![a-z])nt5(?![a-z\d])",
}


def protocol_of(model: str) -> Protocol:
    """The defaults for a hub name or a folder."""
    if model in KNOWN:
        return _with_family(KNOWN[model], model)
    return read_protocol(locate(model, catalogue.SUGGESTED))


def read_protocol(checkpoint: Checkpoint) -> Protocol:
    """The defaults that a checkpoint's files and name imply. A model that numeracy trained is asked
    as it was trained, whatever it is called."""
    base, tokenizer = checkpoint.weights_source, checkpoint.tokenizer_source
    config = base.read_json("config.json")
    generation = base.read_json("generation_config.json") or config
    found = Protocol(bans_repeats=bool(generation.get("no_repeat_ngram_size")))
    if trained := checkpoint.notes:
        return replace(found, prompt=trained["prompt"], max_tokens=trained["max_tokens"])
    settings = tokenizer.read_json("tokenizer_config.json")
    file = tokenizer.file("chat_template.jinja")
    if template := file.read_text(encoding="utf-8") if file else settings.get("chat_template"):
        found = replace(_as_chat(found, config, template), adds_stop_tokens=True)
    elif named := _ids(generation.get("eos_token_id")):
        end = _end_token(tokenizer, settings)
        found = replace(found, adds_stop_tokens=end is not None and end not in named)
    return _with_family(_with_family(found, base.name), checkpoint.name)


def protocol_in_memory(config: Any, tokenizer: Any) -> Protocol:
    """The defaults that a loaded model would have, were it saved under the name that it has."""
    if trained := getattr(config, "numeracy", None):
        return Protocol(trained["prompt"], trained["max_tokens"])
    template = tokenizer.chat_template
    found = _as_chat(Protocol(), config.to_dict(), template) if template else Protocol()
    return _with_family(found, config.name_or_path)


def _as_chat(found: Protocol, config: dict[str, Any], template: object) -> Protocol:
    positions = config.get("max_position_embeddings") or config.get("n_positions")
    limit = min(CHAT_TOKENS, (positions or 2 * CHAT_TOKENS) // 2)
    return replace(found, max_tokens=limit, is_chat=True, template=template_settings(template))


def stop_tokens(named: int | list[int] | None, tokenizer: Any) -> tuple[int, ...]:
    """The tokens that end a model's output.

    Those `named` by the generation settings, the tokeniser's end token, and the one with which a
    chat template ends the model's turn.
    """
    stop = [*_ids(named), *_ids(tokenizer.eos_token_id)]
    if tokenizer.chat_template:
        reply = "The reply"
        chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": reply}]
        after = tokenizer.apply_chat_template(chat, tokenize=False).partition(reply)[2].strip()
        first = tokenizer(after, add_special_tokens=False)["input_ids"][:1]
        stop += [token for token in first if token in tokenizer.added_tokens_decoder]
    return tuple(dict.fromkeys(stop))


def joined_digits(text: str) -> str:
    """The numbers of a model that spaces their digits, as in 4 0 7 . 5, each in one piece."""
    return re.sub(r"(?<=[\d.]) (?=[\d.])|(?<=^-) ", "", text)


def _with_family(found: Protocol, name: str) -> Protocol:
    for prompt, pattern in _FAMILIES.items():
        if re.search(pattern, PurePath(name).as_posix()):
            return replace(found, prompt=prompt, spaces_digits=prompt == "nt5")
    return found


def _ids(given: int | list[int] | None) -> list[int]:
    return [] if given is None else given if isinstance(given, list) else [given]


def _end_token(tokenizer: Checkpoint, settings: dict[str, Any]) -> int | None:
    end = settings.get("eos_token")
    text = end["content"] if isinstance(end, dict) else end
    listed = settings.get("added_tokens_decoder", {})
    added = [token | {"id": int(number)} for number, token in listed.items()]
    added = added or tokenizer.read_json("tokenizer.json").get("added_tokens", [])
    return next((token["id"] for token in added if token["content"] == text), None)
