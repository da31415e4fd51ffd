"""Asking through a chat template. The model is scripted, so these test plumbing alone."""

import shutil
from types import SimpleNamespace

import pytest
import transformers
from typer.testing import CliRunner

import numeracy
from numeracy import NumeracyError, cli
from numeracy.models.catalogue import SMOL
from numeracy.models.torch_engine import TorchEngine
from numeracy.runs.store import Run

QUESTION = "What is 2 plus 3?"
TURNS = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}"
ALWAYS_THINKS = TURNS + "{% if add_generation_prompt %}{{ '<think>\n' }}{% endif %}"
HAS_SWITCH = TURNS + "{% if enable_thinking is false %}<think></think>{% endif %}"
THINKS_IF_TOLD = TURNS + "{% if thinking %}<think>{% else %}</think>{% endif %}"
DATED = "Today is {{ strftime_now('%d %b %Y') }}. " + TURNS


@pytest.fixture(params=["folder", "loaded"])
def ask(request, shrunk, tmp_path, monkeypatch):
    """Evaluates a model that has a template and writes `reply`. Gives its prompt and its run."""
    folder = shutil.copytree(shrunk(SMOL), tmp_path / "model")
    (tmp_path / "p.csv").write_text(f"question,equation\n{QUESTION},2+3\n")

    def evaluate(template, reply="5<|im_end|>", special=(), **options):
        tokenizer, prompts = transformers.AutoTokenizer.from_pretrained(shrunk(SMOL)), []
        tokenizer.chat_template = template
        tokenizer.add_tokens(list(special), special_tokens=True)
        (folder / "chat_template.jinja").unlink(missing_ok=True)
        tokenizer.save_pretrained(folder)

        def generate(self, asked, decoding):
            prompts.extend(map(tokenizer.decode, asked))
            return [tokenizer.encode(reply) for _ in asked]

        monkeypatch.setattr(TorchEngine, "generate", generate)
        model = folder
        if request.param == "loaded":
            model = transformers.AutoModelForCausalLM.from_pretrained(folder)
            options |= {"tokenizer": tokenizer, "name": "mine"}
        asked = {"views": "Original", "out": tmp_path / "runs"} | options
        run = Run.open(numeracy.evaluate(model, tmp_path / "p.csv", **asked).folder)
        return SimpleNamespace(prompts=prompts, run=run, **run.rows()[0])

    return evaluate


@pytest.mark.parametrize("special", [(), ("<think>", "</think>")])
@pytest.mark.parametrize(
    ("reply", "is_right"), [("The answer is 5", False), ("Is it 6?</think>5<|im_end|>", True)]
)
def test_thinking_that_the_template_opened_is_no_answer(ask, reply, is_right, special):
    asked = ask(ALWAYS_THINKS, reply, special)
    assert asked.output == "<think>\n" + reply.removesuffix("<|im_end|>")
    assert asked.correct_strict is is_right
    assert "thinking_tags" in asked.run.settings  # so a run without them is not reused


def test_a_tag_in_the_users_own_text_opens_no_thinking(ask):
    assert ask(TURNS, prompt="{question} Work inside <think>").output == "5"


@pytest.mark.parametrize(
    ("template", "thinking", "ending", "output"),
    [
        (ALWAYS_THINKS, False, "<think>\n\n</think>\n\n", "5"),
        (HAS_SWITCH, False, "<think></think>", "5"),
        (HAS_SWITCH, None, "", "5"),
        (THINKS_IF_TOLD, None, "</think>", "5"),
        (THINKS_IF_TOLD, True, "<think>", "<think>5"),
    ],
)
def test_thinking_can_be_turned_on_and_off(ask, template, thinking, ending, output):
    asked = ask(template, thinking=thinking)
    assert (asked.prompts, asked.output) == ([f"user: {QUESTION}<|im_end|>{ending}"], output)
    assert ("no-thinking" in asked.run.manifest["method"]) is (thinking is False)


def test_a_template_gets_a_fixed_date(ask):
    asked = ask(DATED)
    assert asked.prompts == [f"Today is 26 Jul 2024. user: {QUESTION}<|im_end|>"]
    assert asked.run.settings["date"] == "2024-07-26"


def test_a_base_model_can_be_asked_without_its_template(ask):
    default, bare = ask(TURNS), ask(TURNS, chat=False)
    assert (bare.prompts, bare.run.settings["max_tokens"]) == ([QUESTION], 16)
    assert "no-chat" in bare.run.manifest["method"]
    assert ask(TURNS, chat=True).run.folder == default.run.folder != bare.run.folder


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        (None, {"chat": True}, "no chat template"),
        (None, {"thinking": False}, "no chat template"),
        (TURNS, {"thinking": False}, "cannot turn thinking on or off"),
        (HAS_SWITCH, {"chat": False, "thinking": False}, "--no-chat leaves out"),
        (TURNS, {"chat": "no"}, "True, False or None"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(ask, template, options, message):
    with pytest.raises(NumeracyError, match=message):
        ask(template, **options)


def test_the_command_takes_the_same_options(shrunk, tmp_path):
    folder = shutil.copytree(shrunk(SMOL), tmp_path / "model")
    (folder / "chat_template.jinja").write_text(HAS_SWITCH)
    asked = f"evaluate --model {folder} --problems builtin --limit 1 --out {tmp_path}".split()
    for option in ("--no-chat", "--no-thinking"):
        CliRunner().invoke(cli.app, [*asked, option, "--max-tokens", "1"], catch_exceptions=False)
    methods = {Run.open(file.parent).manifest["method"] for file in tmp_path.rglob("run.json")}
    assert methods == {"no-chat+tokens-1", "no-thinking+tokens-1"}
