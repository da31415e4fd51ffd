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

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
import numeracy

runs = numeracy.prepare(None, globals())
runs.show_answer()

# %%
runs.show_effects()

# %% [markdown]
# Nafise Sadat Moosavi's talk "Numbers in the Mist: Towards Accurate Numerical Understanding in LMs"
# shows what small language models get wrong about numbers, and then tries four ways to mend it.
# This book runs those experiments again. It is an independent companion, and not the authors' work.
#
# We had two CPU cores. They can test the talk's models as they are, but cannot train them in
# full. So the claims about training are tested on pretrained models that get a small share of it,
# and on a **miniature**, a tiny transformer that has read only arithmetic problems. Such a result
# is evidence about the idea, and not a reproduction. We also had a GPU briefly, and trained two
# models on it: FLAN-T5 base, by the same short recipe as on a CPU, and a **large miniature**
# of seven million weights.
#
# If the subject is new to you, start with [why numeracy matters](notebooks/why_numeracy.ipynb). If
# you have a model of your own, go to [what to do with it](notebooks/advice.ipynb). To run anything,
# [get started](start.md).
#
# ## Every claim and test

# %%
runs.show_verdicts("notebooks/")

# %%
runs

# %% [markdown]
# ## The rule for a verdict
#
# Each claim is judged by one difference in accuracy, in percentage points, and by its 95% interval.
#
# | Verdict | When |
# |---|---|
# | supported | the interval leaves out zero, on the side that the claim says |
# | contradicted | it leaves out zero on the other side |
# | negligible | with five or more seeds, a remedy's interval holds zero but not the claimed gain |
# | inconclusive | the interval holds zero and that does not apply, or a remedy had only one seed |
# | no verdict | we found no support, in a test that could hide the effect. Its row says why |
# | not run | the runs that it needs are missing |
#
# Our models are weaker than the talk's, so the **claimed gain** is relative. If the talk's model
# gains a tenth of its accuracy, the claimed gain is a tenth of our baseline's. For a model that the
# talk lacks, we take the average relative gain of those that it has. Where the talk prints no gain,
# we take 5% of the baseline.
#
# The opening paragraphs and the plot show one test of each claim. If any test found an effect, it
# is the one of those that is most like the talk's, which favours positive results. Otherwise it is
# the fair test that is most like the talk's. A tie goes to the larger model. The table has every
# test.
#
# A **reported** figure is copied from the talk. A **measured** figure is computed from stored model
# outputs each time the book is built. The two are never mixed.
#
# ## More detail
#
# ### What was chosen after the runs
#
# The differences that judge the first four claims and the one on digit embeddings were chosen after
# their runs were recorded. So was judging the first three claims model by model, with [our stricter
# scorer](docs/scoring.md), and so was the rule for a verdict. For bootstrapping we had named only
# the test at equal size, and added the paper's own contrast afterwards. The other claims' tests
# were fixed before they were scored.
#
# ### The reported sizes
#
# For the extra token and the loss, the reported size is the mean of that model's changes on the ten
# views of the talk's table. The talk gives no figure for the other claims.
#
# ### Where else to look
#
# | To | See |
# |---|---|
# | learn what we found beyond the talk | [What the talk does not say](notebooks/findings.ipynb) |
# | try an idea of your own | [A method of your own](notebooks/own_method.ipynb) |
# | read single outputs, or try the digit weights | [Explore](notebooks/explorer.ipynb) |
# | find a table of the talk, or fill what is not run | [Coverage](notebooks/coverage.ipynb) |
# | know what we did differently | [Departures](departures.md) |
# | look up a term, a paper or a licence | [Glossary](glossary.md), [References](references.md) |
