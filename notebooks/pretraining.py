# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Arithmetic-based pretraining
#
# Subwords cut a number arbitrarily, but a model knows the frequent ones well. Digits are regular,
# but throw that knowledge away. Petrak, Moosavi and Gurevych extend a model's pretraining with
# two losses. A **contrastive** loss draws a number's digit form toward its subword form.
# **Inferable Number Prediction** (INP) masks a number that follows from a table or passage, and
# asks for it. Does the model then do better on tasks with numbers in them?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["both"]; None is all

# %%
from numeracy.report import context
from numeracy.report.chapters import claims, inp, pretraining
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %%
inp.reported()

# %% [markdown]
# ## Which numbers are inferable?
#
# Each example has one mask, for all of one number, and records why that number follows. This table
# and its text are model-written. The source cells are in brackets.

# %%
inp.worked_examples()

# %% [markdown]
# The authors released their own splits, as pairs of a context and a sentence. We ran [our
# rules](../docs/pretraining.md#which-numbers-are-masked) on those too. On InfoTabs they keep any
# number of an entailed hypothesis, such as the 1500 in "more than 1500 pounds", which no table
# determines. We keep a number only if we can name its source. Their DROP and SciGen splits come
# from the full training sets. Ours come from DROP's development set, split by passage, and from
# SciGen's few-shot setting.

# %%
inp.splits(evidence)

# %% [markdown]
# A table of many figures has very many sums, differences, products and quotients, so a number can
# pass the rule by accident. Where the random column comes near the real one, an example's stated
# reason is probably not its author's.

# %%
inp.chance(evidence)

# %% [markdown]
# ## Do the two forms meet?
#
# A number's vector is the mean of its last encoder states: $c_i$ as digits, and $s_i$ as subwords.
# Each digit form must pick out its own subword form among the batch's other values:
#
# $$
# L_C = -\log \frac{e^{20 \cos(c_i, s_i)}}{\sum_j e^{20 \cos(c_i, s_j)}}, \qquad
# L = \frac{L_C + L_{\text{INP}}}{2}
# $$
#
# There are four arms: no extension, each loss alone, and the mean of both. All four read numbers
# as digits, so they differ in their pretraining alone. A number's two forms stand in the same
# sentence, so its place helps to match them, even before training.

# %%
pretraining.retrieval(evidence)

# %% [markdown]
# ## Masked numbers
#
# The two arms without INP have never been shown this task. The harder rival is to copy one of the
# context's numbers at random. Most masked numbers stand in the table as they are, so the columns
# part those from the ones that need arithmetic. Where the token limit cuts a context, the model
# may not see the source cell, while the rival still does.

# %%
pretraining.on_masks(evidence)

# %% [markdown]
# ## After fine-tuning
#
# Every arm is then fine-tuned on the same examples in the same order. No table, passage or paper
# of a test is in training. InfoTabs has three test sets: alpha1 is like its training set, alpha2
# has hypotheses edited to flip their label, and alpha3 has tables from other domains.

# %%
pretraining.on_task(evidence)

# %%
pretraining.curves(evidence)

# %% [markdown]
# ## The other tasks
#
# Two processor cores cannot give these any power. In the `cpu` profile they run once, on small
# subsets, to show that the path works.

# %%
pretraining.demonstrations(evidence)

# %% [markdown]
# ## Out of domain
#
# Does pretraining on one set's masked numbers carry over to another's? The model with no
# extension has never seen a mask, so learning the format is enough to beat it. Copying a number
# is the fairer rival.

# %%
pretraining.out_of_domain(evidence)

# %% [markdown]
# ## What it means
#
# Matching a number's two forms, filling a mask and doing the task are three tests, and a gain on
# one need not reach the next. Only the last judges the claim. On masks, the columns by reason show
# whether a model has learned to compute, or only to find a number in its context. The paper trains
# larger models on far more data, so a short run that finds no gain does not contradict it.

# %%
claims.of_chapter(evidence, "pretraining")

# %% [markdown]
# ## Provenance

# %%
pretraining.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy inp table results.csv --text report.txt --out masked.jsonl
# numeracy pretrain masked.jsonl --model google/flan-t5-small --out extended
# papermill notebooks/pretraining.ipynb out.ipynb -p profile smoke
# ```
#
# [Pretraining](../docs/pretraining.md) has the rules, the scores and our departures from the
# paper.
