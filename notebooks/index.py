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
# # Numbers in the Mist: does it hold up?
#
# How do small language models handle numbers? Nafise Sadat Moosavi's talk "Numbers in the Mist:
# Towards Accurate Numerical Understanding in LMs" first measures what they get wrong, and then
# tries to mend it. This book runs those experiments again, as far as its hardware allows. It is an
# independent companion, not the authors' work. If the subject is new to you, start with [why
# numeracy matters](notebooks/why_numeracy.ipynb).

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare(None, globals())
runs

# %%
runs.show_verdicts("notebooks/")

# %% [markdown]
# ## The rule for a verdict
#
# | Verdict | When |
# |---|---|
# | supported | the interval leaves out zero, on the side that the claim says |
# | contradicted | it leaves out zero on the other side |
# | negligible | it holds zero and lies within 1.5 points of it, which is about the talk's gains |
# | smaller than reported | it is wider and holds zero, but leaves out the size that was reported |
# | inconclusive | it holds zero and neither of those applies, or the training had only one seed |
# | not run | the runs that the contrast needs are missing |
#
# A claim has a row for every scale at which it was tested. That is the talk's own scale; or the
# *miniature*, a tiny model for which [a testbed](notebooks/testbed.ipynb) gives narrow intervals;
# or a short run of a pretrained model. **Only the first is a reproduction.** The reported size of
# `[AGG]` and of the auxiliary loss is the mean of the talk's changes on its ten views. For the
# miniature, which the talk does not have, it is also a mean over the talk's three models.
#
# Three cautions. The first four contrasts and the kNN one were chosen after their runs were
# recorded, and so was judging the zero-shot claims model by model. Those use the [strict
# scorer](docs/scoring.md) on models that are seldom right, so their accuracy has little room to
# differ, and copying a small number from the question [can be right by
# luck](notebooks/fermat_zero_shot.ipynb#what-the-outputs-are). A model that is never right has no
# row. And the talk's digit weights order numbers nearly as well [with random
# embeddings](notebooks/digit_aggregation.ipynb).
#
# ## Provenance
#
# A **reported** figure is copied from the talk. A **measured** figure is computed from stored model
# outputs each time the book is built, and comes with its 95% interval and its number of items. The
# two are never mixed. Each chapter ends with the models, seeds and hardware of its runs.
#
# | To | See |
# |---|---|
# | read single outputs, or try the digit weights | [Explore](notebooks/explorer.ipynb) |
# | find a table of the talk, or fill what is not run | [Coverage](notebooks/coverage.ipynb) |
# | know which test items are faulty | [An audit of FERMAT](notebooks/fermat_audit.ipynb) |
# | test another model, on any problems | [Test your own model](notebooks/your_model.ipynb) |
# | know what we did differently | [Departures](departures.md) |
# | look up a term, a paper or a licence | [Glossary](glossary.md), [References](references.md) |
