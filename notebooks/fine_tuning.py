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
# # Fine-tuning
#
# The talk fine-tunes five models on 200,000 examples, made from 100 templates that mathematics
# teachers wrote. It then asks how much of their success comes from having seen the same numbers.
#
# Two processor cores cannot repeat that, so this chapter does two smaller things. It trains a
# **miniature**: a T5 of under half a million weights that starts from nothing, on as many
# examples as the talk has, but with smaller numbers. It can show which effects appear in a small
# model. And it starts the talk's own recipe on three of its **pretrained** models, and stops
# early. Neither reproduces the talk's figures. [Training](../docs/training.md) gives the recipes.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing
seeds = None  # training seeds, such as [1, 2]; None is the profile's

# %%
from numeracy.report import context
from numeracy.report.chapters import claims, fine_tuning, pretrained
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %%
fine_tuning.training(evidence)

# %% [markdown]
# ## What does the miniature learn?
#
# Three things were kept out of training, and are tested apart. **Combinations** are operands that
# never met in one example. **Numbers** are examples with an operand that never occurred at all,
# even as an answer. **Templates** are wordings that the model never read; each seed holds out
# different ones. The design was fixed before any of these sets was scored. But its trials used
# twelve templates as development data, and some of those are test templates here, so the last row
# leaves them out.
#
# Long numbers occur only in sums and differences, and only a division divides evenly by design.
# So the numbers themselves hint at the operation, and some of the accuracy on unseen templates
# comes from that hint, not from reading.

# %%
fine_tuning.held_out(evidence)

# %% [markdown]
# ## On FERMAT
#
# FERMAT is a harder test: other authors, distractor numbers, and views far outside the
# miniature's ranges. No model here was trained on numbers in words, on a FERMAT problem, or on a
# template that resembles one. A measured row with a small share of the talk's training says
# nothing against the reported row above it.

# %%
fine_tuning.by_view(evidence)

# %%
fine_tuning.by_operation(evidence)

# %% [markdown]
# ## The start of the talk's recipe
#
# The `cpu` profile gives each pretrained model about an hour of one core, with the talk's
# numbers, digit tokens, batch size and learning rate. Its departures are our choice: the rate
# rises for a tenth of the run and has fallen to zero by its end, the seven faulty templates are
# left out, and decoding is greedy. The `paper` profile has none of these.

# %% [markdown]
# As in the talk, development accuracy picks the step that is kept, and the loss only breaks ties.
# Near the floor, one lucky answer can therefore keep an early step whose loss is worse.

# %%
pretrained.curves(evidence)

# %% [markdown]
# Accuracy is near the floor after so little training. The [graded measures](../docs/scoring.md)
# and the probability of the right answer can move before it does.

# %%
pretrained.graded(evidence)

# %%
pretrained.likelihood(evidence)

# %% [markdown]
# ## Does overlap with training help?
#
# Each FERMAT item is classed by what it shares with the examples that the miniature saw. The
# talk shows this only as a chart, so there is no reported figure. The authors released no code
# for it: comparing operands by value, and the class Unseen, are our choice.

# %%
fine_tuning.dependency(evidence)

# %% [markdown]
# Small numbers are both seen more often and easier, so that chart overstates what overlap does.
# Within one view the numbers are closer in size. Even there the classes differ in more than
# overlap: a product can be Exact only if it is small enough for the training ranges, and short
# operations repeat more often than long ones.

# %%
fine_tuning.dependency_within_views(evidence)

# %% [markdown]
# The fairest comparison holds both the view and the operation fixed, and averages over those groups
# with Mantel and Haenszel's weights. It still compares different problems, so it shows an
# association, not a cause.

# %%
fine_tuning.overlap(evidence)

# %% [markdown]
# ## What it means
#
# If a model does better on operands that it has seen, part of its accuracy is recall, and a test
# with familiar numbers overstates its skill. To judge a fine-tuned model, hold out numbers and
# wordings as well as examples. The short runs of pretrained models are too near the floor to test
# this claim.

# %%
claims.of_chapter(evidence, "fine_tuning")

# %% [markdown]
# ## Provenance

# %%
fine_tuning.provenance(evidence)

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy train --model miniature --out my-miniature
# numeracy evaluate --model my-miniature
# papermill notebooks/fine_tuning.ipynb out.ipynb -p profile smoke
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
