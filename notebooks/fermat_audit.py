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
# # An audit of FERMAT
#
# A model cannot be blamed for an item that has no right answer. This chapter checks every
# released item, and asks whether the faults change the tables.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import audit
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## Method
#
# The audit reads the numbers in each question, in digits or words, and compares them with the
# item's equation. It works the equation out exactly and compares that with the gold. Then it
# lines the question up with the same problem in Original, to check that each number still plays
# its part in the story.
#
# Where Original shows one value twice, lining up cannot tell which is which. For those problems
# the audit uses a model-labelled reading of the story. It does not check that Original's own
# equation fits its story, or that a story with new numbers makes sense: a view may well invite
# 0.03 friends to a party.
#
# ## Faults
#
# An item with a missing operand, a missing repeat or swapped operands cannot be answered from its
# question. A rounded gold can be, but the authors' scorer accepts only the same rounding. A stray
# number leaves the item answerable.

# %%
audit.faults(evidence)

# %% [markdown]
# ## Two denominators for Commuted
#
# Swapping the numbers of a subtraction or a division changes the answer, so Commuted has
# placeholders for many problems.

# %%
audit.denominators(evidence)

# %% [markdown]
# The other tables of this book divide by the real items, and no model is asked a placeholder.
#
# ## The tables on clean items
#
# A clean item has none of the faults above. Rounded golds all come from divisions, so in the
# views with large numbers the clean items also hold fewer divisions.

# %%
audit.clean_views(evidence)

# %%
audit.clean_operations(evidence)

# %% [markdown]
# ## Provenance
#
# The faults are found by rule in [FERMAT's released files](../docs/data.md). The accuracies are
# those of the [zero-shot runs](fermat_zero_shot.ipynb#provenance).
#
# ## Run it yourself
#
# `numeracy audit` repeats the audit from the data, and prints the counts and the clean
# accuracies.
