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
# # The same test on new problems
#
# FERMAT is one fixed file, and it has been public since 2023. Its method is worth more than the
# file: take a word problem, change only its numbers, and see what breaks. Here we apply that to
# problems that no model has seen, and to a more recent chat model, SmolLM2.

# %% tags=["parameters", "remove-cell"]
profile = "cpu"  # smoke, cpu, gpu or paper
model = None  # one model, by hub name or folder; None is all of the profile's
rerun = False  # run the models instead of reading the recorded runs
store = None  # a folder of runs; None is results/, or runs/PROFILE when computing

# %%
from itertools import pairwise

import pandas as pd

import numeracy

runs = numeracy.prepare("problems", globals())
own = numeracy.predictions("problems", store=runs).drop(columns="method")
fresh = own[(own["problems"] == "builtin") & own["view"].isin(["Original", "Worded", "3 digit"])]
best = fresh.groupby(["view", "model"])["correct_strict"].mean().groupby("view").max()
numeracy.say(
    "On our new problems, the best of these small models is right {original:.1%} of the time. "
    "When the same stories have three-digit numbers, the best is right {large:.1%} of the time.",
    original=best.get("Original"),
    large=best.get("3 digit"),
)

# %%
numeracy.plot(
    numeracy.accuracy(fresh, by="view"),
    x="view",
    caption="Accuracy on the new problems: as they were written, with numbers in words, and with "
    "three-digit numbers.",
    colour="model",
)

# %%
runs

# %% [markdown]
# ## One problem, 19 views
#
# The generator finds the equation's numbers in the question, rewrites them, and works out each
# answer exactly. Other numbers, such as the time below, keep their values. The authors did not
# release their generator, so this one is ours. [Problems and views](../docs/problems.md) gives
# its rules, and where they are our choice.

# %% tags=["by-hand"]
views = numeracy.make_views(
    "The 7:30 ferry takes 3 cars and 14 vans, at $5.50 each. What are the fares, in dollars?",
    "(3+14)*5.5",
)
numeracy.show(views.loc[:, views.ne("").any()], "One model-written problem in 19 views, seed 0.")

# %% [markdown]
# ## Accuracy on new problems
#
# The built-in set has 180 model-written problems, 20 for each of FERMAT's operations. SVAMP
# (Patel and others, 2021) is a public set whose problems often hold a number that is not needed.
# The talk uses neither, so nothing here is reported: every figure is measured.
#
# Each model gets its default limit. The FLAN models have the talk's 16 tokens. SmolLM2 135M is a
# chat model, which explains before it answers, so it has 512. That is slow on two cores, so in the
# `cpu` profile it answers three of the views. [The next chapter](chat_models.ipynb) gives it
# FERMAT.

# %%
numeracy.show(
    numeracy.accuracy(own, by="view"), "Accuracy by view. An empty cell is not run.", rows="model"
)

# %% [markdown]
# ## What it means
#
# You can put any model through this test, on these problems or on your own. A problem file needs a
# `question`, and an `equation` or an `answer`. The command prints the figures, and writes a page
# with sample failures. [Evaluating a model](../docs/evaluating.md) also covers a model behind an
# API.
#
# ```sh
# numeracy evaluate --model google/flan-t5-small --problems builtin --limit 20
# ```
#
# ## More detail

# %% [markdown]
# ### Can the generator be trusted?
#
# Eight of FERMAT's views follow from Original with no choice left open. The generator is given
# the released Original, and should arrive at the released items.
#
# | Outcome | Meaning |
# |---|---|
# | same | the same numbers in the same order, and the same answer |
# | kept | ours keeps a 1, or a number that may be a year, which the release changes |
# | stray number | the released text has a number that its Original lacks, from "mp3 player" |
# | rounded gold | the released answer is rounded, and ours is an exact fraction |
# | below 1,000 | the released Original 1000+ has a number below 1,000 |
# | decimal | the problem has a decimal, which the release rounds or leaves as it is |
# | skipped | the generator doubts that the equation would answer the story, and makes no item |
# | unexplained | none of these |

# %%
check = numeracy.predictions("view_check", store=runs)
counts = check.pivot_table("n", "view", "outcome", aggfunc="sum", fill_value=0, sort=False)
numeracy.show(
    counts.assign(agreement=100 * counts.get("same", 0) / counts.sum(axis=1)),
    "Our items against the released ones, by value. Agreement is in percent, and an outcome that "
    "no item has is left out.",
    decimals=1,
)

# %% [markdown]
# Other people's problems are less tidy. Where the generator cannot tell which number an equation
# means, it makes no item and says why. GSM8K has no equations, only calculator notes inside
# worked solutions, and these often leave out a step. Its Original needs none, so that view has
# every problem, and another view is compared with it only on the problems that both have.

# %%
items = numeracy.predictions("coverage", store=runs)
shown = ["Original", "Worded", "Commuted", "Original 1dp", "3 digit", "1000+ random"]
made = items[items["skipped"].isna() & items["view"].isin(shown)]
published = items[items["view"] == "Original"].assign(view="Published")
numeracy.show(
    pd.concat([published, made]).groupby(["view", "method"], sort=False)["n"].sum(),
    "The problems of three published sets that have each view, with seed 0.",
    rows="view",
    columns="method",
)

# %%
numeracy.show(
    items.groupby(["skipped", "method"])["n"].sum(),
    "The items that the generator skipped, over all views.",
    rows="skipped",
    columns="method",
)

# %% [markdown]
# ### When accuracy is near zero
#
# Two models that are almost never right can still differ in how wrong they are. *Digit match* is
# the share of places, lined up at the point, that hold the gold's digit. A problem is *right in
# every form* if it is right in each view that keeps its numbers.

# %%
same = own[own["view"].isin(["Original", "Fixed 1dp", "Fixed 2dp", "Worded", "Commuted"])]
problems = same.groupby(["model", "problems", "index"], as_index=False).agg(
    forms=("view", lambda views: sum(views != "Commuted")),
    right_in_every_form=("correct_strict", "all"),
)
figures = [
    numeracy.accuracy(own, measure=["correct_strict", "digit_match"]),
    numeracy.accuracy(problems[problems["forms"] == 4], measure="right_in_every_form"),
]
numeracy.show(pd.concat(figures), "Over all the views that a model answered.", rows="model")

# %%
numeracy.show(
    100 * own.groupby(["model", "problems"])["relative_error"].median(),
    "The measured median distance from the gold, in percent of the gold, where there is a number.",
    columns="problems",
    decimals=0,
)

# %% [markdown]
# The talk names three skills: understanding numbers, inferring the equation, and doing the
# operation. The form of a wrong answer hints at which one failed. It is a hint only: with small
# numbers, a guess can land on another operation's result by chance, and an answer with two faults
# is unexplained. [Scoring](../docs/scoring.md#graded-measures) says which kind points at which
# skill.

# %%
kinds = 100 * own.groupby(["problems", "model"])["kind"].value_counts(normalize=True)
numeracy.show(kinds, "Measured outputs by kind, in percent. An empty cell is none.", decimals=1)

# %% [markdown]
# ### Is one model better?
#
# `numeracy compare RUN_A RUN_B` pairs two runs item by item. A problem's 19 views are not 19
# pieces of evidence, so its intervals resample whole problems.

# %%
scopes = pd.concat(
    [own[own["view"] == "Original"].assign(views="Original"), own.assign(views="all")]
)
gaps = [
    numeracy.changes(
        scopes[scopes["model"].isin([first, second])].drop(columns="conditions"),
        baseline=first,
        across="model",
        by="views",
        measure=["correct_strict", "digit_match"],
    )
    for first, second in pairwise(own["model"].unique())
]
numeracy.show(
    pd.concat(gaps) if gaps else pd.DataFrame(),
    "Each model minus the next smaller, on the views that both answered: FLAN base minus FLAN "
    "small, and SmolLM2 minus FLAN base.",
    rows="model",
    columns=["measure", "views"],
)

# %% [markdown]
# ### A control for contamination
#
# FERMAT's problems come from older public sets, which a model may have met in training. The
# built-in problems were written after these models were trained. A model that remembers FERMAT
# should do better there. But the two sets also differ in wording, in the size of their numbers,
# and in how often copying a number is right by luck. A gap is a reason to look further, not a
# proof.

# %%
fermat = numeracy.predictions("zero_shot", store=runs).drop(columns="method")
builtin = own[(own["problems"] == "builtin") & own["model"].isin(fermat["model"])]
both = pd.concat([fermat[fermat["model"].isin(builtin["model"])], builtin])
levels = numeracy.accuracy(both[both["view"] == "Original"], balance="operation")
gap = numeracy.differences(levels, baseline="builtin", across="problems")
numeracy.show(
    pd.concat([levels, gap.assign(problems="FERMAT minus built-in")]),
    "Accuracy on Original, with the nine operations weighted equally.",
    columns="problems",
)

# %% [markdown]
# ## Provenance

# %%
runs.show_provenance()

# %% [markdown]
# ## Run it yourself

# %%
runs.show_commands("your_model")
