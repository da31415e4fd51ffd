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
# # Coverage of the talk
#
# Where is each table and chart of the talk, and how much of it has been measured again?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import coverage
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## Tables
#
# A reduced run has a sample of the problems, or a small share of the talk's training. The
# miniature is none of the talk's models, so it is never a counterpart.

# %%
coverage.table(evidence)

# %% [markdown]
# ## Charts and other figures
#
# The talk's charts have no values, so they have no reported figures. The [front
# page](../index.ipynb) says which of them were run.
#
# | In the talk | Here | Notebook |
# |---|---|---|
# | three everyday tasks | [Why numeracy matters](why_numeracy.ipynb) | `why_numeracy` |
# | the views, and problems by operation | [FERMAT](fermat_zero_shot.ipynb) | `fermat_zero_shot` |
# | training dependency | [Fine-tuning](fine_tuning.ipynb) | `fine_tuning` |
# | augmentation | [Does diversity beat size?](augmentation.ipynb) | `augmentation` |
# | MetaMath's example and results | [Bootstrapping](bootstrap.ipynb) | `bootstrap` |
# | pretraining, in and out of domain | [Pretraining](pretraining.ipynb) | `pretraining` |
# | kNN F1 | [Digit aggregation](digit_aggregation.ipynb) | `digit_aggregation` |
#
# ## Provenance
#
# The reported cells are copied from the talk's tables. The measured ones are counted in the runs of
# this book, each time it is built.
#
# ## Fill the rest
#
# The `paper` profile has a full run for every reported cell. It needs a GPU, and has not been run.
#
# ```sh
# numeracy book --profile paper --rerun --dry-run    # the runs, downloads, disk and time
# numeracy book --profile paper --rerun              # all of them
# papermill notebooks/fine_tuning.ipynb out.ipynb -p profile paper -p rerun true    # one notebook
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
