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
seeds = None  # training seeds, such as [1, 2]; None is the profile's
methods = None  # arms to set beside the baseline, such as ["agg"]; None is all

# %%
from numeracy.report import context
from numeracy.report.chapters import aggregation, claims, knn, reported_gains, splits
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
# A number has N digits, with embeddings $d_1$ to $d_N$, most significant first. The talk's vector
# weighs the earlier ones more, and leaves a single digit as it is:
#
# $$
# W = \sum_{i=1}^{N} w_i d_i, \qquad w_i = 2^{N-i} \, \frac{3 (N+1-i) (N+2-i)}{N (N+1) (N+2)}
# $$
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
# lower places make up. In 199 the first digit has turned 99% of the way from 1 to 2. You can
# [try any number](explorer.ipynb).

# %%
knn.neighbours(evidence)

# %%
knn.number_line(evidence)

# %% [markdown]
# The odometer pays for its order. Each place weighs a twentieth of the one before, so the last
# digits of a long number barely move the vector, much as in the control. Only training can tell
# whether it helps.

# %% [markdown]
# ## Does it help in training?
#
# The talk feeds its vector to the model at an extra token, `[AGG]`. It also uses it in an
# auxiliary loss, on the distance between the predicted number p and the label l:
#
# $$
# L = \lambda L_{\text{CE}} + (1 - \lambda) \log_2 \| W(p) - W(l) \|
# $$
#
# We add a control that has the token without the vector, the odometer, a form of the loss that has
# a gradient, and three methods from other papers. [Number methods](../docs/digits.md#in-a-model)
# defines them all. Our Fourier arm only adds a vector at `[AGG]`. Its paper also replaces the digit
# tokens and the output layer, so the arm is no test of that paper's claim.
#
# Two processor cores can compare them only in the [miniature](fine_tuning.ipynb), which learns
# from scratch. What helps it need not help a pretrained model. Within a seed, every arm sees the
# same examples in the same order. The deciding test was fixed before any arm ran: test examples
# whose operands never come together in training. An arm is distinguishable from Digits if its
# interval, widened by Bonferroni's rule for the number of arms, leaves out zero.

# %%
aggregation.verdict(evidence)

# %%
aggregation.by_length(evidence)

# %% [markdown]
# The talk does not give lambda, the share of the cross-entropy in its auxiliary loss. We try it
# on development data. The pretrained models take the miniature's value.

# %%
aggregation.weights(evidence)

# %% [markdown]
# ## The talk's table
#
# MAWPS is for testing only, and most of FERMAT's problems are also in it. Its second column
# leaves out every problem that shares 60% of its words with one of FERMAT's. The talk does not
# say which part of MAWPS it took, and it counts the 500 problems that cannot be commuted as
# wrong, where we leave them out.

# %%
aggregation.talk_table(evidence)

# %% [markdown]
# A short run of a pretrained model stays near the floor in accuracy. Graded measures can still
# tell two such runs apart. Expect little from the auxiliary loss here. As written, it reaches only
# the ten digit embeddings, and a hundredth of the loss hardly moves them in so few steps. A row of
# zeros therefore says nothing of a full run.

# %%
aggregation.graded(evidence)

# %% [markdown]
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
# ## What it means
#
# Putting numbers in order and helping a model are separate claims. The first can hold by the
# formula alone, as the random embeddings show, so it is no evidence for the second. And the talk
# adds its methods to digit embeddings that are already trained, while the miniature's start from
# nothing. Only a full run of a pretrained model can test the talk's gains.

# %%
claims.of_chapter(evidence, "digit_aggregation")

# %% [markdown]
# ## Provenance

# %%
knn.provenance(evidence)

# %%
aggregation.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# papermill notebooks/digit_aggregation.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
