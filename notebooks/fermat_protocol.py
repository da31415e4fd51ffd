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
# # The model, or the protocol?
#
# An accuracy measures a model together with the rule that reads its output and the room it was
# given to write. This chapter asks two questions that the talk leaves open. How much of the zero
# in "1000+ comma" is the scorer? And how much does the limit of 16 tokens cost?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import scorer, token_limit
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## Two scorers
#
# The authors' scorer removes spaces and takes the last unsigned integer or decimal. Ours,
# `strict`, finds the answer and reads it as a person would. It gives no credit to an output that
# was cut off before it finished a marked answer. A marked answer is one that the model labels, as
# in "The answer is 8."
# [Scoring](../docs/scoring.md) gives both rules in full.

# %%
scorer.cases()

# %% [markdown]
# A new scorer needs an outside check. GSM8K's authors (Cobbe and others, 2021) published real
# models' solutions, each with a verdict. A disagreement is explained by how the solution ends:
# the authors' scorer drops a minus sign, and keeps only the digits after a comma.

# %%
scorer.check(evidence)

# %% [markdown]
# Every stored output is scored both ways.

# %%
scorer.side_by_side(evidence)

# %% [markdown]
# ## How much of the zero is the scorer?
#
# The authors' scorer reads `667,488` as 488.

# %%
scorer.comma_ceiling(evidence)

# %% [markdown]
# That is what the scorer could hide. What it does hide shows when the same outputs are scored
# again.

# %%
scorer.comma_zero(evidence)

# %% [markdown]
# ## How much does the token limit cost?
#
# A model that starts to explain is cut off before it reaches an answer, and the authors' scorer
# takes whichever number came last.

# %%
token_limit.cut_off(evidence)

# %% [markdown]
# More room can win a problem, when the explanation ends on the right answer. It can also lose
# one, when the cut happened to fall just after the right number. The longer runs differ from the
# headline ones in the limit alone.

# %%
token_limit.cost(evidence)

# %% [markdown]
# ## Provenance
#
# The outputs are those of the [zero-shot runs](fermat_zero_shot.ipynb#provenance). The scorers are
# also checked on GSM8K's published solutions, which [Data](../docs/data.md) credits.
#
# ## Run it yourself
#
# ```sh
# papermill notebooks/fermat_protocol.ipynb out.ipynb \
#     -p profile smoke -p model google/flan-t5-small
# ```
#
# [Rerunning](../docs/rerunning.md) lists the parameters and profiles.
