"""Times one model on the same FERMAT questions: the authors' way, in lm_eval, in plain
CTranslate2, and in numeracy. A chat model gets 256 tokens, and is timed in lm_eval and numeracy.

Each way has a process of its own. Loading the model and one first question are not timed.
"""

import argparse
import json
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean

import ctranslate2
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from numeracy.fermat.sets import Fermat, items_of
from numeracy.models.catalogue import FLAN_BASE
from numeracy.models.checkpoint import locate
from numeracy.models.ct2_engine import converted
from numeracy.models.generation import Generator
from numeracy.models.hardware import product_rate
from numeracy.models.protocol import PROMPTS, TALK_TOKENS, protocol_of
from numeracy.runs.answering import BATCH_SIZE
from numeracy.runs.evaluation import PRECISIONS
from numeracy.scoring.scorers import answer_of

THREADS = int(os.environ.setdefault("OMP_NUM_THREADS", str(len(os.sched_getaffinity(0)))))
HARNESS_BATCHES = (16, 32, 64, 128)
CHAT_TOKENS = 256


def load(name):
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    return model.eval(), AutoTokenizer.from_pretrained(name)


def padded(name, size=4):
    model, tokenizer = load(name)

    def answer(prompts):
        for first in range(0, len(prompts), size):
            batch = prompts[first : first + size]
            inputs = tokenizer(batch, padding="max_length", max_length=512, return_tensors="pt")
            written = model.generate(**inputs, max_length=TALK_TOKENS, num_beams=1)
            yield from tokenizer.batch_decode(written, skip_special_tokens=True)

    return answer


def harness(name, size):
    """With the two repairs of docs/harness.md."""
    model, tokenizer = load(name)
    model.tie_weights = lambda *args, **kwargs: None
    backend = HFLM(model, tokenizer=tokenizer, backend="seq2seq", batch_size=size)
    options = {"until": [], "max_gen_toks": TALK_TOKENS, "max_length": TALK_TOKENS}
    return lambda prompts: backend.generate_until(
        [Instance("generate_until", {}, (prompt, options), 0) for prompt in prompts], True
    )


def chat_harness(name, size):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    backend = HFLM(model, tokenizer=AutoTokenizer.from_pretrained(name), batch_size=size)

    def request(prompt):
        turn = backend.apply_chat_template([{"role": "user", "content": prompt}])
        return Instance("generate_until", {}, (turn, {"until": [], "max_gen_toks": CHAT_TOKENS}), 0)

    return lambda prompts: backend.generate_until(list(map(request, prompts)), True)


def plain_ctranslate2(name):
    """Reuses the conversion that numeracy checked. An unchecked one must not enter its cache."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    folder = converted(locate(name), tokenizer, lambda: load(name)[0], lambda _: False)
    model = ctranslate2.Translator(str(folder), compute_type="float32", intra_threads=THREADS)

    def answer(prompts):
        tokens = [tokenizer.convert_ids_to_tokens(tokenizer.encode(each)) for each in prompts]
        options = {"beam_size": 1, "max_batch_size": 32, "max_decoding_length": TALK_TOKENS - 1}
        for result in model.translate_batch(tokens, **options):
            written = tokenizer.convert_tokens_to_ids(result.hypotheses[0])
            yield tokenizer.decode(written, skip_special_tokens=True)

    return answer


def ours(name, precision):
    tokens = CHAT_TOKENS if protocol_of(name).is_chat else TALK_TOKENS
    generator = Generator.open(locate(name), tokens, precision)

    def answer(prompts):
        batches = generator.answer(prompts, BATCH_SIZE)
        outputs = {prompt: each.text for batch in batches for prompt, each in batch.items()}
        return [outputs[prompt] for prompt in prompts]

    return answer


def timed(prompts, way, *settings):
    """Questions a second, peak gigabytes, and the outputs."""
    answer = way(*settings)
    list(answer(prompts[:1]))
    clock = time.perf_counter()
    outputs = [text.strip() for text in answer(prompts)]
    rate = len(prompts) / (time.perf_counter() - clock)
    return rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, outputs


def operations(name, prompts, outputs):
    """Of the linear layers, for a mean question with no padding."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    read, written = (fmean(map(len, tokenizer(texts).input_ids)) for texts in (prompts, outputs))
    with torch.device("meta"):
        model = AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(name))
    reading = ("encoder.", ".EncDecAttention.k", ".EncDecAttention.v", "r_attn.k_", "r_attn.v_")
    return sum(
        2 * layer.weight.numel() * (read if any(part in path for part in reading) else written)
        for path, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=FLAN_BASE)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument(
        "--batches",
        type=int,
        nargs="+",
        default=HARNESS_BATCHES,
        help="batch sizes to try in lm_eval",
    )
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    name, wording = given.model, PROMPTS[protocol_of(given.model).prompt]
    is_chat = protocol_of(name).is_chat
    items = items_of(Fermat(), {"Original": given.questions})
    prompts = list(dict.fromkeys(wording.format(question=item.question) for item in items))

    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:

        def run(way, *settings):
            print(way.__name__, *settings, file=sys.stderr)
            return pool.submit(timed, prompts, way, name, *settings).result()

        pool.submit(timed, prompts[:1], ours, name, "float32").result()  # converts the model
        found = {} if is_chat else {"padded": run(padded)}
        by_batch = {size: run(chat_harness if is_chat else harness, size) for size in given.batches}
        best = max(by_batch, key=lambda size: by_batch[size][0])
        found |= {"lm_eval": by_batch[best], "numeracy": run(ours, "float32")}
        if not is_chat:
            found["ctranslate2"] = run(plain_ctranslate2)
            found |= {f"numeracy_{each}": run(ours, each) for each in PRECISIONS[1:]}

    def same(outputs, part=str):
        first = next(iter(found.values()))[2]
        return fmean(part(a) == part(b) for a, b in zip(outputs, first, strict=True))

    def final(text):
        return number.value if (number := answer_of(text)) else None

    print(f"{name}: {len(prompts)} questions, {THREADS} threads, lm_eval in batches of {best}")
    for way, (rate, memory, outputs) in found.items():
        print(
            f"{way:15}{rate:6.2f} a second, {memory:.1f} GB, same text {same(outputs):.1%}, "
            f"same last number {same(outputs, final):.1%}"
        )
    rate, _, outputs = found["numeracy"]
    if not is_chat:
        achieved, possible = rate * operations(name, prompts, outputs), product_rate(torch.float32)
        print(f"{achieved / possible:.0%} of a matrix product's {possible / 1e9:.0f} GFLOP/s")
    if given.json:
        print(
            json.dumps({way: each[0] for way, each in found.items()} | {"agreement": same(outputs)})
        )


if __name__ == "__main__":
    main()
