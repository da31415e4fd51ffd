"""Evaluations of a function, a loaded model or an endpoint, and the choice of a model's run."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from numeracy.digits.methods import Method
from numeracy.digits.own_methods import get_method
from numeracy.digits.tokenization import Message, as_text
from numeracy.errors import NumeracyError, check_count
from numeracy.files import Journal
from numeracy.models.checkpoint import tidy_name
from numeracy.models.completions import Reply
from numeracy.models.endpoint import CONCURRENCY, MOST_CONCURRENT, Endpoint, check_url
from numeracy.models.protocol import CHAT_TOKENS, MOST_TOKENS, Protocol, filled, protocol_in_memory
from numeracy.models.replies import Replies
from numeracy.runs.answering import (
    BATCH_SIZE,
    Answers,
    answers_of,
    decoding_changes,
    key_of,
    output_row,
)
from numeracy.runs.evaluation import TestSet, ViewsRun, ZeroShot, check_name, items_behind
from numeracy.runs.prompting import Prompting, earlier_turns
from numeracy.runs.store import Row, Run, Store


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
    """A model behind an OpenAI-compatible server answers.

    Its replies are kept by prompt in the `store`, for every run that asks the same.
    """

    url: str
    concurrency: int
    store: Store

    may_change = True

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
        """A server tells little of its model's version, so its address stands for that."""
        return self.url.rstrip("/")

    def notes(self) -> dict[str, Any]:
        return super().notes() | {"served_model": self._replies.served_model}

    def compute(self, journal: Journal) -> tuple[Iterable[Row], dict[str, Any]]:
        with self._lock():
            entries = [entry for entry in journal.entries if "outputs" in entry]
            final = self._final({k: row for it in entries for k, row in it["outputs"].items()})
            for entry in entries:
                entry["outputs"] = {k: row for k, row in entry["outputs"].items() if k in final}
            return super().compute(journal)

    def refreshed(self, run: Run) -> list[Row]:
        """Its rows, if the same model is still served. What is not final is asked again."""
        with self._lock():
            outputs = self._final({key_of(row["view"], row["index"]): row for row in run.rows()})
            if waiting := {k: prompt for k, prompt in self._prompts.items() if k not in outputs}:
                _, batches = self.answer(list(waiting.values()))
                rows = {prompt: row for batch in batches for prompt, row in batch.items()}
                outputs |= {key: rows[prompt] for key, prompt in waiting.items()}
        return self.rows(outputs)

    def answer(self, prompts: list[str]) -> Answers:
        def batches() -> Iterator[dict[str, Row]]:
            for group in self._replies.each(prompts):
                yield {prompt: _row_of(reply) for prompt, reply in group.items()}
            self._replies.announce_reuse()

        self._adopt_earlier_runs()
        return {"engine": "endpoint", "concurrency": self.concurrency}, batches()

    @property
    def _replies_file(self) -> Path:
        """Runs share it if they differ only in their prompts."""
        shared = [self.model, self.revision(), *_context_of(self.settings)]
        name = hashlib.sha256(json.dumps(shared).encode()).hexdigest()[:24]
        return self.store.root / "replies" / f"{name}.jsonl"

    def _lock(self) -> FileLock:
        self._replies_file.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self._replies_file.with_suffix(".lock"))

    @cached_property
    def _replies(self) -> Replies:
        earlier, limit = _context_of(self.settings)
        endpoint = Endpoint(self.model, self.url, 0, earlier, self.concurrency)
        return Replies(endpoint, 0, limit, self._replies_file)

    def _final(self, outputs: Mapping[str, Row]) -> dict[str, Row]:
        """Those of this run's stored outputs that stand. It fails if the model has changed."""
        replies = {key: _reply_in(row, self._prompts[key]) for key, row in outputs.items()}
        self._replies.adopt(replies.values())
        return {key: outputs[key] for key, reply in replies.items() if reply.is_final}

    def _adopt_earlier_runs(self) -> None:
        """Takes in what this model replied in runs whose release kept no replies by prompt."""
        for run in self.store.runs():
            is_same = run.matches({"model": self.model, "revision": self.revision()})
            is_earlier = is_same and "served_model" not in run.manifest
            if is_earlier and _context_of(run.settings) == _context_of(self.settings):
                with suppress(NumeracyError):  # another model's, or its items cannot be had
                    rows, template = run.rows(), run.settings["prompt"]
                    prompts = (filled(template, it.question) for it in items_behind(run, rows))
                    self._replies.adopt(map(_reply_in, rows, prompts))


def _context_of(settings: Mapping[str, Any]) -> tuple[list[Message], int]:
    """What determines a model's reply besides its prompt: the earlier turns and the token limit."""
    return earlier_turns(settings), settings["max_tokens"]


def _row_of(reply: Reply) -> Row:
    row = output_row(reply.text, reply.cut_off, reply.fault)
    return row | ({"sampled": True} if reply.sampled else {})


def _reply_in(row: Row, prompt: str) -> Reply:
    rare = {name: row[name] for name in ("fault", "sampled") if name in row}
    return Reply(row["output"], row["truncated"], prompt=prompt, **rare)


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

    def spec(
        self, model: Any, tests: TestSet, prompting: Prompting, batch_size: int, store: Store
    ) -> ViewsRun:
        """The run for a model of any kind."""
        asked: dict[str, Any] = {"test_set": tests, "prompting": prompting, "name": self.name}
        asked["max_tokens"] = self.max_tokens
        if isinstance(model, str) and self.base_url is not None:
            self._takes("An endpoint", "max_tokens", "base_url", "concurrency")
            at_once = CONCURRENCY if self.concurrency is None else self.concurrency
            asked["name"] = model
            return EndpointRun(**asked, url=self.base_url, concurrency=at_once, store=store)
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
