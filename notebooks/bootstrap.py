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
# # Bootstrapping questions
#
# MetaMath makes new training questions from old ones in four ways. Two need a model: it solves
# the question again, or rewords it. The other two ask backward: one number becomes x, the old
# answer is given, and x is asked for. How many sound questions does each give?

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from numeracy.report import context
from numeracy.report.chapters import bootstrap
from numeracy.runs.parameters import load_evidence

evidence = load_evidence(globals())
context.banner(evidence)

# %% [markdown]
# ## The talk's example
#
# James buys 5 packs of 4 pounds of beef at $5.50 a pound, and pays 110. Here the problem, in our
# wording, goes through all four kinds. A model's text is kept only if it passes [the
# checks](../docs/bootstrapping.md#the-four-kinds), and a model this small often fails them.

# %%
bootstrap.example(evidence)

# %% [markdown]
# ## Backward questions from GSM8K
#
# We make a backward question only where we can prove that the answer determines x. That needs the
# problem's equation, which GSM8K does not give. We piece it together from the calculator notes in
# each solution, and many solutions do a step outside them. So most rejections say that we cannot
# check a question, not that it would be wrong.

# %%
bootstrap.rule_yield(evidence)

# %% [markdown]
# MetaMath's authors published backward versions of GSM8K's test questions.

# %%
bootstrap.backward(evidence)

# %% [markdown]
# ## Does it help a model?
#
# **Not run:** no training on bootstrapped questions is recorded, so this book has no finding
# here. The paper's rows differ in their number of examples as well as their kind, so they do not
# separate the two.

# %%
bootstrap.reported()

# %% [markdown]
# ## Run it yourself
#
# ```sh
# numeracy bootstrap builtin --kinds sv,fobar --out rows.jsonl
# papermill notebooks/bootstrap.ipynb out.ipynb -p profile smoke
# ```
#
# [Bootstrapping](../docs/bootstrapping.md) lists the command's options.
