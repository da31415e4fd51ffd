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
# # FERMAT, zero-shot
#
# Does a model that can add 5 and 25 in a story also add 5.0 and 25.0, or five and twenty-five?
# FERMAT (Sivakumar and Moosavi, ACL 2023) asks each of its word problems in 19 *views*: the same
# text with other numbers. If accuracy moves between views, the numbers moved it.
#
# This chapter reruns the talk's two zero-shot tables. A **reported** figure is the talk's. A
# **measured** figure comes from this code.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import comparison, context
from numeracy.report.chapters import agreement, claims, misses, zero_shot
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## The benchmark

# %%
zero_shot.views()

# %%
zero_shot.operation_counts(evidence)

# %% [markdown]
# ## Method
#
# Each model answers with no training and no examples. The protocol, named `talk`, follows the
# authors' code: at most 16 tokens of output, and their scorer, which takes the last unsigned
# number in it.
#
# The talk leaves some things open. **Our choices** are greedy decoding in float32; the prompt
# `Please answer this question:` for FLAN models, the authors' own for T0 and NT5, and none for the
# others; and pooling all views for the table by operation. They were fixed before the runs.
# [Evaluating a model](../docs/evaluating.md) has the details.
#
# ## Accuracy by view

# %%
comparison.by_view(evidence)

# %% [markdown]
# Every view asks the same problems, so a view can be compared with Original problem by problem.
# The first four below keep the values and change only their form or order. The others draw new
# numbers. Part of a fall on Worded can be the scorer, which reads no words.

# %%
zero_shot.changes(evidence)

# %% [markdown]
# ## Accuracy by operation
#
# Where a model ran on a sample, this table uses only the problems that it saw in every view.

# %%
comparison.by_operation(evidence)

# %% [markdown]
# ## What the outputs are
#
# An accuracy near zero says little about what a model does instead of answering.

# %%
zero_shot.error_kinds(evidence)

# %% [markdown]
# Copying can be right by luck. If 8 sweets lose 4, a model that merely repeats "4" scores a
# point. Small numbers coincide far more often than large ones, so some of the fall in accuracy
# between views is a fall in luck.

# %%
zero_shot.lucky_copies(evidence)

# %% [markdown]
# ## Does it match the talk?
#
# Most reported cells are near zero, and a broken model would match those too. Two tests are
# harder to pass: whether the views come in the same order, and whether the larger reported cells
# lie in our intervals.

# %%
agreement.summary(evidence)

# %% [markdown]
# ## The misses
#
# The protocol was not changed to bring any of these closer.

# %%
misses.listing(evidence) + misses.sampling(evidence)

# %% [markdown]
# ### Is a reported figure one run?
#
# An accuracy from one run is a whole count of right answers, divided by the number of items. A
# mean of several runs usually is not. A row that fits only a mean of three was probably averaged
# over three prompts, which the talk does not name. Our row is one prompt.

# %%
misses.runs_behind(evidence)

# %% [markdown]
# ### How much does the prompt matter?
#
# The authors' code has five prompts. Each is run here on Original, under its own method name.

# %%
misses.prompts(evidence)

# %% [markdown]
# ### Is BART only repeating the question?
#
# BART was pretrained to restore its input, and untuned it mostly writes the question out again.
# Its score then depends on where the token limit cuts the question off. The *echo* below uses no
# model: it repeats each question, cut as BART's tokeniser would cut it.

# %%
misses.echoes(evidence)

# %% [markdown]
# ## What it means
#
# The story is the same in every view, so a change between views comes from the numbers. It need
# not come from arithmetic: a model that is seldom right also gains and loses by copying, and by
# what the scorer can read. [A later chapter](fermat_protocol.ipynb) measures the scorer's part.
# To judge a model, look at several views, and at its outputs.

# %%
claims.of_chapter(evidence, "fermat_zero_shot")

# %% [markdown]
# ## Provenance

# %%
context.provenance(evidence, "zero_shot")

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/fermat_zero_shot.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
