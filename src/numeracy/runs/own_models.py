"""Evaluations of a function, a loaded model or an endpoint, and the choice of a model's run."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from numeracy.digits.methods import Method
from numeracy.digits.own_methods import get_method
from numeracy.digits.tokenization import as_text
from numeracy.errors import NumeracyError, check_count
from numeracy.models.checkpoint import tidy_name
from numeracy.models.endpoint import CONCURRENCY, MOST_CONCURRENT, Endpoint, check_url
from numeracy.models.protocol import CHAT_TOKENS, MOST_TOKENS, Protocol, protocol_in_memory
from numeracy.runs.answering import BATCH_SIZE, Answers, answers_of, decoding_changes, output_row
from numeracy.runs.evaluation import TestSet, ViewsRun, ZeroShot, check_name
from numeracy.runs.prompting import Prompting, earlier_turns
from numeracy.runs.store import Row


@dataclass(frozen=True, kw_only=True)
class _OwnModel(ViewsRun):
    test_set: TestSet
    prompting: Prompting
    name: str | None
    max_tokens: int | None = None

    seed = None

    def __post_init__(self) -> None:
        check_name(self.model)
        if self.max_tokens is not None:
            check_count("The token limit", self.max_tokens, MOST_TOKENS)

    def revision(self) -> str:
        """Nothing can tell whether code has changed, so a run is reused only if it has a name."""
        return f"call:{uuid.uuid4().hex}" if self.name is None else "named"

    def _asked(self, default: str = "none") -> dict[str, Any]:
        own = self.prompting.settings(self.test_set.items.values(), default)
        return self.test_set.settings | own


@dataclass(frozen=True, kw_only=True)
class FunctionRun(_OwnModel):
    """A Python function answers, from a list of prompts to a list of outputs."""

    function: Callable[[list[str]], Iterable[str]]
    batch_size: int = BATCH_SIZE

    @property
    def model(self) -> str:
        own = getattr(self.function, "__name__", type(self.function).__name__)
        return own if self.name is None else self.name

    @property
    def method(self) -> str:
        return "+".join(["external", *self.prompting.changes()])

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._asked()

    def answer(self, prompts: list[str]) -> Answers:
        size = self.batch_size
        batches = (prompts[first : first + size] for first in range(0, len(prompts), size))
        return {"engine": "function", "batch_size": size}, map(self._call, batches)

    def _call(self, prompts: list[str]) -> dict[str, Row]:
        earlier = earlier_turns(self.settings)
        returned: object = self.function([as_text(earlier, prompt) for prompt in prompts])
        rule = "A model must take a list of prompts and return one string for each"
        if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
            raise NumeracyError(f"{rule}, but it returned a {type(returned).__name__}.")
        outputs = list(returned)
        if len(outputs) != len(prompts):
            raise NumeracyError(f"{rule}, but it returned {len(outputs)} for {len(prompts)}.")
        if not any(isinstance(output, str | None) for output in outputs):
            raise NumeracyError(f"{rule}, but one was a {type(outputs[0]).__name__}.")
        return dict(zip(prompts, map(output_row, outputs), strict=True))


@dataclass(frozen=True, kw_only=True)
class LoadedRun(_OwnModel):
    """A transformers model answers as it is: on its device, in its precision, with its hooks."""

    loaded: Any
    tokenizer: Any
    batch_size: int = BATCH_SIZE
    chat: bool | None = None
    thinking: bool | None = None

    @cached_property
    def protocol(self) -> Protocol:
        own = protocol_in_memory(self.loaded.config, self.tokenizer)
        return own.with_options(self.chat, self.thinking)

    @property
    def model(self) -> str:
        own = self.loaded.config.name_or_path or type(self.loaded).__name__
        return str(own) if self.name is None else self.name

    @property
    def method(self) -> str:
        limit = [f"tokens-{self.max_tokens}"] if self.max_tokens else []
        changes = self.prompting.changes(self.protocol.prompt) + self.protocol.changes()
        return "+".join(["loaded", *changes, *limit])

    @cached_property
    def settings(self) -> dict[str, Any]:
        own = {
            "decoding": "greedy",
            "max_tokens": self.max_tokens or self.protocol.max_tokens,
            "precision": str(self.loaded.dtype).removeprefix("torch."),
        }
        return self._asked(self.protocol.prompt) | own | decoding_changes(self.protocol)

    def answer(self, prompts: list[str]) -> Answers:
        from numeracy.models.generation import Generator

        limit, options = self.settings["max_tokens"], self.protocol.options
        generator = Generator.of_loaded(self.loaded, self.tokenizer, limit, **options)
        return answers_of(generator, prompts, self.settings, self.batch_size)


@dataclass(frozen=True, kw_only=True)
class EndpointRun(_OwnModel):
    """A model behind an OpenAI-compatible server answers. Each reply is stored as it comes."""

    url: str
    concurrency: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url(self.url)
        check_count("The number of concurrent requests", self.concurrency, MOST_CONCURRENT)

    @property
    def model(self) -> str:
        return str(self.name)

    @property
    def method(self) -> str:
        limit = self.settings["max_tokens"]
        return "+".join(["endpoint", *self.prompting.changes(), f"tokens-{limit}"])

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._asked() | {"max_tokens": self.max_tokens or CHAT_TOKENS}

    def revision(self) -> str:
        """A server tells nothing of its model's version, so its address stands for that."""
        return self.url.rstrip("/")

    def answer(self, prompts: list[str]) -> Answers:
        endpoint, earlier = Endpoint(self.model, self.url), earlier_turns(self.settings)
        options = {"temperature": 0, "max_tokens": self.settings["max_tokens"]}

        def replies() -> Iterator[dict[str, Row]]:
            for prompt, reply in endpoint.complete_all(prompts, earlier, self.concurrency, options):
                is_sampled = "temperature" in endpoint.refused
                yield {prompt: output_row(*reply) | ({"sampled": True} if is_sampled else {})}

        return {"engine": "endpoint", "concurrency": self.concurrency}, replies()


class ModelOptions(NamedTuple):
    """The arguments of `numeracy.evaluate` that only some kinds of model take."""

    name: str | None
    max_tokens: int | None
    precision: str | None
    method: str | Method | None
    tokenizer: Any
    base_url: str | None
    concurrency: int | None
    chat: bool | None
    thinking: bool | None

    def spec(self, model: Any, tests: TestSet, prompting: Prompting, batch_size: int) -> ViewsRun:
        """The run for a model of any kind."""
        asked: dict[str, Any] = {"test_set": tests, "prompting": prompting, "name": self.name}
        asked["max_tokens"] = self.max_tokens
        if isinstance(model, str) and self.base_url is not None:
            self._takes("An endpoint", "max_tokens", "base_url", "concurrency")
            at_once = CONCURRENCY if self.concurrency is None else self.concurrency
            asked["name"] = model
            return EndpointRun(**asked, url=self.base_url, concurrency=at_once)
        chat: dict[str, Any] = {"chat": self.chat, "thinking": self.thinking}
        if isinstance(model, str | Path):
            self._takes("A checkpoint", "max_tokens", "precision", "method", "chat", "thinking")
            method = None if self.method is None else get_method(self.method)
            how = (prompting, self.max_tokens, self.precision or "float32")
            name = tidy_name(str(model))
            return ZeroShot(name, tests.limits, *how, tests.problems, batch_size, method, **chat)
        if hasattr(model, "config") and hasattr(model, "generate"):
            self._takes("A loaded model", "name", "max_tokens", "tokenizer", "chat", "thinking")
            if not hasattr(self.tokenizer, "chat_template"):
                raise NumeracyError("A loaded model needs its tokeniser, as `tokenizer`.")
            asked |= chat
            return LoadedRun(**asked, loaded=model, tokenizer=self.tokenizer, batch_size=batch_size)
        if not callable(model) or hasattr(model, "config"):
            raise NumeracyError(
                "The model must be a hub name, a folder or a function, or a transformers model "
                "that can generate."
            )
        self._takes("A function", "name")
        return FunctionRun(**asked, function=model, batch_size=batch_size)

    def _takes(self, kind: str, *names: str) -> None:
        for option, value in self._asdict().items():
            if value is not None and option not in names:
                raise NumeracyError(f"{kind} takes no {option}.")
