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
# # Digit aggregation
#
# A subword tokeniser cuts a number wherever its training text happened to suggest. One token for
# each digit is regular, but leaves the model with no vector for the number as a whole. The talk
# makes one, as a weighted sum of the digits' embeddings. Does that vector put numbers in order,
# and can another do better?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import knn, reported_gains, splits
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## How tokenisers split numbers

# %%
splits.examples(evidence)

# %%
splits.irregularity(evidence)

# %% [markdown]
# ## Do close numbers get close vectors?
#
# For each number, take its k nearest by value and its k nearest by embedding. **F1** is the share
# that are the same. The talk shows this as a chart without values, so every figure here is
# measured. The sets of numbers, k, the Euclidean distance and the treatment of ties are our
# choice. [Number methods](../docs/digits.md) gives those, and each aggregator's formula.

# %%
knn.findings(evidence)

# %%
knn.by_length(evidence)

# %%
knn.table(evidence)

# %%
knn.by_k(evidence)

# %% [markdown]
# Read these with the two controls. Random vectors know nothing of numbers, so what an aggregator
# scores on them comes from its formula, and only a gap above that comes from the model. At k =
# 10, a number's nine fellows in its own ten fill most of the places in any case. A smaller k asks
# whether the digits themselves are in order. And a number's value times one fixed vector is a
# perfect number line that has thrown the digits away. So a high F1 does not show that a model can
# use the vector.
#
# ## Where a weighted sum fails
#
# 199 and 200 share no digit, so no weighted sum of their digits puts them side by side. Our
# **odometer** blends each digit's embedding toward the next digit's, by the fraction that the
# lower places make up. In 199 the first digit has turned 99% of the way from 1 to 2.

# %%
knn.neighbours(evidence)

# %%
knn.number_line(evidence)

# %% [markdown]
# The odometer pays for its order. Each place weighs a twentieth of the one before, so the last
# digits of a long number barely move the vector, much as in the control. Only training can tell
# whether it helps.
#
# ## In the model
#
# The talk feeds its vector to the model at an extra token, `[AGG]`. It also uses it in an
# auxiliary loss.

# %%
reported_gains.table()

# %% [markdown]
# **Not run:** this table has no measured counterpart. Both methods, the odometer and three
# related methods are [in the library](../docs/digits.md#in-a-model), but no training with them is
# recorded, so this book makes no claim that any of them helps.
#
# ## How large must a change be?
#
# The talk gives no intervals, and its outputs for single items are not public. How much noise a
# change has depends on how often the two runs agree, so we try three assumptions, with McNemar's
# test. In the best case, the better run is right wherever the other is. All three take a view to
# be 1,111 independent items, as the talk's table does, and ignore that another training seed
# would give another model. That makes them generous. MAWPS is left out because its size is not
# given, and the operations because they pool the views.

# %%
reported_gains.thresholds()

# %%
reported_gains.standing_out()

# %% [markdown]
# ## Provenance

# %%
knn.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/digit_aggregation.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
